//! One run from the caller's inputs to outputs on the host, with one copy back and one wait.

use std::marker::PhantomData;
use std::{ptr, slice};

use super::scratch::{Carver, Loan};
use super::uploads::Uploads;
use crate::call::{Arguments, Operator, Run, WorkspaceSize};
use crate::error::check;
use crate::view::View;
use crate::{Element, Memory, Result, Stream, TensorMut, Workspace, sys};

/// An output's place in the call's memory.
pub(super) struct Output<T> {
    offset: usize,
    shape: Vec<usize>,
    len: usize,
    element: PhantomData<T>,
}

/// The call's memory on the device, once it has an address.
pub(super) struct Places {
    block: *mut u8,
    memory: Memory,
}

impl Places {
    pub(super) fn of<'a, T: Element>(&self, output: &Output<T>) -> TensorMut<'a> {
        let data = self.block.wrapping_add(output.offset).cast::<T>();
        TensorMut(View::foreign(data, self.memory, &output.shape, None))
    }
}

/// The outputs of a finished run, on the host.
pub(super) struct Results<'a>(Loan<'a>);

impl Results<'_> {
    /// # Safety
    ///
    /// The output must be of this round trip, and have been given to the operator.
    pub(super) unsafe fn read<T: Element>(&self, output: &Output<T>) -> &[T] {
        if output.len == 0 {
            return &[];
        }
        // SAFETY: the array is aligned and within the block, and the run wrote every element.
        unsafe { slice::from_raw_parts(self.0.pinned().add(output.offset).cast(), output.len) }
    }
}

/// The device's block holds the outputs, then any uploads, and then the workspace.
#[derive(Default)]
pub(super) struct RoundTrip(Carver);

impl RoundTrip {
    pub(super) fn output<T: Element>(&mut self, shape: &[usize]) -> Output<T> {
        let len = shape.iter().copied().fold(1, usize::saturating_mul);
        Output {
            offset: self.0.cut(len.saturating_mul(size_of::<T>())),
            shape: shape.to_vec(),
            len,
            element: PhantomData,
        }
    }

    /// `complete` adds the outputs and the workspace to the inputs.
    pub(super) fn run<'a, 'w, H, A: Arguments>(
        self,
        operator: &'a Operator<H>,
        (workspace_size, run): (WorkspaceSize<H, A::Raw>, Run<H, A::Raw>),
        stream: Option<&Stream>,
        mut inputs: A,
        complete: impl FnOnce(A, &Places, Workspace<'w>) -> A,
    ) -> Result<Results<'a>> {
        let (context, mut carver) = (operator.context(), self.0);
        let (memory, output_bytes) = (context.memory(), carver.bytes);
        if let Some(stream) = stream {
            context.expect_own("stream", stream.context().memory())?;
        }
        let on_gpu = memory != Memory::Host;
        let views = inputs.views().map(|(view, _)| view);
        let uploads = Uploads::plan(views.filter(|_| on_gpu), &mut carver)?;
        let workspace_bytes = operator.workspace_size(workspace_size, &inputs)?;
        let workspace_offset = carver.cut(workspace_bytes);

        let loan = Loan::new(context, carver.bytes, output_bytes)?;
        let block = loan.device();
        if on_gpu {
            inputs.for_each_view(|view| uploads.redirect(view, block, memory));
        }
        let workspace = block.wrapping_add(workspace_offset).cast();
        // SAFETY: the loan is this call's alone, and outlasts the wait below.
        let workspace = unsafe { Workspace::from_raw(workspace, memory, workspace_bytes) };
        let tensors = complete(inputs, &Places { block, memory }, workspace);

        let queue = stream.map_or(ptr::null_mut(), Stream::as_raw);
        let enqueue = || {
            // SAFETY: the loan holds what was carved. It and the views outlast the wait below.
            unsafe { uploads.enqueue(context, block, queue)? };
            operator.launch(run, stream, &tensors)?;
            let (target, source) = (loan.pinned().cast(), block.cast());
            // SAFETY: as above.
            check(unsafe {
                sys::cull_buffer_copy(context.raw(), target, source, output_bytes, queue)
            })
        };
        // A call that fails halfway may have queued some work.
        let queued = enqueue();
        let finished = stream.map_or_else(|| context.wait_for_default_stream(), Stream::wait);
        queued.and(finished).map(|()| Results(loan))
    }
}
