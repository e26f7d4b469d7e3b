use crate::pending::Pending;
use crate::{Buffer, Element, Memory};

/// What a tensor can be a view of: a slice, array, vector or [`Buffer`] of [`Element`]s.
pub trait Storage: Elements {}

/// Unnameable outside the crate, which seals [`Storage`].
pub trait Elements {
    #[doc(hidden)]
    fn region(&self) -> Region<'_>;
    #[doc(hidden)]
    fn region_mut(&mut self) -> Region<'_>;
}

/// A borrowed run of elements.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(crate) data: *mut u8,
    pub(crate) len: usize,
    pub(crate) dtype: crate::sys::DLDataType,
    pub(crate) memory: Memory,
    /// Only a buffer has this. A GPU refuses host memory, and the CPU finishes before it returns.
    pub(crate) pending: Option<&'a Pending>,
}

// SAFETY: a region stands for a borrow of elements, which are all Send and Sync.
unsafe impl Send for Region<'_> {}
// SAFETY: as above.
unsafe impl Sync for Region<'_> {}

impl Region<'_> {
    pub(crate) fn untracked<T: Element>(data: *const T, len: usize, memory: Memory) -> Self {
        Self {
            data: data.cast_mut().cast(),
            len,
            dtype: T::DTYPE,
            memory,
            pending: None,
        }
    }
}

macro_rules! host_storage {
    ($storage:ty $(, $len:ident)?) => {
        impl<T: Element $(, const $len: usize)?> Storage for $storage {}

        impl<T: Element $(, const $len: usize)?> Elements for $storage {
            fn region(&self) -> Region<'_> {
                Region::untracked(self.as_ptr(), self.len(), Memory::Host)
            }

            fn region_mut(&mut self) -> Region<'_> {
                let len = self.len();
                Region::untracked(self.as_mut_ptr(), len, Memory::Host)
            }
        }
    };
}

host_storage!([T]);
host_storage!([T; N], N);
host_storage!(Vec<T>);

impl<T: Element> Storage for Buffer<T> {}

impl<T: Element> Elements for Buffer<T> {
    fn region(&self) -> Region<'_> {
        Region {
            pending: Some(&self.pending),
            ..Region::untracked(self.as_ptr(), self.len(), self.memory())
        }
    }

    fn region_mut(&mut self) -> Region<'_> {
        self.region()
    }
}
