//! Memory that a context keeps between calls, as freeing any of it waits for the whole device.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use crate::error::check;
use crate::{Context, Result, sys};

/// Unlike a [`Buffer`](crate::Buffer), a block does not keep its context alive.
struct Block {
    data: *mut c_void,
    bytes: usize,
}

// SAFETY: a block owns its memory, which any thread may use and free.
unsafe impl Send for Block {}

impl Default for Block {
    fn default() -> Self {
        Self {
            data: ptr::null_mut(),
            bytes: 0,
        }
    }
}

impl Block {
    fn reserve(&mut self, context: &Context, memory: i32, needed: usize) -> Result<()> {
        if needed <= self.bytes {
            return Ok(());
        }
        // SAFETY: a block is only ever lent by its own context, and no work is queued on it yet.
        unsafe { mem::take(self).free(context.raw()) };
        // With room to spare, inputs that keep growing seldom allocate.
        let bytes = needed.saturating_add(needed / 2);
        // SAFETY: the context is alive, and the pointer comes from a reference.
        check(unsafe { sys::cull_buffer_create(context.raw(), memory, bytes, &mut self.data) })?;
        self.bytes = bytes;
        Ok(())
    }

    /// # Safety
    ///
    /// The context must be the one that allocated the block.
    unsafe fn free(self, context: *const sys::cull_context) {
        // SAFETY: the caller's promise. Null does nothing.
        unsafe { sys::cull_buffer_destroy(context, self.data) };
    }
}

#[derive(Default)]
struct Scratch {
    device: Block,
    pinned: Block,
}

/// Holds as many scratches as there have been calls at once.
#[derive(Default)]
pub(crate) struct ScratchPool(Mutex<Vec<Scratch>>);

impl ScratchPool {
    fn idle(&self) -> MutexGuard<'_, Vec<Scratch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    ///
    /// The context must be the one that owns the pool.
    pub(crate) unsafe fn free(&mut self, context: *const sys::cull_context) {
        for scratch in self.idle().drain(..) {
            // SAFETY: the caller's promise.
            unsafe {
                scratch.device.free(context);
                scratch.pinned.free(context);
            }
        }
    }
}

/// One call's uninitialised memory. Its work must be done before the loan is dropped.
pub(super) struct Loan<'a> {
    context: &'a Context,
    scratch: Scratch,
}

impl<'a> Loan<'a> {
    pub(super) fn new(context: &'a Context, device: usize, pinned: usize) -> Result<Self> {
        let scratch = context.scratch_pool().idle().pop().unwrap_or_default();
        let mut loan = Self { context, scratch };
        let scratch = &mut loan.scratch;
        scratch
            .device
            .reserve(context, sys::CULL_MEMORY_DEVICE, device)?;
        scratch
            .pinned
            .reserve(context, sys::CULL_MEMORY_PINNED, pinned)?;
        Ok(loan)
    }

    pub(super) fn device(&self) -> *mut u8 {
        self.scratch.device.data.cast()
    }

    pub(super) fn pinned(&self) -> *mut u8 {
        self.scratch.pinned.data.cast()
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let scratch = mem::take(&mut self.scratch);
        self.context.scratch_pool().idle().push(scratch);
    }
}

/// Cuts a block into arrays, each aligned as the block is.
#[derive(Default)]
pub(super) struct Carver {
    /// Saturates, so that the allocation fails.
    pub(super) bytes: usize,
}

impl Carver {
    /// Gives the new array's offset.
    pub(super) fn cut(&mut self, bytes: usize) -> usize {
        let offset = self.bytes.checked_next_multiple_of(256);
        let offset = offset.unwrap_or(usize::MAX);
        self.bytes = offset.saturating_add(bytes);
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_lent_again_but_never_twice_at_once() -> Result<()> {
        let context = Context::cpu()?;
        let addresses = |loan: &Loan| [loan.device(), loan.pinned()];
        let first = addresses(&Loan::new(&context, 1000, 100)?);
        let again = Loan::new(&context, 1400, 10)?;
        assert_eq!(addresses(&again), first);
        assert_ne!(addresses(&Loan::new(&context, 1000, 100)?), first);
        drop(again);
        assert!(Loan::new(&context, usize::MAX, 0).is_err());
        assert_eq!(context.scratch_pool().idle().len(), 2);
        Ok(())
    }
}
