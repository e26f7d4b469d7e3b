use crate::{BoxFormat, Metric};

operator! {
    /// Soft-NMS: keeps the best box, lowers the scores of overlapping boxes of its class, and
    /// repeats while any score passes.
    SoftNms(cull_soft_nms, SoftNmsOptions, SoftNmsTensors) {
        cull_soft_nms_create,
        cull_soft_nms_destroy,
        /// The smallest shape of `indices` and `out_scores` that holds any result.
        cull_soft_nms_output_shape,
        cull_soft_nms_workspace_size,
        cull_soft_nms_run,
    }
}

choice! {
    /// What [`SoftNms`] multiplies a score by.
    Decay {
        /// `exp(-overlap² / sigma)`, for any overlap above 0.
        Gaussian = CULL_DECAY_GAUSSIAN,
        /// `1 - overlap`, for one above `iou_threshold`.
        Linear = CULL_DECAY_LINEAR,
    }
}

options! {
    /// The options of [`SoftNms`].
    SoftNmsOptions(cull_soft_nms_options, cull_soft_nms_options_init) {
        /// For [`Decay::Linear`], from 0 to 1. Default 0.3.
        iou_threshold: f64,
        /// For [`Decay::Gaussian`], from 1e-30 to 1e30. Default 0.5.
        sigma: f64,
        /// The floor, 0 or more: a score passes above it. Default 0.001.
        score_threshold: f64,
        /// The most boxes kept in an image. Default `None`.
        max_output: Option<usize>,
        /// Default [`Decay::Gaussian`].
        decay: Decay,
        /// Default [`BoxFormat::Xyxy`].
        box_format: BoxFormat,
        /// Default [`Metric::Iou`].
        metric: Metric,
        /// Whether a score equal to the floor passes. Default false.
        score_inclusive: bool,
    }
}

tensors! {
    /// The tensors of [`SoftNms`]. For one image, leave the B axis out of all of them.
    SoftNmsTensors(cull_soft_nms_tensors) {
        inputs {
            /// `[B, N, K]` floats.
            boxes,
            /// `[B, N]` floats.
            scores,
            /// Optional `[B, N]` integer or float ids.
            classes,
            /// Optional `[B]` integers: only that prefix of an image counts.
            valid_counts,
            /// Optional `[B, N]` bools or integers: 0 leaves a box out.
            valid_mask,
        }
        outputs {
            /// `[B, M]` `i32` or `i64`: the kept boxes, best first, then -1. M caps the result.
            indices,
            /// `[B]` `i32`: how many were kept. For one image, `[]` or `[1]`.
            counts,
            /// Optional `[B, M]` floats: the decayed scores, then 0.
            out_scores,
        }
    }
}
