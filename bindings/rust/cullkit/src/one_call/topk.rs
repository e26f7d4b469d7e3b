use std::any::type_name;

use super::round_trip::RoundTrip;
use crate::view::View;
use crate::{Context, Element, Error, Result, Sort, SortOptions, SortTensors, Stream, Tensor, sys};

/// One result of [`Context::topk`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Ranked<T> {
    /// With the bits that it has in the input.
    pub value: T,
    /// Its place in its row.
    pub index: usize,
}

/// The inputs of [`Context::topk`].
#[derive(Debug, Default)]
#[must_use]
pub struct TopkInputs<'a> {
    tensors: SortTensors<'a>,
    smallest: bool,
    stream: Option<&'a Stream>,
}

impl<'a> TopkInputs<'a> {
    /// With every input absent.
    pub fn new() -> Self {
        Self::default()
    }

    /// Floats, integers or bools, in rows along the last axis.
    pub fn input(mut self, input: impl Into<Tensor<'a>>) -> Self {
        self.tensors = self.tensors.input(input);
        self
    }

    /// Whether the smallest are wanted, in place of the largest. Default false.
    pub fn smallest(mut self, smallest: bool) -> Self {
        self.smallest = smallest;
        self
    }

    /// The work follows what is queued on this stream. Default: the legacy default stream.
    pub fn stream(mut self, stream: &'a Stream) -> Self {
        self.stream = Some(stream);
        self
    }
}

impl Context {
    /// The `k` largest of each row, the largest first: [`Sort`] in [one call](crate#one-call).
    ///
    /// `T` is the input's type, and `k` at most a row's length. The lower index comes first among
    /// equals, and NaNs are above infinity. The rows of all other axes come in row-major order.
    ///
    /// ```
    /// # use cullkit::*;
    /// let inputs = TopkInputs::new().input(Tensor::new(&[5u8, 9, 1, 7], &[4])?);
    /// let rows = Context::cpu()?.topk::<u8>(2, inputs)?;
    /// assert_eq!((rows[0][1].value, rows[0][1].index), (7, 3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk<T: Element>(
        &self,
        k: usize,
        inputs: TopkInputs<'_>,
    ) -> Result<Vec<Vec<Ranked<T>>>> {
        let options = SortOptions::new().k(Some(k)).descending(!inputs.smallest);
        let sort = Sort::new(self, &options)?;
        let shape = sort.output_shape(&inputs.tensors)?;
        if !inputs.tensors.input.as_ref().is_some_and(View::holds::<T>) {
            let name = type_name::<T>();
            let message = format!("input: expected {name} like topk's type, got another type");
            return Err(Error::new(sys::CULL_INVALID_DTYPE, message));
        }
        let other_axes = shape[..shape.len() - 1].iter().copied();
        let rows = other_axes.fold(1, usize::saturating_mul);
        // C takes any number of empty rows, but each needs a vector here.
        if rows > i32::MAX as usize {
            let message = format!("input: expected under 2^31 rows, got {rows}");
            return Err(Error::new(sys::CULL_UNSUPPORTED, message));
        }
        let mut trip = RoundTrip::default();
        let (values, indices) = (trip.output::<T>(&shape), trip.output::<i32>(&shape));
        let results = trip.run(
            &sort.0,
            (sys::cull_sort_workspace_size, sys::cull_sort_run),
            inputs.stream,
            inputs.tensors,
            |tensors, places, workspace| {
                tensors
                    .values(places.of(&values))
                    .indices(places.of(&indices))
                    .workspace(workspace)
            },
        )?;
        // SAFETY: the operator was given both.
        let (values, indices) = unsafe { (results.read(&values), results.read(&indices)) };
        let ranked = |slot: usize| Ranked {
            value: values[slot],
            index: indices[slot] as usize,
        };
        let row = |row| (row * k..(row + 1) * k).map(ranked).collect();
        Ok((0..rows).map(row).collect())
    }
}
