use crate::{BoxFormat, Metric};

operator! {
    /// A detector's raw output in, and each image's detections out, best first.
    ///
    /// A score is objectness times class, after any sigmoid. Overlaps and thresholds follow
    /// [`Nms`](crate::Nms). The defaults suit a YOLOv8 head.
    Detect(cull_detect, DetectOptions, DetectTensors) {
        cull_detect_create,
        cull_detect_destroy,
        /// The smallest `[B, M]` that holds any result.
        cull_detect_output_shape,
        cull_detect_workspace_size,
        cull_detect_run,
    }
}

choice! {
    /// The order of axes in the input of [`Detect`].
    Layout {
        /// A head is `[B, channels, N]`, and scores are `[B, C, N]`.
        ChannelsFirst = CULL_CHANNELS_FIRST,
        /// A head is `[B, N, channels]`, and scores are `[B, N, C]`.
        ChannelsLast = CULL_CHANNELS_LAST,
    }
}

options! {
    /// The options of [`Detect`].
    DetectOptions(cull_detect_options, cull_detect_options_init) {
        /// Of the metric, from 0 to 1. Default 0.45.
        iou_threshold: f64,
        /// A score passes above it, and minus infinity passes all but NaN. Default 0.25.
        score_threshold: f64,
        /// Only this many best passing scores go in. Default `None`.
        max_candidates: Option<usize>,
        /// Of an image. Default 300.
        max_detections: Option<usize>,
        /// Default `None`: every channel after the box and objectness.
        num_classes: Option<usize>,
        /// A class that is never detected. Default `None`.
        background_class: Option<usize>,
        /// Default [`Layout::ChannelsFirst`].
        layout: Layout,
        /// Of the input, with K of 4 or 5. Default [`BoxFormat::Cxcywh`].
        box_format: BoxFormat,
        /// Whether a head has that channel after the box. Default false.
        has_objectness: bool,
        /// Whether classes and objectness are logits. Default false.
        sigmoid: bool,
        /// Whether every class of a box is a candidate, not only its best. Default false.
        multi_label: bool,
        /// Whether boxes of different classes drop each other too. Default false.
        class_agnostic: bool,
        /// Whether an overlap equal to the threshold drops. Default false.
        iou_inclusive: bool,
        /// Whether a score equal to the threshold passes. Default false.
        score_inclusive: bool,
        /// Default [`Metric::Iou`].
        metric: Metric,
        /// Whether a rotated head has its angle fifth, not last. Default false.
        angle_after_box: bool,
    }
}

tensors! {
    /// The tensors of [`Detect`]. Give a head, or else boxes and scores.
    ///
    /// Only `counts` is a required output. The outputs share M, which caps the result. Unused
    /// classes and indices are -1, and the rest 0.
    DetectTensors(cull_detect_tensors) {
        inputs {
            /// Float channels: the box, any objectness, C classes, and E extras.
            head,
            /// `[B, N, K]` floats or integers, or `[B, N, C, K]` with a box for each class.
            boxes,
            /// Floats, in the order of the [`Layout`].
            scores,
            /// Optional `[C]` bools or integers: 0 leaves a class out.
            class_filter,
            /// Optional `[B, 2]` or `[B]` numbers that undo letterboxing: a corner becomes
            /// `(corner - offset) / scale`.
            scale,
            /// Optional `[B, 2]` or `[B]` numbers; see [`scale`](Self::scale).
            offset,
            /// Optional `[B, 2]` or `[B]` numbers: corners are then clamped from 0 to this.
            clip,
        }
        outputs {
            /// `[B, M, K]` floats: ordered corners, or cx, cy, w, h and the angle.
            out_boxes,
            /// `[B, M]` floats.
            out_scores,
            /// `[B, M]` `i32` or `i64`.
            out_classes,
            /// `[B, M]` `i32` or `i64`: which of the N boxes.
            out_indices,
            /// `[B, M, E]` floats: the detections' extra channels.
            out_extras,
            /// `[B]` `i32`: how many detections each image has.
            counts,
        }
    }
}
