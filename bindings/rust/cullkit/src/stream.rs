use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, PoisonError, RwLock};

use crate::error::check;
use crate::{Context, Result, sys};

/// A queue of work on one device. Dropping it waits for that work.
///
/// A CPU context has streams too, so that one code path serves both devices. Their work is done by
/// the time it is queued.
#[derive(Debug)]
pub struct Stream {
    pub(crate) queue: Arc<Queue>,
    owned: bool,
}

/// What a buffer keeps of a stream, which it may outlive.
#[derive(Debug)]
pub(crate) struct Queue {
    context: Context,
    raw: *mut c_void,
    /// `raw` is valid while this is true. Once it is false, no work is left.
    open: RwLock<bool>,
}

// SAFETY: any thread may use a CUDA stream.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Stream {
    /// Makes a stream that does not synchronise with CUDA's default one.
    pub fn new(context: &Context) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the context is alive, and the pointer is to a local.
        check(unsafe { sys::cull_stream_create(context.raw(), &mut raw) })?;
        Ok(Self::wrap(context, raw, true))
    }

    /// Borrows a `cudaStream_t` of any origin. Null is the legacy default stream.
    ///
    /// # Safety
    ///
    /// `raw` must be a stream of the context's device until the result is dropped, and the same one
    /// on every thread, which `cudaStreamPerThread` is not. While it captures a graph, it may only
    /// be given to `enqueue` calls, and nothing else may use their buffers. Launches of that graph
    /// are not tracked: its buffers must outlive them, and not be used otherwise during one.
    pub unsafe fn from_raw(context: &Context, raw: *mut c_void) -> Self {
        Self::wrap(context, raw, false)
    }

    fn wrap(context: &Context, raw: *mut c_void, owned: bool) -> Self {
        let queue = Queue {
            context: context.clone(),
            raw,
            open: RwLock::new(true),
        };
        Self {
            queue: Arc::new(queue),
            owned,
        }
    }

    /// The `cudaStream_t`, which is null on the CPU.
    pub fn as_raw(&self) -> *mut c_void {
        self.queue.raw
    }

    /// Blocks until the queued work has finished.
    pub fn wait(&self) -> Result<()> {
        self.queue.wait()
    }

    pub(crate) fn context(&self) -> &Context {
        &self.queue.context
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A failed wait means that the device has abandoned its work.
        let _ = self.wait();
        *self
            .queue
            .open
            .write()
            .unwrap_or_else(PoisonError::into_inner) = false;
        if self.owned {
            // SAFETY: nothing uses the handle of a closed queue.
            unsafe { sys::cull_stream_destroy(self.context().raw(), self.as_raw()) };
        }
    }
}

impl Queue {
    pub(crate) fn wait(&self) -> Result<()> {
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        if !*open {
            return Ok(());
        }
        // SAFETY: the lock keeps the stream open.
        check(unsafe { sys::cull_stream_wait(self.context.raw(), self.raw) })
    }

    pub(crate) fn is_open(&self) -> bool {
        *self.open.read().unwrap_or_else(PoisonError::into_inner)
    }
}
