use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dimension};

use crate::view::View;
use crate::{Element, Memory, Tensor, TensorMut};

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Tensor<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        Self(View::foreign(
            array.as_ptr(),
            Memory::Host,
            array.shape(),
            Some(array.strides()),
        ))
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for TensorMut<'a> {
    fn from(mut array: ArrayViewMut<'a, T, D>) -> Self {
        let data = array.as_mut_ptr();
        Self(View::foreign(
            data,
            Memory::Host,
            array.shape(),
            Some(array.strides()),
        ))
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Tensor<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

/// ```
/// use cullkit::{Context, Sort, SortOptions, SortTensors};
/// use ndarray::{Array2, array};
///
/// let input = array![[3, 1], [2, 4]];
/// let mut values = Array2::<i32>::zeros((2, 2));
/// let sort = Sort::new(&Context::cpu()?, &SortOptions::new())?;
/// sort.run(SortTensors::new().input(input.t()).values(&mut values))?;
/// assert_eq!(values, array![[2, 3], [1, 4]]);
/// # Ok::<(), cullkit::Error>(())
/// ```
impl<'a, T: Element, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D>>
    for TensorMut<'a>
{
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}
