operator! {
    /// Stable sort, argsort and top-k of every row along one axis. NaNs are above infinity.
    ///
    /// [`Context::topk`](crate::Context::topk) gives a top-k in one call.
    ///
    /// ```
    /// # use cullkit::*;
    /// let largest_two = SortOptions::new().k(Some(2)).descending(true);
    /// let mut indices = [0i64; 2];
    /// Sort::new(&Context::cpu()?, &largest_two)?.run(
    ///     SortTensors::new()
    ///         .input(Tensor::new(&[5u8, 9, 1, 7], &[4])?)
    ///         .indices(TensorMut::new(&mut indices, &[2])?),
    /// )?;
    /// assert_eq!(indices, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    Sort(cull_sort, SortOptions, SortTensors) {
        cull_sort_create,
        cull_sort_destroy,
        /// The shape of both outputs: the input's, with `k` along the axis.
        cull_sort_output_shape,
        cull_sort_workspace_size,
        cull_sort_run,
    }
}

options! {
    /// The options of [`Sort`].
    SortOptions(cull_sort_options, cull_sort_options_init) {
        /// Gives only the first `k`, at most the row's length. Default `None`.
        k: Option<usize>,
        /// A negative one counts from the end. Default -1.
        axis: i32,
        /// Whether the largest come first. Default false.
        descending: bool,
    }
}

tensors! {
    /// The tensors of [`Sort`]. Give one output or both.
    SortTensors(cull_sort_tensors) {
        inputs {
            /// Floats, integers or bools.
            input,
            /// Optional integers, of the input's shape without the axis: only that prefix of a row
            /// is sorted, and the rest stays.
            valid_counts,
        }
        outputs {
            /// Of the input's type.
            values,
            /// Each value's place in its row: `i32`, `i64`, `f32` or `f64`.
            indices,
        }
    }
}
