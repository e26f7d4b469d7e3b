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

// Where search rectangles are measured from. Far from the origin, float32 cannot tell small float64
// boxes apart, so an engine may choose a point among them.
template <class Real>
struct Origin {
  Real x = 0, y = 0;

  // Rounding is monotonic, so rectangles that touch in exact arithmetic still do. Sides that the
  // edges' own rounding could distort are widened.
  [[nodiscard]] CULL_HOST_DEVICE SearchRect rect(Real x1, Real y1, Real x2, Real y2) const {
    if constexpr (sizeof(Real) == 8) {
      x1 -= x, x2 = greater(x2 - x, x1 + magnitude(x) * 0x1p-42);
      y1 -= y, y2 = greater(y2 - y, y1 + magnitude(y) * 0x1p-42);
    }
    return {static_cast<float>(x1), static_cast<float>(y1), static_cast<float>(x2),
            static_cast<float>(y2)};
  }
};

// A search rectangle that is neither nowhere nor everywhere comes from sides in this range.
inline constexpr float kShortestSide = 0x1p-36F;
inline constexpr float kLongestSide = 0x1p36F;

}  // namespace cull::boxes
