// A box's core: an upright rectangle such that one box can drop another only if their cores touch.
// The engines search among cores, and leave every decision to the shape's exact test. So a new
// shape or overlap measure needs only a core and that test.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace cull::nms {

struct alignas(16) Core {
  float x1, y1, x2, y2;  // edges included

  // For a box that never drops nor is dropped.
  CULL_SHARED static Core nowhere() { return {NAN, NAN, NAN, NAN}; }

  // For a box whose arithmetic may underflow or overflow, so that no bound holds.
  CULL_SHARED static Core everywhere() { return {-INFINITY, -INFINITY, INFINITY, INFINITY}; }

  [[nodiscard]] CULL_SHARED bool touches(Core other) const {
    return x1 <= other.x2 && other.x1 <= x2 && y1 <= other.y2 && other.y1 <= y2;
  }

  // For loops that should be vectorised.
  [[nodiscard]] CULL_SHARED bool touches_unbranched(Core other) const {
    return (x1 <= other.x2) & (other.x1 <= x2) & (y1 <= other.y2) & (other.y1 <= y2);
  }

  [[nodiscard]] CULL_SHARED bool is_nowhere() const { return x1 != x1; }
  [[nodiscard]] CULL_SHARED bool is_everywhere() const { return x2 == INFINITY; }
};

// Any other core comes from a box with sides in this range.
inline constexpr float kShortestSide = 0x1p-36F;
inline constexpr float kLongestSide = 0x1p36F;

}  // namespace cull::nms
