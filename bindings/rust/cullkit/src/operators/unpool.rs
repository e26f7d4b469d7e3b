use crate::PoolBackwardTensors;

operator! {
    /// Max unpooling: puts each value at its index in its own `(n, c)` plane, and 0 everywhere
    /// else. Among repeated indices the last wins, and one outside the plane is skipped.
    Unpool(cull_unpool, UnpoolOptions, UnpoolTensors) {
        cull_unpool_create,
        cull_unpool_destroy,
        /// The shape of `output`.
        cull_unpool_output_shape,
        cull_unpool_workspace_size,
        cull_unpool_run,
    }
}

pass! {
    Unpool, PoolBackwardTensors,
    backward_workspace_size = cull_unpool_backward_workspace_size,
    backward_run, backward_enqueue = cull_unpool_backward_run
}

options! {
    /// The options of [`Unpool`].
    UnpoolOptions(cull_unpool_options, cull_unpool_options_init) {
        /// Required: an entry for each spatial axis of the input.
        output_size: &[usize],
    }
}

tensors! {
    /// The tensors of [`Unpool`].
    UnpoolTensors(cull_unpool_tensors) {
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
