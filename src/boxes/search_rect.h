// A box's search rectangle is upright, and such that one box can drop another only if their search
// rectangles touch. The engines search among these, and leave every decision to the rule's exact
// test. So a new kind of box or measure needs only a search rectangle and that test.
#pragma once

#include <cmath>

#include "core/portable.h"

namespace cull::boxes {

struct alignas(16) SearchRect {
  float x1, y1, x2, y2;  // edges included

  // For a box that never drops nor is dropped.
  CULL_HOST_DEVICE static SearchRect nowhere() { return {NAN, NAN, NAN, NAN}; }

  // For a box whose arithmetic may underflow or overflow, so that no bound holds.
  CULL_HOST_DEVICE static SearchRect everywhere() {
    return {-INFINITY, -INFINITY, INFINITY, INFINITY};
  }

  [[nodiscard]] CULL_HOST_DEVICE bool touches(SearchRect other) const {
    return x1 <= other.x2 && other.x1 <= x2 && y1 <= other.y2 && other.y1 <= y2;
  }

  // For loops that should be vectorised.
  [[nodiscard]] CULL_HOST_DEVICE bool touches_unbranched(SearchRect other) const {
    return (x1 <= other.x2) & (other.x1 <= x2) & (y1 <= other.y2) & (other.y1 <= y2);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool is_nowhere() const { return x1 != x1; }
  [[nodiscard]] CULL_HOST_DEVICE bool is_everywhere() const { return x2 == INFINITY; }
};

// A search rectangle that is neither nowhere nor everywhere comes from sides in this range.
inline constexpr float kShortestSide = 0x1p-36F;
inline constexpr float kLongestSide = 0x1p36F;

}  // namespace cull::boxes
