// The options that say what a box is and when one drops another. A BoxRule is made from them.
#pragma once

#include <cullkit/cullkit.h>

#include "core/portable.h"

namespace cull::boxes {

struct Geometry {
  int32_t format = CULL_BOX_XYXY;
  int32_t metric = CULL_METRIC_IOU;
  double threshold = 0;
  bool inclusive = false;
};

CULL_HOST_DEVICE bool is_rotated(int32_t format) {
  return format == CULL_BOX_CXCYWHR || format == CULL_BOX_LIDAR;
}

CULL_HOST_DEVICE int columns_of(int32_t format) {
  switch (format) {
    case CULL_BOX_CXCYWHR: return 5;
    case CULL_BOX_XYZXYZ: return 6;
    case CULL_BOX_LIDAR: return 7;
    default: return 4;
  }
}

// A threshold, and what an overlap above it says of two upright boxes.
template <class Real>
struct Threshold {
  Real strict;
  Real inset = 0;  // the share of a side that a search rectangle leaves out at each end
  float least_size_ratio = 0;

  CULL_HOST_DEVICE explicit Threshold(const Geometry& geometry)
      : strict(static_cast<Real>(geometry.threshold)) {
    // IoU > t needs the same of each axis alone. So the overlap along an axis exceeds t / (1 + t)
    // of the two sides' sum, and neither side is under t times the other. kMargin covers rounding.
    // For a t below kMargin an intersection that matters could be subnormal, and no bound is
    // claimed. DIoU is at most IoU. By IoS, a box may drop a tiny one anywhere inside it.
    constexpr Real kMargin = 0x1p-10;
    if (strict >= kMargin && geometry.metric != CULL_METRIC_IOS) {
      inset = strict / (1 + strict) * (1 - kMargin);
      least_size_ratio = static_cast<float>(strict);
    }
    if (geometry.inclusive) strict = next_after(strict, Real{-1});
  }
};

}  // namespace cull::boxes
