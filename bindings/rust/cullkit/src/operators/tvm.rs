operator! {
    /// TVM's `get_valid_counts`: moves the rows that pass to the front of each image, in their
    /// order.
    TvmFilter(cull_tvm_filter, TvmFilterOptions, TvmFilterTensors) {
        cull_tvm_filter_create,
        cull_tvm_filter_destroy,
        /// The shape of `out_data`.
        cull_tvm_filter_output_shape,
        cull_tvm_filter_workspace_size,
        cull_tvm_filter_run,
    }
}

options! {
    /// The options of [`TvmFilter`].
    TvmFilterOptions(cull_tvm_filter_options, cull_tvm_filter_options_init) {
        /// A row passes if its score is above this. Default 0.
        score_threshold: f64,
        /// The column of the class, which must be 0 or more to pass. Default 0.
        id_index: Option<usize>,
        /// The column of the score. Default 1.
        score_index: usize,
    }
}

tensors! {
    /// The tensors of [`TvmFilter`]. Unused slots are -1.
    TvmFilterTensors(cull_tvm_filter_tensors) {
        inputs {
            /// `[B, N, K]` floats.
            data,
            /// An optional float that replaces the option.
            score_threshold,
        }
        outputs {
            /// Optional `[B, N, K]`, of the type of `data`.
            out_data,
            /// Optional `[B, N]` `i32` or `i64`: where each row was.
            out_indices,
            /// `[B]` `i32`: how many rows passed.
            counts,
        }
    }
}

operator! {
    /// TVM's `non_max_suppression` of packed rows. An overlap equal to the threshold drops, and so
    /// does a score of 0 or less.
    TvmNms(cull_tvm_nms, TvmNmsOptions, TvmNmsTensors) {
        cull_tvm_nms_create,
        cull_tvm_nms_destroy,
        /// The shape of `out_data`.
        cull_tvm_nms_output_shape,
        cull_tvm_nms_workspace_size,
        cull_tvm_nms_run,
    }
}

options! {
    /// The options of [`TvmNms`].
    TvmNmsOptions(cull_tvm_nms_options, cull_tvm_nms_options_init) {
        /// At 0 or less, all valid rows pass through in their order. Default 0.5.
        iou_threshold: f64,
        /// Of an image, where 0 or less is no limit. Default -1.
        max_output_size: i64,
        /// Only this many best rows go in, where 0 or less is no limit. Default -1.
        top_k: i64,
        /// The first of the box's four columns. Default 2.
        coord_start: usize,
        /// The column of the score. Default 1.
        score_index: usize,
        /// The column of the class, if rows have one. Default 0.
        id_index: Option<usize>,
        /// Whether rows of different classes drop each other too. Default false.
        force_suppress: bool,
        /// Whether kept rows come first, not at their rank by score. Default false.
        invalid_to_bottom: bool,
        /// Above 0, a kept row also multiplies the score of each row of its class that it does not
        /// drop by `exp(-iou * iou / (2 * sigma))`, and kept rows come first. Default 0.
        soft_nms_sigma: f64,
        /// Read only with a sigma: a row stays while its score is above this. Default 0.
        score_threshold: f64,
    }
}

tensors! {
    /// The tensors of [`TvmNms`]. Of the outputs only `counts` is required. Unused slots are -1.
    TvmNmsTensors(cull_tvm_nms_tensors) {
        inputs {
            /// `[B, N, K]` floats.
            data,
            /// Optional `[B]` integers: only that prefix of an image counts.
            valid_counts,
            /// Optional `[B, N]` integers: what `out_indices` gives for each row.
            indices,
            /// An optional integer that replaces the option.
            max_output_size,
            /// An optional float that replaces the option.
            iou_threshold,
        }
        outputs {
            /// `[B, N]` `i32` or `i64`, with the kept rows first.
            out_indices,
            /// `[B, N, K]`, of the type of `data`.
            out_data,
            /// `[B, N, 4]`: the box's columns of `out_data`.
            out_boxes,
            /// `[B, N]`: that column of `out_data`.
            out_scores,
            /// `[B, N]`: that column of `out_data`, or 0 for a kept row if rows have no class.
            out_classes,
            /// `[B]` or `[B, 1]` `i32`: how many rows were kept.
            counts,
        }
    }
}
