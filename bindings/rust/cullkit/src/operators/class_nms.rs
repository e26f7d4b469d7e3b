use crate::BoxFormat;

operator! {
    /// ONNX's `NonMaxSuppression`, or TVM's `all_class_non_max_suppression`: NMS of every class of
    /// every image. Results are ordered by image, class and falling score.
    ClassNms(cull_class_nms, ClassNmsOptions, ClassNmsTensors) {
        cull_class_nms_create,
        cull_class_nms_destroy,
        /// The shape of `selected` as rows of three.
        cull_class_nms_output_shape,
        cull_class_nms_workspace_size,
        cull_class_nms_run,
    }
}

choice! {
    /// Whose rules [`ClassNms`] follows.
    Dialect {
        /// An overlap equal to the threshold is kept. A cap of 0 or less selects nothing.
        Onnx = CULL_DIALECT_ONNX,
        /// An overlap equal to the threshold is dropped, and a cap of 0 or less is none. A
        /// threshold of 0 or less selects nothing.
        Tvm = CULL_DIALECT_TVM,
    }
}

options! {
    /// The options of [`ClassNms`].
    ClassNmsOptions(cull_class_nms_options, cull_class_nms_options_init) {
        /// For ONNX, from 0 to 1. Default 0.
        iou_threshold: f64,
        /// A score passes above it. Default minus infinity, which passes all but NaN.
        score_threshold: f64,
        /// The cap, as the [`Dialect`] reads it. Default 0.
        max_output_per_class: i64,
        /// With K of 4. Default [`BoxFormat::Xyxy`], which serves y1, x1, y2, x2 as well.
        box_format: BoxFormat,
        /// Default [`Dialect::Onnx`].
        dialect: Dialect,
        /// Whether rows past the count stay as they are. The output may then have any number of
        /// rows, and those that do not fit are only counted. Default false.
        skip_padding: bool,
    }
}

tensors! {
    /// The tensors of [`ClassNms`]. Input floats may also be of 8 bits. M is the lesser of N
    /// and the cap, and unused rows are -1.
    ClassNmsTensors(cull_class_nms_tensors) {
        inputs {
            /// `[B, N, 4]` floats or integers.
            boxes,
            /// `[B, C, N]` floats or integers.
            scores,
            /// An optional integer that replaces the option. M is then N, unless the option is
            /// positive: that stays as a bound.
            max_output_per_class,
            /// An optional float that replaces the option.
            iou_threshold,
            /// An optional float that replaces the option.
            score_threshold,
        }
        outputs {
            /// `i32` or `i64`: `[B * C * M, 3]` rows of image, class and box, or `[B, C * M, 2]`
            /// rows of class and box.
            selected,
            /// Optional floats, one for each row.
            selected_scores,
            /// `i32` or `i64`: `[1]` or `[]`, or `[B]` for rows of each image.
            counts,
        }
    }
}
