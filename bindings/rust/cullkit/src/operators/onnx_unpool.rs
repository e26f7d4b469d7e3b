operator! {
    /// ONNX's `MaxUnpool`: puts each value at its index, a row-major position in a whole tensor, and
    /// 0 everywhere else. Among repeated indices the last wins.
    OnnxUnpool(cull_onnx_unpool, OnnxUnpoolOptions, OnnxUnpoolTensors) {
        cull_onnx_unpool_create,
        cull_onnx_unpool_destroy,
        /// The shape of `output`.
        cull_onnx_unpool_output_shape,
        cull_onnx_unpool_workspace_size,
        cull_onnx_unpool_run,
    }
}

options! {
    /// The options of [`OnnxUnpool`]. Each slice has an entry for each spatial axis. An axis's
    /// default size is `(input - 1) * stride + kernel - pad_begin - pad_end`.
    OnnxUnpoolOptions(cull_onnx_unpool_options, cull_onnx_unpool_options_init, axes in spatial_axes) {
        /// Default 1.
        kernel: &[usize],
        /// Default 1.
        stride: &[usize],
        /// Default 0.
        pad_begin: &[usize],
        /// Default 0.
        pad_end: &[usize],
        /// Default 0, which means the default size.
        output_size: &[usize],
        /// Whether indices count in the output, as in onnxruntime. By default they count in a
        /// tensor of the default size, as in ONNX's reference.
        indices_in_output: bool,
    }
}

tensors! {
    /// The tensors of [`OnnxUnpool`].
    OnnxUnpoolTensors(cull_onnx_unpool_tensors) {
        inputs {
            /// `[N, C, 1 to 3 spatial axes]` floats, `i8` or `u8`.
            input,
            /// `i32` or `i64`, of the input's shape.
            indices,
        }
        outputs {
            /// `[N, C, output_size]`, of the input's type.
            output,
        }
    }
}
