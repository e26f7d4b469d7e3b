use crate::{BoxFormat, Metric};

operator! {
    /// Greedy non-maximum suppression of each image in a batch.
    ///
    /// Boxes are visited by falling score, the lower index first among equals. One is dropped when
    /// a kept box of its class overlaps it by more than the threshold.
    /// [`Context::nms`](crate::Context::nms) does the same in one call.
    ///
    /// ```
    /// # use cullkit::*;
    /// let boxes = [0f32, 0., 10., 10., 1., 1., 11., 11., 20., 20., 30., 30.];
    /// let (mut kept, mut count) = ([0i64; 3], [0i32]);
    /// Nms::new(&Context::cpu()?, &NmsOptions::new().iou_threshold(0.5))?.run(
    ///     NmsTensors::new()
    ///         .boxes(Tensor::new(&boxes, &[3, 4])?)
    ///         .scores(Tensor::new(&[0.9f32, 0.8, 0.7], &[3])?)
    ///         .indices(TensorMut::new(&mut kept, &[3])?)
    ///         .counts(TensorMut::new(&mut count, &[1])?),
    /// )?;
    /// assert_eq!(kept[..count[0] as usize], [0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    Nms(cull_nms, NmsOptions, NmsTensors) {
        cull_nms_create,
        cull_nms_destroy,
        /// The smallest shape of `indices` that holds any result.
        cull_nms_output_shape,
        cull_nms_workspace_size,
        cull_nms_run,
    }
}

choice! {
    /// Which boxes drop others.
    Suppression {
        /// Only a kept box drops others.
        Greedy = CULL_SUPPRESSION_GREEDY,
        /// Any better candidate drops others, whether it is kept or not.
        Fast = CULL_SUPPRESSION_FAST,
        /// Only for [`Detect`](crate::Detect): the best candidates are all kept.
        None = CULL_SUPPRESSION_NONE,
    }
}

options! {
    /// The options of [`Nms`].
    NmsOptions(cull_nms_options, cull_nms_options_init) {
        /// Of the metric, from 0 to 1. Default 0.5.
        iou_threshold: f64,
        /// A score passes above it. Default minus infinity, which passes all but NaN.
        score_threshold: f64,
        /// Only this many best passing boxes go in. Default `None`.
        max_candidates: Option<usize>,
        /// The most boxes kept in an image. Default `None`.
        max_output: Option<usize>,
        /// Default [`BoxFormat::Xyxy`].
        box_format: BoxFormat,
        /// Default [`Metric::Iou`].
        metric: Metric,
        /// Whether an overlap equal to the threshold drops. Default false.
        iou_inclusive: bool,
        /// Whether a score equal to the threshold passes. Default false.
        score_inclusive: bool,
        /// Default [`Suppression::Greedy`], which the `suppressors` tensor needs.
        suppression: Suppression,
    }
}

tensors! {
    /// The tensors of [`Nms`]. For one image, leave the B axis out of all of them.
    NmsTensors(cull_nms_tensors) {
        inputs {
            /// `[B, N, K]` floats or integers.
            boxes,
            /// `[B, N]` floats or integers.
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
            /// Optional `[B, N]` `i32` or `i64`: the first kept box that drops each candidate, its
            /// own index if it is kept, and otherwise -1. Give it to the workspace query too.
            suppressors,
        }
    }
}
