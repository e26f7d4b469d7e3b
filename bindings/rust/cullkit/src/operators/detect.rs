use std::array;

use super::option_value::OptionValue;
use crate::call::Arguments;
use crate::sys::cull_detect_head_sizes;
use crate::{AngleCoding, BoxFormat, Decode, KeypointCoding, Metric, Suppression};

operator! {
    /// A detector's raw output in, and each image's detections out, best first.
    ///
    /// A score is objectness times class, after any sigmoid or softmax. Overlaps and thresholds
    /// follow [`Nms`](crate::Nms). The defaults suit a YOLOv8 head.
    /// [`Context::detect`](crate::Context::detect) does the same in one call.
    Detect(cull_detect, DetectOptions, DetectTensors) {
        cull_detect_create,
        cull_detect_destroy,
        /// The smallest `[B, M]` that holds any result.
        cull_detect_output_shape,
        cull_detect_workspace_size,
        cull_detect_run,
    }
}

/// What [`Detect`] finds in a head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeadSizes {
    /// B.
    pub images: usize,
    /// K, the last axis of `out_boxes`: 4, or 5 for rotated boxes.
    pub box_columns: usize,
    /// E, the last axis of `out_extras`. Keypoints count among them.
    pub extras: usize,
}

impl Detect {
    /// The query reads no data, and ignores the outputs, `scale`, `offset` and `clip`.
    pub fn head_sizes(&self, tensors: &DetectTensors<'_>) -> crate::Result<HeadSizes> {
        let (mut images, mut columns, mut extras) = (0, 0, 0);
        // SAFETY: the query reads no data, and writes one number through each reference.
        tensors.with_raw(|raw| unsafe {
            cull_detect_head_sizes(self.0.raw(), raw, &mut images, &mut columns, &mut extras)
        })?;
        Ok(HeadSizes {
            images: images as usize,
            box_columns: columns as usize,
            extras: extras as usize,
        })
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
        /// Default [`Suppression::Greedy`].
        suppression: Suppression,
        /// Whether only boxes of one level drop each other. Default false.
        within_levels: bool,
        /// Whether the output boxes, after `clip`, are the ones that are suppressed. Default false.
        clip_first: bool,
        /// Whether classes are logits of a softmax over all, the background too. Default false.
        softmax: bool,
        /// Whether the last class is the background. Default false.
        background_is_last: bool,
        /// Whether a candidate with a coordinate that is not finite is removed. Default false.
        finite_only: bool,
        /// Removes output boxes with a shorter side. Above 0, the default, it implies
        /// [`finite_only`](Self::finite_only).
        min_size: f64,
        /// Only this many best candidates of each level go on: 1 or more. Default `None`.
        max_per_level: Option<usize> as PositiveCap,
        /// Or this many of each class. Default `None`.
        max_per_class: Option<usize> as PositiveCap,
        /// Whether that cap comes before `min_size` and `finite_only`. Default false.
        caps_first: bool,
        /// Default [`Decode::Plain`].
        decode: Decode,
        /// The pixels between cells, for each of up to [`MAX_LEVELS`](crate::MAX_LEVELS) levels.
        strides: &[f64],
        /// Of the network's input, which gives a flat head its rows. Default 0, for unknown.
        network_height: usize,
        /// Of the network's input, which gives a flat head its columns. Default 0, for unknown.
        network_width: usize,
        /// The four divisors of x, y, w and h, for [`Decode::Deltas`]. Default all 1.
        delta_weights: &[f64],
        /// Of each distance, for [`Decode::Distances`]. Default 1.
        bins: usize,
        /// Whether a level's boxes are numbered by row, column and then anchor. Default false.
        anchors_last: bool,
        /// Default [`AngleCoding::Radians`].
        angle_coding: AngleCoding,
        /// Default [`KeypointCoding::Pixels`].
        keypoint_coding: KeypointCoding,
        /// The extras are this many keypoints. Default 0.
        keypoint_count: usize,
        /// The channels of a keypoint: 2, or 3 with a confidence.
        keypoint_size: usize,
    }
    by hand { quantization_scales, zero_points }
}

impl DetectOptions {
    /// Pairs of scale and zero point: an `i8` or `u8` `q` stands for `(q - zero_point) * scale`.
    ///
    /// Give one pair for all such tensors, or one for each, or one for every tensor. The order is
    /// the head's or the scores' levels, the boxes', the objectness's and the extras'.
    pub fn quantization(mut self, pairs: &[(f64, i32)]) -> Self {
        let scales: Vec<f64> = pairs.iter().map(|&(scale, _)| scale).collect();
        scales
            .as_slice()
            .store_noted(&mut self.0.quantization_scales, "quantization", &mut self.1);
        self.0.zero_points = array::from_fn(|i| pairs.get(i).map_or(0, |&(_, zero)| zero));
        self
    }
}

tensors! {
    /// The tensors of [`Detect`]. Give a head, or else boxes and scores.
    ///
    /// Only `counts` is a required output. The outputs share M, which caps the result. Unused
    /// classes and indices are -1, and the rest 0.
    ///
    /// A list has up to [`MAX_LEVELS`](crate::MAX_LEVELS) levels. A level is `[B, channels, H, W]`
    /// or `[B, channels, N]`, or the same with channels last. With A anchors it has A groups of
    /// channels, or an axis of A after B, or A times the boxes. Boxes are numbered by level, anchor,
    /// row and column.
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
            /// `[levels, A, 2]` sizes for [`Decode::Anchors`]. For [`Decode::Deltas`], the corners
            /// of each box's anchor: `[N, 4]` or `[B, N, 4]`.
            anchors,
            /// Optional `[C]` numbers, in place of the option `score_threshold`.
            score_thresholds,
        }
        levels {
            /// In place of `head` or `scores`.
            levels,
            /// In place of `boxes`. One of three axes is `[B, N, K]` in either [`Layout`].
            box_levels,
            /// Optional levels of one channel, or one tensor of `[B, N]`.
            objectness,
            /// Optional levels of what a head would hold after its classes, any angle too.
            extras,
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
            /// `[B, M, keypoint_count, keypoint_size]` floats: x and y go through `scale`, `offset`
            /// and `clip`.
            out_keypoints,
            /// `[B]` `i32`: how many detections each image has.
            counts,
        }
    }
}
