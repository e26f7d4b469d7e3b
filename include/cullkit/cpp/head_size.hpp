// The sizes of detect's outputs that cull_detect_output_shape does not give. A run checks them.
#pragma once

#include "operators.hpp"

namespace cullkit::detail {

inline bool is_rotated(const DetectOptions& options) {
  return options.decode == Decode::kRotatedRows ||
         (options.decode != Decode::kRows && options.box_format == BoxFormat::kCxcywhr);
}

// How many numbers these levels hold for each box, whatever their layout and anchors. There must be
// a box.
inline int64_t channels_of(const std::vector<View>& levels, const Context& context,
                           const DetectTensors& tensors, DetectOptions options) {
  options.max_candidates = options.max_detections = kNoLimit;
  options.multi_label = false;
  const size_t boxes = Detect(context, options).output_shape(tensors).elements();
  size_t numbers = 0;
  for (const View& level : levels) numbers += level ? level.shape().elements() : 0;
  return static_cast<int64_t>(numbers / std::max<size_t>(boxes, 1));
}

// E, or 0 if the extras are keypoints.
inline int64_t count_extras(const Context& context, const DetectTensors& tensors,
                            const DetectOptions& options) {
  const auto is_given = [](const std::vector<View>& list) { return !list.empty() && list[0]; };
  const bool has_boxes = tensors.boxes || is_given(tensors.box_levels);
  const int64_t angles = is_rotated(options) ? 1 : 0;
  if (options.keypoint_count != 0) return 0;
  if (is_given(tensors.extras)) {
    return channels_of(tensors.extras, context, tensors, options) -
           (options.angle_after_box ? 0 : angles);
  }
  const bool rows = options.decode == Decode::kRows || options.decode == Decode::kRotatedRows;
  if (has_boxes || (!rows && options.num_classes == kNoLimit)) return 0;
  const int64_t others = (4 * int64_t{std::max(options.bins, 1)}) + angles +
                         (options.has_objectness ? 1 : 0) + (rows ? 2 : options.num_classes);
  const std::vector<View> head = tensors.head ? std::vector<View>{tensors.head} : tensors.levels;
  return channels_of(head, context, tensors, options) - others;
}

}  // namespace cullkit::detail
