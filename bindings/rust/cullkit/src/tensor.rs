use std::ptr;

use crate::view::{View, expect_stride_for_each_axis};
use crate::{Element, Memory, Result, Storage};

/// An input: a borrowed view of elements, with a shape.
///
/// A tensor cannot reach beyond its storage:
///
/// ```
/// use cullkit::Tensor;
///
/// let values = [0f32; 6];
/// assert!(Tensor::new(&values, &[2, 3]).is_ok());
/// assert!(Tensor::new(&values, &[2, 4]).is_err());
/// assert!(Tensor::strided(&values, 5, &[6], &[-1]).is_ok());
/// assert!(Tensor::strided(&values, 4, &[6], &[-1]).is_err());
/// ```
///
/// Nor can it outlive it:
///
/// ```compile_fail,E0505
/// # use cullkit::*;
/// fn free_early(sort: &Sort, buffer: Buffer<f32>) -> Result<()> {
///     let tensors = SortTensors::new().input(Tensor::new(&buffer, &[4])?);
///     drop(buffer);
///     sort.run(tensors)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Tensor<'a>(pub(crate) View<'a>);

/// An output: an exclusive view of elements, with a shape.
///
/// Nothing else can use its storage, not even as an input of the same run:
///
/// ```compile_fail,E0502
/// # use cullkit::*;
/// fn in_place(sort: &Sort, buffer: &mut Buffer<f32>) -> Result<()> {
///     let tensors = SortTensors::new().input(Tensor::new(&*buffer, &[4])?);
///     sort.run(tensors.values(TensorMut::new(buffer, &[4])?))
/// }
/// ```
///
/// So it cannot be cloned:
///
/// ```compile_fail,E0599
/// fn twice(output: cullkit::TensorMut) -> [cullkit::TensorMut; 2] {
///     [output.clone(), output]
/// }
/// ```
#[derive(Debug)]
pub struct TensorMut<'a>(pub(crate) View<'a>);

macro_rules! constructors {
    ($tensor:ident, [$($mut:tt)?], $region:ident, $pointer:ty, $others_may_not:literal) => {
        impl<'a> $tensor<'a> {
            /// Views the start of `storage` in row-major order. Fails if it is too short.
            pub fn new(
                storage: &'a $($mut)? (impl Storage + ?Sized),
                shape: &[usize],
            ) -> Result<Self> {
                View::row_major(storage.$region(), shape).map(Self)
            }

            /// Views `storage` from the element at `offset`, with strides in elements, which may be
            /// negative. Fails if that reaches outside it.
            pub fn strided(
                storage: &'a $($mut)? (impl Storage + ?Sized),
                offset: usize,
                shape: &[usize],
                strides: &[isize],
            ) -> Result<Self> {
                View::strided(storage.$region(), offset, shape, strides).map(Self)
            }

            /// A tensor without data, for the shape and workspace queries. A run refuses it.
            pub fn shape_only<T: Element>(shape: &[usize]) -> Self {
                Self(View::foreign(ptr::null::<T>(), Memory::Host, shape, None))
            }

            /// Views memory of any origin. Strides are in elements, and `None` is row-major. Fails
            /// unless there is one for each axis.
            ///
            /// # Safety
            ///
            /// Every element must be a valid `T` in `memory`, and stay so until all work that is
            /// given this tensor has finished, which may be after `'a`.
            #[doc = concat!("Nothing may ", $others_may_not, " them while that work runs.")]
            /// A GPU's [one-call forms](crate#one-call) copy host memory from the lowest element to the
            /// highest, so for them the elements must be within one allocation.
            pub unsafe fn from_raw<T: Element>(
                data: $pointer,
                memory: Memory,
                shape: &[usize],
                strides: Option<&[isize]>,
            ) -> Result<Self> {
                strides.map_or(Ok(()), |strides| expect_stride_for_each_axis(shape, strides))?;
                Ok(Self(View::foreign(data, memory, shape, strides)))
            }
        }
    };
}

constructors!(Tensor, [], region, *const T, "write");
constructors!(TensorMut, [mut], region_mut, *mut T, "read or write");
