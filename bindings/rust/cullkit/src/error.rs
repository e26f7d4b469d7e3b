use std::ffi::CStr;
use std::fmt;

use crate::sys;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A bad value, shape, address or device.
    InvalidArgument,
    /// A tensor's element type is not one that the argument takes.
    InvalidDtype,
    /// Past a documented limit, or unknown to the loaded library.
    Unsupported,
    /// The message gives the size needed.
    WorkspaceTooSmall,
    /// Of host or device memory.
    OutOfMemory,
    /// No such GPU, no driver, or a build without CUDA.
    NoDevice,
    /// CUDA failed, perhaps in work that was queued earlier.
    Cuda,
    /// A fault in the library, or a status that this crate does not know.
    Internal,
}

/// A failure, with a message that names the argument, what was expected and what came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    status: sys::cull_status,
    message: String,
}

impl Error {
    pub(crate) fn new(status: sys::cull_status, message: String) -> Self {
        Self { status, message }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(sys::CULL_INVALID_ARGUMENT, message)
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self.status {
            sys::CULL_INVALID_ARGUMENT => ErrorKind::InvalidArgument,
            sys::CULL_INVALID_DTYPE => ErrorKind::InvalidDtype,
            sys::CULL_UNSUPPORTED => ErrorKind::Unsupported,
            sys::CULL_WORKSPACE_TOO_SMALL => ErrorKind::WorkspaceTooSmall,
            sys::CULL_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            sys::CULL_NO_DEVICE => ErrorKind::NoDevice,
            sys::CULL_CUDA_ERROR => ErrorKind::Cuda,
            _ => ErrorKind::Internal,
        }
    }

    /// Why the call failed. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the name is static text, never null.
        let name = unsafe { CStr::from_ptr(sys::cull_status_name(self.status)) };
        write!(formatter, "{} ({})", self.message, name.to_string_lossy())
    }
}

impl std::error::Error for Error {}

/// Must directly follow the call that gave `status`, as the next failure replaces the message.
pub(crate) fn check(status: sys::cull_status) -> Result<()> {
    if status == sys::CULL_OK {
        return Ok(());
    }
    // SAFETY: the text belongs to this thread, and is never null.
    let message = unsafe { CStr::from_ptr(sys::cull_last_error()) };
    Err(Error::new(status, message.to_string_lossy().into_owned()))
}
