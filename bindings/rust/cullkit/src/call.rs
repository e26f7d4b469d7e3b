//! The calls that all operators have, generic over their C functions.

use std::ffi::c_void;
use std::ptr;

use crate::error::check;
use crate::pending::Access;
use crate::sys::{CULL_MAX_AXES, cull_status};
use crate::view::View;
use crate::{Context, Result, Stream, Workspace};

type Create<H, O> =
    unsafe extern "C" fn(*const crate::sys::cull_context, *const O, *mut *mut H) -> cull_status;
type Destroy<H> = unsafe extern "C" fn(*mut H);
type OutputShape<H, T> =
    unsafe extern "C" fn(*const H, *const T, *mut i32, *mut i64) -> cull_status;
pub(crate) type WorkspaceSize<H, T> =
    unsafe extern "C" fn(*const H, *const T, *mut usize) -> cull_status;
pub(crate) type Run<H, T> =
    unsafe extern "C" fn(*const H, *const T, *mut c_void, usize, *mut c_void) -> cull_status;

/// The tensors of a call.
pub(crate) trait Arguments {
    type Raw;

    /// Lends the C struct, whose pointers are valid only meanwhile, and checks the call's status.
    fn with_raw(&self, call: impl FnOnce(&Self::Raw) -> cull_status) -> Result<()>;
    fn views(&self) -> impl Iterator<Item = (&View<'_>, Access)>;
    fn for_each_view(&mut self, change: impl FnMut(&mut View<'_>));
    fn scratch(&self) -> Option<&Workspace<'_>>;
}

/// Owns the C handle `H`.
#[derive(Debug)]
pub(crate) struct Operator<H> {
    context: Context,
    raw: *mut H,
    destroy: Destroy<H>,
}

// SAFETY: an operator never changes, and belongs to no thread.
unsafe impl<H> Send for Operator<H> {}
// SAFETY: as above.
unsafe impl<H> Sync for Operator<H> {}

impl<H> Operator<H> {
    pub(crate) fn new<O>(
        context: &Context,
        options: &O,
        create: Create<H, O>,
        destroy: Destroy<H>,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: all three pointers come from references.
        check(unsafe { create(context.raw(), options, &mut raw) })?;
        Ok(Self {
            context: context.clone(),
            raw,
            destroy,
        })
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn raw(&self) -> *const H {
        self.raw
    }

    pub(crate) fn output_shape<A: Arguments>(
        &self,
        query: OutputShape<H, A::Raw>,
        arguments: &A,
    ) -> Result<Vec<usize>> {
        let (mut rank, mut shape) = (0, [0; CULL_MAX_AXES as usize]);
        let sizes = shape.as_mut_ptr();
        // SAFETY: the query reads no data, and the array holds any shape.
        arguments.with_raw(|raw| unsafe { query(self.raw, raw, &mut rank, sizes) })?;
        Ok(shape[..rank as usize]
            .iter()
            .map(|&size| size as usize)
            .collect())
    }

    pub(crate) fn workspace_size<A: Arguments>(
        &self,
        query: WorkspaceSize<H, A::Raw>,
        arguments: &A,
    ) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the query reads no data.
        arguments.with_raw(|raw| unsafe { query(self.raw, raw, &mut bytes) })?;
        Ok(bytes)
    }

    pub(crate) fn run<A: Arguments>(&self, run: Run<H, A::Raw>, arguments: A) -> Result<()> {
        // A run that fails halfway may have queued some work.
        let launched = self.launch(run, None, &arguments);
        let finished = self.context.wait_for_default_stream();
        launched.and(finished)
    }

    pub(crate) fn enqueue<A: Arguments>(
        &self,
        run: Run<H, A::Raw>,
        stream: &Stream,
        arguments: A,
    ) -> Result<()> {
        self.context
            .expect_own("stream", stream.context().memory())?;
        self.launch(run, Some(stream), &arguments)
    }

    /// With no stream the work goes on the default stream, which the caller must wait for.
    pub(crate) fn launch<A: Arguments>(
        &self,
        run: Run<H, A::Raw>,
        stream: Option<&Stream>,
        arguments: &A,
    ) -> Result<()> {
        let scratch = arguments.scratch().map(|workspace| workspace.0);
        if let Some(scratch) = scratch {
            self.context.expect_own("workspace", scratch.memory)?;
        }
        let uses = arguments
            .views()
            .map(|(view, access)| (view.pending(), access));
        for (pending, access) in uses.chain(scratch.map(|scratch| (scratch.pending, Access::Write)))
        {
            if let Some(pending) = pending {
                pending.claim(access, stream)?;
            }
        }
        let (data, bytes) =
            scratch.map_or((ptr::null_mut(), 0), |scratch| (scratch.data, scratch.len));
        let stream = stream.map_or(ptr::null_mut(), Stream::as_raw);
        // SAFETY: views lie within their storage, and C refuses any view that its device cannot
        // reach. So work that outlasts this call touches only claimed buffers, and foreign memory.
        arguments.with_raw(|raw| unsafe { run(self.raw, raw, data.cast(), bytes, stream) })
    }
}

impl<H> Drop for Operator<H> {
    fn drop(&mut self) {
        // SAFETY: no call is using the handle, and queued runs do not need it.
        unsafe { (self.destroy)(self.raw) }
    }
}
