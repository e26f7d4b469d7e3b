operator! {
    /// Max or average pooling of `[N, C, 1 to 3 spatial axes]`, by PyTorch's rules with ONNX's
    /// extras.
    ///
    /// ```
    /// # use cullkit::*;
    /// let mut maxima = [0f32; 2];
    /// Pool::new(&Context::cpu()?, &PoolOptions::new().kernel(&[2, 2]))?.run(
    ///     PoolTensors::new()
    ///         .input(Tensor::new(&[1f32, 2., 8., 4., 5., 6., 7., 3.], &[1, 1, 2, 4])?)
    ///         .output(TensorMut::new(&mut maxima, &[1, 1, 1, 2])?),
    /// )?;
    /// assert_eq!(maxima, [6., 8.]);
    /// # Ok::<(), Error>(())
    /// ```
    Pool(cull_pool, PoolOptions, PoolTensors) {
        cull_pool_create,
        cull_pool_destroy,
        /// The shape of `output` and `indices`.
        cull_pool_output_shape,
        cull_pool_workspace_size,
        cull_pool_run,
    }
}

pass! {
    Pool, PoolBackwardTensors,
    backward_workspace_size = cull_pool_backward_workspace_size,
    backward_run, backward_enqueue = cull_pool_backward_run
}

choice! {
    /// What [`Pool`] takes of a window, or [`RoiAlign`](crate::RoiAlign) of a bin.
    Reduction {
        /// The maximum. In pooling it is the first in row-major order, and a NaN wins over any number.
        Max = CULL_POOL_MAX,
        /// The average.
        Average = CULL_POOL_AVERAGE,
    }
}

choice! {
    /// How [`Pool`] pads its input.
    AutoPad {
        /// By `pad_begin` and `pad_end`. With the others, `ceil_mode` does nothing.
        Explicit = CULL_PAD_EXPLICIT,
        /// The least that gives `ceil(size / stride)` windows, with more at the end.
        SameUpper = CULL_PAD_SAME_UPPER,
        /// The same, with more at the beginning.
        SameLower = CULL_PAD_SAME_LOWER,
        /// Not at all.
        Valid = CULL_PAD_VALID,
    }
}

choice! {
    /// What the indices of [`Pool`] count from.
    IndexScope {
        /// The start of their own `(n, c)` plane.
        Plane = CULL_INDEX_IN_PLANE,
        /// The start of the tensor.
        Tensor = CULL_INDEX_IN_TENSOR,
    }
}

options! {
    /// The options of [`Pool`].
    ///
    /// A slice has an entry for each spatial axis, the outermost first, so all must be of one
    /// length. With no slice there are two axes.
    PoolOptions(cull_pool_options, cull_pool_options_init, axes in spatial_axes) {
        /// The window's size. Default 1.
        kernel: &[usize],
        /// Default 0, which means the kernel's size.
        stride: &[usize],
        /// Default 1.
        dilation: &[usize],
        /// Default 0. Padding is never a maximum, and adds 0 to a sum.
        pad_begin: &[usize],
        /// Default 0.
        pad_end: &[usize],
        /// If adaptive. Default 1, which is global pooling.
        output_size: &[usize],
        /// Of every average. Default 0, which means the window's size.
        divisor: i64,
        /// Default [`Reduction::Max`].
        reduction: Reduction,
        /// Whether windows follow from `output_size` alone. Default false.
        adaptive: bool,
        /// Default [`AutoPad::Explicit`].
        auto_pad: AutoPad,
        /// Whether a last window may overhang. Default false.
        ceil_mode: bool,
        /// Whether a window's size counts padding. Default true.
        count_include_pad: bool,
        /// Default [`IndexScope::Plane`].
        index_scope: IndexScope,
        /// Whether the first spatial axis is the fastest in an index. Default false.
        column_major_indices: bool,
    }
}

tensors! {
    /// The tensors of [`Pool`]. Channels-last is the same shape with other strides.
    PoolTensors(cull_pool_tensors) {
        inputs {
            /// Floats, or for maxima also `i8` or `u8`.
            input,
        }
        outputs {
            /// Of the input's type.
            output,
            /// Optional: where each maximum is, as `i64`, or `i32` if every index fits.
            indices,
        }
    }
}

tensors! {
    /// The tensors of the backward pass of [`Pool`] or [`Unpool`](crate::Unpool). The gradients are
    /// floats of one type.
    PoolBackwardTensors(cull_pool_backward_tensors) {
        inputs {
            /// Of the forward output's shape.
            grad_output,
            /// The forward run's indices, for all but averages.
            indices,
        }
        outputs {
            /// Of the forward input's shape, and wholly overwritten. Give it to the workspace query
            /// too.
            grad_input,
        }
    }
}
