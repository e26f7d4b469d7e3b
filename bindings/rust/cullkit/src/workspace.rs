use std::ffi::c_void;

use crate::storage::{Elements, Region};
use crate::{Buffer, Memory};

/// Scratch memory for one run, on the operator's device, made from a `&mut Buffer<u8>`.
///
/// Given one, a run on a GPU allocates nothing there and can be captured in a CUDA graph. Without,
/// the run borrows from the context's pool. Two runs cannot have the same workspace at once:
///
/// ```compile_fail,E0499
/// # use cullkit::*;
/// fn share(scratch: &mut Buffer<u8>) -> [Workspace<'_>; 2] {
///     [(&mut *scratch).into(), (&mut *scratch).into()]
/// }
/// ```
#[derive(Debug)]
pub struct Workspace<'a>(pub(crate) Region<'a>);

impl Workspace<'_> {
    /// Uses memory of any origin, alignment and content.
    ///
    /// # Safety
    ///
    /// The bytes must be in `memory`, and stay allocated until the run that is given them has
    /// finished. Nothing else may use them while it runs.
    pub unsafe fn from_raw(data: *mut c_void, memory: Memory, bytes: usize) -> Self {
        Self(Region::untracked(data.cast::<u8>(), bytes, memory))
    }
}

impl<'a> From<&'a mut Buffer<u8>> for Workspace<'a> {
    fn from(buffer: &'a mut Buffer<u8>) -> Self {
        Self(buffer.region_mut())
    }
}
