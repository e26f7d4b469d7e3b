use std::ptr::{self, NonNull};
use std::slice;

use crate::error::check;
use crate::pending::{Access, Pending};
use crate::{Context, Element, Error, Memory, Result, Stream, sys};

/// Elements in a device's memory, freed on drop.
///
/// A buffer knows which streams have work queued on it. Reading, writing or dropping it first waits
/// for any work that would race with that, and so does queueing on another stream. Work on one
/// stream never waits, nor do readers wait for each other.
///
/// ```
/// use cullkit::{Buffer, Context, Stream};
///
/// let context = Context::cuda(0).or_else(|_| Context::cpu())?;
/// let stream = Stream::new(&context)?;
/// let mut staging = Buffer::<f32>::pinned(&context, 3)?;
/// let mut buffer = Buffer::zeros(&context, 3)?;
///
/// staging.as_mut_slice()?.copy_from_slice(&[1., 2., 3.]);
/// buffer.enqueue_copy_from(&stream, &staging)?;
/// drop(staging); // waits for the copy
/// assert_eq!(buffer.to_vec()?, [1., 2., 3.]);
/// # Ok::<(), cullkit::Error>(())
/// ```
///
/// Nothing can write to a buffer while the host looks at it:
///
/// ```compile_fail,E0502
/// # use cullkit::*;
/// fn race(stream: &Stream, pinned: &mut Buffer<f32>, source: &Buffer<f32>) -> Result<f32> {
///     let seen = pinned.as_slice()?;
///     pinned.enqueue_copy_from(stream, source)?;
///     Ok(seen[0])
/// }
/// ```
#[derive(Debug)]
pub struct Buffer<T: Element> {
    context: Context,
    data: NonNull<T>,
    len: usize,
    memory: Memory,
    pub(crate) pending: Pending,
}

// SAFETY: a buffer owns its elements, and `pending` orders their uses across threads.
unsafe impl<T: Element> Send for Buffer<T> {}
// SAFETY: as above; a shared borrow only reads.
unsafe impl<T: Element> Sync for Buffer<T> {}

