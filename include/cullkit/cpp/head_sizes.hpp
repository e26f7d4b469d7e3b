// The sizes of detect's outputs that its output_shape does not give.
#pragma once

#include "operators.hpp"

namespace cullkit {

struct HeadSizes {
  int64_t images = 0;       // B
  int64_t box_columns = 0;  // K: 4, or 5 for rotated boxes
  int64_t extras = 0;       // E, among which keypoints count
};

// Reads no data, and ignores the outputs, scale, offset and clip.
inline HeadSizes head_sizes(const Detect& detect, const DetectTensors& tensors) {
  const auto raw = detail::to_c(tensors);
  HeadSizes sizes;
  check(
      cull_detect_head_sizes(detect.get(), &raw, &sizes.images, &sizes.box_columns, &sizes.extras));
  return sizes;
}

}  // namespace cullkit
