use std::ffi::CStr;
use std::sync::Arc;
use std::{fmt, ptr};

use crate::error::check;
use crate::one_call::ScratchPool;
use crate::{Error, Result, sys};

/// The loaded library's major, minor and patch version.
pub fn version() -> (u32, u32, u32) {
    // SAFETY: `cull_version` has no preconditions.
    let version = unsafe { sys::cull_version() } as u32;
    (version / 10000, version / 100 % 100, version % 100)
}

/// Counts the GPUs.
///
/// # Errors
///
/// With none, [`ErrorKind::NoDevice`](crate::ErrorKind::NoDevice) and a message that says why.
pub fn cuda_device_count() -> Result<usize> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    check(unsafe { sys::cull_cuda_device_count(&mut count) })?;
    Ok(count as usize)
}

/// What the library has for GPUs, such as "CUDA 12.9, code for sm_80 sm_90, PTX for sm_90".
///
/// It is empty in a build without CUDA.
pub fn cuda_build() -> String {
    // SAFETY: the text is static.
    let text = unsafe { CStr::from_ptr(sys::cull_cuda_build()) };
    text.to_string_lossy().into_owned()
}

/// Where data lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Memory {
    /// Ordinary memory, which only the CPU can use.
    Host,
    /// On the GPU of this number.
    Cuda(usize),
    /// Page-locked host memory, which a GPU can use too.
    Pinned,
    /// CUDA's managed memory.
    Managed,
}

impl Memory {
    pub(crate) fn to_dlpack(self) -> sys::DLDevice {
        let (device_type, id) = match self {
            Self::Host => (sys::kDLCPU, 0),
            Self::Cuda(id) => (sys::kDLCUDA, id),
            Self::Pinned => (sys::kDLCUDAHost, 0),
            Self::Managed => (sys::kDLCUDAManaged, 0),
        };
        let device_id = id.try_into().unwrap_or(i32::MAX);
        sys::DLDevice {
            device_type,
            device_id,
        }
    }
}

/// One device, with its memory pool or its thread count.
///
/// [`detect`](Self::detect), [`nms`](Self::nms) and [`topk`](Self::topk) give results in
/// [one call](crate#one-call).
///
/// Clones share it, and whatever is made from it keeps it alive. Making one fails with
/// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if the loaded library is older than
/// this crate.
#[derive(Clone)]
pub struct Context(Arc<Handle>);

struct Handle {
    raw: *mut sys::cull_context,
    memory: Memory,
    scratch_pool: ScratchPool,
}

// SAFETY: a C context never changes and belongs to no thread, and the pool has a lock.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Context {
    /// The CPU, with up to one thread a core in each run.
    pub fn cpu() -> Result<Self> {
        Self::open(Memory::Host, 0)
    }

    /// The CPU, with at most this many threads in each run: 1 starts none, and 0 is one a core.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        Self::open(Memory::Host, threads)
    }

    /// The GPU of this number.
    pub fn cuda(device_id: usize) -> Result<Self> {
        Self::open(Memory::Cuda(device_id), 0)
    }

    fn open(memory: Memory, threads: usize) -> Result<Self> {
        check_version(version())?;
        let mut options = sys::cull_context_options::default();
        // SAFETY: the size is that of the struct.
        check(unsafe { sys::cull_context_options_init(&mut options, size_of_val(&options)) })?;
        let device = memory.to_dlpack();
        options.device_type = device.device_type as i32;
        options.device_id = device.device_id;
        options.cpu_threads = threads.try_into().unwrap_or(i64::MAX);
        let mut raw = ptr::null_mut();
        // SAFETY: both pointers are to locals.
        check(unsafe { sys::cull_context_create(&options, &mut raw) })?;
        Ok(Self(Arc::new(Handle {
            raw,
            memory,
            scratch_pool: ScratchPool::default(),
        })))
    }

    /// Names the device, such as "NVIDIA H200" or "CPU (avx2)".
    pub fn name(&self) -> String {
        // SAFETY: the context owns the text.
        let name = unsafe { CStr::from_ptr(sys::cull_context_name(self.raw())) };
        name.to_string_lossy().into_owned()
    }

    /// Whether the library has no code for this GPU, so that the driver compiles its PTX.
    ///
    /// The first run of each operator then takes seconds.
    pub fn compiles_ptx(&self) -> bool {
        // SAFETY: the context is alive.
        unsafe { sys::cull_context_compiles_ptx(self.raw()) != 0 }
    }

    /// The most threads in one run, the caller's included, or 0 for a GPU.
    pub fn cpu_threads(&self) -> usize {
        // SAFETY: the context is alive.
        unsafe { sys::cull_context_cpu_threads(self.raw()) as usize }
    }

    /// The device's own memory: [`Memory::Host`] or [`Memory::Cuda`].
    pub fn memory(&self) -> Memory {
        self.0.memory
    }

    pub(crate) fn raw(&self) -> *const sys::cull_context {
        self.0.raw
    }

    pub(crate) fn scratch_pool(&self) -> &ScratchPool {
        &self.0.scratch_pool
    }

    pub(crate) fn wait_for_default_stream(&self) -> Result<()> {
        // SAFETY: the context is alive, and null is the default stream.
        check(unsafe { sys::cull_stream_wait(self.raw(), ptr::null_mut()) })
    }

    /// For streams and workspaces, whose device C cannot see.
    pub(crate) fn expect_own(&self, argument: &str, memory: Memory) -> Result<()> {
        let own = self.memory();
        if memory == own {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{argument}: expected one on {own:?}, got one on {memory:?}"
        )))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Context")
            .field(&self.name())
            .finish()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this was the last owner.
        unsafe {
            self.scratch_pool.free(self.raw);
            sys::cull_context_destroy(self.raw);
        }
    }
}

fn check_version((major, minor, patch): (u32, u32, u32)) -> Result<()> {
    let oldest = (
        sys::CULL_VERSION_MAJOR as u32,
        sys::CULL_VERSION_MINOR as u32,
    );
    if major == oldest.0 && (major, minor) >= oldest {
        return Ok(());
    }
    let message = format!(
        "libcullkit: expected version {0}.{1} or a later {0}.x, got {major}.{minor}.{patch}",
        oldest.0, oldest.1
    );
    Err(Error::new(sys::CULL_UNSUPPORTED, message))
}

#[cfg(test)]
mod tests {
    use super::check_version;

    #[test]
    fn only_a_compatible_library_is_accepted() {
        assert!(check_version((1, 99, 3)).is_ok());
        assert!(check_version((0, 9, 0)).is_err());
        assert!(
            check_version((2, 0, 1))
                .unwrap_err()
                .message()
                .ends_with("got 2.0.1")
        );
    }
}
