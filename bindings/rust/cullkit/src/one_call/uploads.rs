//! Brings inputs in ordinary host memory to a GPU, with their strides.

use std::ffi::c_void;
use std::ops::Range;

use super::scratch::Carver;
use crate::error::check;
use crate::pending::Access;
use crate::view::View;
use crate::{Context, Memory, Result, sys};

/// Up to this size, `cull_buffer_write` is one launch. Unlike a copy, it never waits.
const MOST_WRITTEN_BYTES: usize = 4096;

/// One copy, which serves all the views of a storage whose bytes meet or touch.
struct Upload {
    storage: *const u8,
    /// Addresses.
    source: Range<usize>,
    /// An offset in the device's block.
    target: usize,
}

#[derive(Default)]
pub(super) struct Uploads(Vec<Upload>);

impl Uploads {
    pub(super) fn plan<'v, 'a: 'v>(
        views: impl Iterator<Item = &'v View<'a>>,
        carver: &mut Carver,
    ) -> Result<Self> {
        let mut spans = Vec::new();
        for view in views.filter(|view| view.memory() == Memory::Host) {
            if let Some(pending) = view.pending() {
                pending.claim(Access::Read, None)?;
            }
            spans.extend(view.addresses().map(|span| (view.storage(), span)));
        }
        spans.sort_by_key(|(storage, span)| (*storage, span.start));
        let mut uploads: Vec<Upload> = Vec::new();
        for (storage, source) in spans {
            match uploads.last_mut() {
                Some(last) if last.storage == storage && source.start <= last.source.end => {
                    last.source.end = last.source.end.max(source.end);
                }
                _ => uploads.push(Upload {
                    storage,
                    source,
                    target: 0,
                }),
            }
        }
        for upload in &mut uploads {
            // Views of several types may share a copy, so each element keeps its alignment.
            let skew = upload.source.start % align_of::<f64>();
            upload.target = carver.cut(skew + upload.source.len()).saturating_add(skew);
        }
        Ok(Self(uploads))
    }

    /// Points a view of host memory at its copy in `block`.
    pub(super) fn redirect(&self, view: &mut View<'_>, block: *mut u8, memory: Memory) {
        if view.memory() != Memory::Host {
            return;
        }
        let first = view.first_element().addr();
        let holds_view =
            |upload: &&Upload| upload.storage == view.storage() && upload.source.contains(&first);
        // A view without elements or without data has no copy.
        let copy = self.0.iter().find(holds_view).map(|upload| {
            let offset = upload.target + (first - upload.source.start);
            block.wrapping_add(offset)
        });
        view.move_to(copy.unwrap_or(std::ptr::null_mut()), memory);
    }

    /// # Safety
    ///
    /// `block` must hold all that was carved. It and the views must last until the stream is done.
    pub(super) unsafe fn enqueue(
        &self,
        context: &Context,
        block: *mut u8,
        stream: *mut c_void,
    ) -> Result<()> {
        for upload in &self.0 {
            let target = block.wrapping_add(upload.target).cast();
            let source = upload.storage.with_addr(upload.source.start).cast();
            let bytes = upload.source.len();
            let transfer = if bytes <= MOST_WRITTEN_BYTES {
                sys::cull_buffer_write
            } else {
                sys::cull_buffer_copy
            };
            // SAFETY: the caller's promise.
            check(unsafe { transfer(context.raw(), target, source, bytes, stream) })?;
        }
        Ok(())
    }
}

/// A CPU context needs no uploads, but can carry them out.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::one_call::scratch::Loan;
    use crate::{Ranked, Tensor, TopkInputs};

    #[test]
    fn copies_are_shared_and_views_keep_their_elements() -> Result<()> {
        let context = Context::cpu()?;
        let (rows, other) = (Vec::from_iter(0..3000i32), [7i32, 8]);
        let mut tensors = [
            Tensor::strided(&rows, 4, &[400], &[5])?,
            Tensor::strided(&rows, 1995, &[400, 4], &[-5, 1])?,
            Tensor::strided(&rows, 2000, &[3, 2], &[0, 1])?,
            Tensor::strided(&rows, 2999, &[2], &[-1])?,
            Tensor::new(&other, &[2])?,
            Tensor::new(&other, &[2, 0])?,
        ];
        let read = |tensor: &Tensor| -> Result<Vec<Vec<Ranked<i32>>>> {
            let k = tensor.0.len().min(2);
            context.topk(k, TopkInputs::new().input(tensor.clone()))
        };
        let expected = tensors.each_ref().map(|tensor| read(tensor).unwrap());

        let mut carver = Carver::default();
        let uploads = Uploads::plan(tensors.iter().map(|tensor| &tensor.0), &mut carver)?;
        let mut sizes = Vec::from_iter(uploads.0.iter().map(|upload| upload.source.len()));
        sizes.sort();
        assert_eq!(sizes, [8, 8, 4 * 2002]);
        let loan = Loan::new(&context, carver.bytes, 0)?;
        // SAFETY: the loan is large enough, and the CPU copies at once.
        unsafe { uploads.enqueue(&context, loan.device(), std::ptr::null_mut())? };
        let block = loan.device().addr()..=loan.device().addr() + carver.bytes;
        for (tensor, expected) in tensors.iter_mut().zip(expected) {
            uploads.redirect(&mut tensor.0, loan.device(), Memory::Host);
            let span = tensor.0.addresses();
            assert!(span.is_none_or(|s| block.contains(&s.start) && block.contains(&s.end)));
            assert_eq!(read(tensor)?, expected);
        }
        Ok(())
    }
}