impl<T: Element> Buffer<T> {
    /// Allocates zeros on the context's device.
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        Self::allocate(context, context.memory(), len)?.zeroed()
    }

    /// Allocates a copy of `values` on the context's device.
    pub fn from_slice(context: &Context, values: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(context, context.memory(), values.len())?;
        buffer.copy_from_slice(values)?;
        Ok(buffer)
    }

    /// Allocates zeros in host memory that the context's device can use too.
    pub fn pinned(context: &Context, len: usize) -> Result<Self> {
        // A CPU context pins nothing, so a GPU must refuse its buffers.
        let memory = match context.memory() {
            Memory::Host => Memory::Host,
            _ => Memory::Pinned,
        };
        Self::allocate(context, memory, len)?.zeroed()
    }

    /// The caller must fill it.
    fn allocate(context: &Context, memory: Memory, len: usize) -> Result<Self> {
        let kind = match memory {
            Memory::Pinned => sys::CULL_MEMORY_PINNED,
            _ => sys::CULL_MEMORY_DEVICE,
        };
        let bytes = len.saturating_mul(size_of::<T>());
        let mut data = ptr::null_mut();
        // SAFETY: the context is alive, and the pointer is to a local.
        check(unsafe { sys::cull_buffer_create(context.raw(), kind, bytes, &mut data) })?;
        let data = NonNull::new(data.cast()).unwrap_or(NonNull::dangling());
        Ok(Self {
            context: context.clone(),
            data,
            len,
            memory,
            pending: Pending::default(),
        })
    }

    fn zeroed(self) -> Result<Self> {
        const CHUNK_LEN: usize = 1 << 20;
        let zeros = vec![T::default(); self.len.min(CHUNK_LEN)];
        for start in (0..self.len).step_by(CHUNK_LEN) {
            let len = zeros.len().min(self.len - start);
            // SAFETY: the range is within a buffer that nothing else uses yet.
            unsafe { self.copy_now(self.data.as_ptr().wrapping_add(start), zeros.as_ptr(), len)? };
        }
        Ok(self)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the elements lie.
    pub fn memory(&self) -> Memory {
        self.memory
    }

    /// The address, for another CUDA binding. Nothing waits for what is done through it.
    pub fn as_ptr(&self) -> *const T {
        self.data.as_ptr()
    }

    /// Like [`as_ptr`](Self::as_ptr), for writing.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.data.as_ptr()
    }

    /// The elements in place, once queued writes have finished. Fails for a GPU's own memory.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.expect_on_host("buffer")?;
        self.pending.claim(Access::Read, None)?;
        // SAFETY: the elements are initialised, and a new write needs an exclusive borrow.
        Ok(unsafe { slice::from_raw_parts(self.as_ptr(), self.len) })
    }

    /// The elements in place, once all queued work has finished. Fails for a GPU's own memory.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.expect_on_host("buffer")?;
        self.pending.claim(Access::Write, None)?;
        // SAFETY: the elements are initialised, and nothing else uses them.
        Ok(unsafe { slice::from_raw_parts_mut(self.as_mut_ptr(), self.len) })
    }

    /// Copies the elements to the host, once queued writes have finished.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = vec![T::default(); self.len];
        self.pending.claim(Access::Read, None)?;
        // SAFETY: the lengths are equal, and no write is queued.
        unsafe { self.copy_now(values.as_mut_ptr(), self.as_ptr(), self.len)? };
        Ok(values)
    }

    /// Replaces the elements with as many from the host, once all queued work has finished.
    pub fn copy_from_slice(&mut self, source: &[T]) -> Result<()> {
        self.expect_len(source.len())?;
        self.pending.claim(Access::Write, None)?;
        // SAFETY: the lengths are equal, and nothing else uses this buffer.
        unsafe { self.copy_now(self.data.as_ptr(), source.as_ptr(), self.len) }
    }

    /// Queues a copy from a buffer of the same length. A GPU's memory needs a GPU's stream.
    pub fn enqueue_copy_from(&mut self, stream: &Stream, source: &Self) -> Result<()> {
        self.expect_len(source.len)?;
        let context = stream.context();
        if context.memory() == Memory::Host {
            self.expect_on_host("target")?;
            source.expect_on_host("source")?;
        }
        self.pending.claim(Access::Write, Some(stream))?;
        source.pending.claim(Access::Read, Some(stream))?;
        // SAFETY: the lengths are equal, the device reaches both, and both now wait for the stream.
        unsafe {
            copy(
                context,
                self.data.as_ptr(),
                source.as_ptr(),
                self.len,
                Some(stream),
            )
        }
    }

    /// Queues a write of a few values, which are read before this returns. A CUDA graph that
    /// captures the write keeps them. The buffer must be pinned, or on the stream's device.
    pub fn enqueue_write(&mut self, stream: &Stream, values: &[T]) -> Result<()> {
        self.expect_len(values.len())?;
        let context = stream.context();
        if ![Memory::Pinned, context.memory()].contains(&self.memory) {
            return Err(Error::invalid(format!(
                "target: expected memory that the stream's device can use, got {:?}",
                self.memory
            )));
        }
        self.pending.claim(Access::Write, Some(stream))?;
        // SAFETY: the lengths are equal, the device reaches the target, and that now waits for the
        // stream.
        check(unsafe {
            sys::cull_buffer_write(
                context.raw(),
                self.data.as_ptr().cast(),
                values.as_ptr().cast(),
                size_of_val(values),
                stream.as_raw(),
            )
        })
    }

    /// # Safety
    ///
    /// As for [`copy`], until this returns.
    unsafe fn copy_now(&self, target: *mut T, source: *const T, len: usize) -> Result<()> {
        // SAFETY: the caller's promise, and the wait below.
        unsafe { copy(&self.context, target, source, len, None)? };
        self.context.wait_for_default_stream()
    }

    fn expect_len(&self, len: usize) -> Result<()> {
        if len == self.len {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "source: expected {} elements, got {len}",
            self.len
        )))
    }

    fn expect_on_host(&self, argument: &str) -> Result<()> {
        match self.memory {
            Memory::Host | Memory::Pinned => Ok(()),
            other => Err(Error::invalid(format!(
                "{argument}: expected host or pinned memory, got {other:?}"
            ))),
        }
    }
}

impl<T: Element> Drop for Buffer<T> {
    fn drop(&mut self) {
        // After a failed wait another stream may still be at work, so the memory is leaked.
        if self.len > 0 && self.pending.claim(Access::Write, None).is_ok() {
            // SAFETY: this context allocated the memory, which nothing uses any more.
            unsafe { sys::cull_buffer_destroy(self.context.raw(), self.data.as_ptr().cast()) };
        }
    }
}

/// # Safety
///
/// Both ranges must be apart, within the context's reach, and free of races until the copy is done.
unsafe fn copy<T>(
    context: &Context,
    target: *mut T,
    source: *const T,
    len: usize,
    stream: Option<&Stream>,
) -> Result<()> {
    let stream = stream.map_or(ptr::null_mut(), Stream::as_raw);
    let bytes = len * size_of::<T>();
    // SAFETY: the caller's promise.
    check(unsafe {
        sys::cull_buffer_copy(context.raw(), target.cast(), source.cast(), bytes, stream)
    })
}
