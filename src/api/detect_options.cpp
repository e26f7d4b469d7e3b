#include "api/detect_options.h"

#include <cfloat>

#include "api/options.h"

namespace cull {
namespace {

using Options = cull_detect_options;

void refuse_if(bool condition, const char* message) {
  if (condition) fail(CULL_INVALID_ARGUMENT, message);
}

// Gives the length of a list of numbers that is followed by zeros.
size_t check_positive(std::span<const double> values, const char* name) {
  size_t count = values.size();
  while (count > 0 && values[count - 1] == 0) --count;
  for (const double value : values.first(count)) {
    if (value >= FLT_MIN && value <= FLT_MAX) continue;
    fail(CULL_INVALID_ARGUMENT, name, ": expected positive numbers that float32 holds, got ",
         value);
  }
  return count;
}

void check_scoring(const Options& o) {
  check_number(o.score_threshold, "score_threshold");
  if (o.num_classes < 1 && o.num_classes != CULL_NO_LIMIT) {
    fail(CULL_INVALID_ARGUMENT, "num_classes: expected 1 or more, got ", o.num_classes);
  }
  if (o.background_class < -1) {
    fail(CULL_INVALID_ARGUMENT, "background_class: expected a class or -1, got ",
         o.background_class);
  }
  check_choice(o.layout, CULL_CHANNELS_LAST, "layout", "a CULL_CHANNELS_ constant");
  check_flag(o.has_objectness, "has_objectness");
  check_flag(o.sigmoid, "sigmoid");
  check_flag(o.softmax, "softmax");
  check_flag(o.multi_label, "multi_label");
  check_flag(o.score_inclusive, "score_inclusive");
  check_flag(o.background_is_last, "background_is_last");
  refuse_if(o.sigmoid != 0 && o.softmax != 0, "sigmoid, softmax: expected at most one, got both");
  refuse_if(o.background_is_last != 0 && o.background_class >= 0,
            "background_class, background_is_last: expected at most one, got both");
}

void check_caps(const Options& o) {
  check_cap(o.max_candidates, "max_candidates");
  check_cap(o.max_detections, "max_detections");
  check_not_negative(o.max_per_level, "max_per_level");
  check_not_negative(o.max_per_class, "max_per_class");
  check_flag(o.finite_only, "finite_only");
  check_flag(o.caps_first, "caps_first");
  if (!(o.min_size >= 0 && o.min_size < INFINITY)) {
    fail(CULL_INVALID_ARGUMENT, "min_size: expected a finite number, 0 or more, got ", o.min_size);
  }
  if (o.max_per_level != 0 && o.max_per_class != 0) {
    fail(CULL_UNSUPPORTED, "max_per_level, max_per_class: expected at most one, got both");
  }
  refuse_if(o.caps_first != 0 && o.max_per_level == 0 && o.max_per_class == 0,
            "caps_first: expected max_per_level or max_per_class with it, got neither");
}

void check_suppression(const Options& o) {
  check_iou_threshold(o.iou_threshold);
  check_choice(o.box_format, CULL_BOX_LIDAR, "box_format", "a CULL_BOX_ constant");
  check_geometry(box_format_of(o), o.metric);
  if (boxes::columns_of(box_format_of(o)) > 5) {
    fail(CULL_UNSUPPORTED, "box_format: expected boxes in two dimensions, got 3D or LiDAR ones");
  }
  check_choice(o.suppression, CULL_SUPPRESSION_NONE, "suppression", "a CULL_SUPPRESSION_ constant");
  check_flag(o.class_agnostic, "class_agnostic");
  check_flag(o.iou_inclusive, "iou_inclusive");
  check_flag(o.within_levels, "within_levels");
  check_flag(o.clip_first, "clip_first");
}

void check_grid(const Options& o) {
  const bool has_strides = check_positive(o.strides, "strides") != 0;
  refuse_if(has_grid(o) && !has_strides, "strides: expected one for each level, got none");
  refuse_if(!has_grid(o) && has_strides, "strides: expected none, as this decode has no grid");
  if (o.network_height == 0 && o.network_width == 0) return;
  refuse_if(!has_grid(o), "network_height: expected no shape, as this decode has no grid");
  if (std::min(o.network_height, o.network_width) < 1 ||
      std::max(o.network_height, o.network_width) > INT32_MAX) {
    fail(CULL_INVALID_ARGUMENT,
         "network_height: expected a shape of sides from 1 to 2^31 - 1, got ", o.network_height,
         " x ", o.network_width);
  }
}

void check_decoding(const Options& o) {
  check_grid(o);
  check_flag(o.angle_after_box, "angle_after_box");
  check_flag(o.anchors_last, "anchors_last");
  check_not_negative(o.bins, "bins");
  check_choice(o.angle_coding, CULL_ANGLE_YOLOV8, "angle_coding", "a CULL_ANGLE_ constant");
  const bool rotated = boxes::is_rotated(box_format_of(o));
  const bool deltas = o.decode == CULL_DECODE_DELTAS;
  const size_t weights = check_positive(o.delta_weights, "delta_weights");
  refuse_if(weights != 0 && (weights != 4 || !deltas),
            "delta_weights: expected four, and only with a decode of deltas");
  refuse_if(o.bins > 1 && o.decode != CULL_DECODE_DISTANCES,
            "bins: expected none, as this decode has no distances");
  refuse_if(o.anchors_last != 0 && !deltas && o.decode != CULL_DECODE_ANCHORS,
            "anchors_last: expected 0, as this decode has no anchors");
  refuse_if(deltas && rotated, "box_format: expected upright boxes to decode deltas, got rotated");
  refuse_if(o.angle_coding != CULL_ANGLE_RADIANS && !rotated,
            "angle_coding: expected a rotated box_format with it, got an upright one");
  if (!has_finished_rows(o)) return;
  refuse_if(o.softmax != 0, "softmax: expected none to decode finished rows, which have one score");
  refuse_if(o.multi_label != 0,
            "multi_label: expected none to decode finished rows, which have one class");
  refuse_if(o.has_objectness != 0, "has_objectness: expected none to decode finished rows");
  refuse_if(o.angle_after_box != 0, "angle_after_box: expected none to decode finished rows");
  refuse_if(o.num_classes == CULL_NO_LIMIT && o.background_is_last != 0,
            "background_class: expected num_classes, to find the last class of finished rows");
  refuse_if(o.num_classes == CULL_NO_LIMIT && o.max_per_class != 0,
            "max_per_class: expected num_classes with it, to decode finished rows");
}

void check_keypoints(const Options& o) {
  check_not_negative(o.keypoint_count, "keypoint_count");
  check_choice(o.keypoint_coding, CULL_KEYPOINTS_YOLO26, "keypoint_coding",
               "a CULL_KEYPOINTS_ constant");
  if (o.keypoint_count == 0 ? o.keypoint_size != 0 : o.keypoint_size != 2 && o.keypoint_size != 3) {
    fail(CULL_INVALID_ARGUMENT, "keypoint_size: expected keypoints of 2 or 3 channels, got ",
         o.keypoint_count, " of ", o.keypoint_size);
  }
  refuse_if(
      o.keypoint_coding != CULL_KEYPOINTS_PIXELS && (o.keypoint_count == 0 || !has_grid(o)),
      "keypoint_coding: expected a count of keypoints with it, and a decode that has strides");
}

void check_quantization(const Options& o) {
  const size_t pairs = check_positive(o.quantization_scales, "quantization_scales");
  for (size_t i = 0; i < std::size(o.zero_points); ++i) {
    const int32_t zero = o.zero_points[i];
    refuse_if(i >= pairs && zero != 0, "quantization_scales: expected a scale for each zero point");
    if (zero < INT16_MIN || zero > INT16_MAX) {
      fail(CULL_INVALID_ARGUMENT, "zero_points: expected zero points that int16 holds, got ", zero);
    }
  }
}

}  // namespace

void check_detect_options(const Options& options) {
  check_choice(options.decode, CULL_DECODE_ROTATED_ROWS, "decode", "a CULL_DECODE_ constant");
  check_suppression(options);
  check_scoring(options);
  check_caps(options);
  check_decoding(options);
  check_keypoints(options);
  check_quantization(options);
}

}  // namespace cull
