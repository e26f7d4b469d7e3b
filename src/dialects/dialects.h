// Where ONNX and TVM read the same options of NMS differently.
#pragma once

#include <limits>

#include "nms/segments.h"

namespace cull::dialects {

// To TVM, an overlap equal to the threshold drops, any positive threshold is valid, and a cap of 0
// is none. The engine's defaults are ONNX's rules.
inline void follow_tvm(nms::Segments& segments) {
  segments.problem.options.iou_inclusive = 1;
  segments.ranges = {.least_iou = std::numeric_limits<double>::denorm_min(),
                     .most_iou = std::numeric_limits<double>::infinity(),
                     .least_cap = 1};
}

}  // namespace cull::dialects
