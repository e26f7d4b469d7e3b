// ProbIoU: two rotated rectangles compared as Gaussians.
//
// The usual formula takes determinants of covariances, which cancel for thin boxes. Here each term
// is a ratio of lengths in the boxes' own frames, and none is negative.
#pragma once

#include "boxes/rectangles.h"
#include "core/exponential.h"

namespace cull::boxes {

namespace gaussians {

// (a^2 + b^2) / 2ab, less 1.
template <class Real>
CULL_HOST_DEVICE Real mismatch(Real a, Real b) {
  return ((a - b) / a) * ((a - b) / b) / 2;
}

// (1 + a)(1 + b), less 1.
template <class Real>
CULL_HOST_DEVICE Real compounded(Real a, Real b) {
  return (a + b) + a * b;
}

// The square of the step's length, measured in the box's half sides.
template <class Real>
CULL_HOST_DEVICE Real squared_steps(const Rectangle<Real>& box, Real x, Real y) {
  const Real along = (x * box.cosine + y * box.sine) / box.half_width;
  const Real across = (y * box.cosine - x * box.sine) / box.half_height;
  return along * along + across * across;
}

// The Bhattacharyya coefficient of a pair is above this when ProbIoU is above the threshold.
CULL_HOST_DEVICE float least_coefficient(double threshold) {
  return static_cast<float>(threshold * (2 - threshold)) * (1 - 0x1p-10F);
}

// The share of its upright hull that a box's search rectangle has. Along an axis, centres are under
// 2 sqrt(-ln coefficient) deviations of each box apart, and a hull's half side is sqrt 3 or more.
CULL_HOST_DEVICE float share_of_hull(float coefficient) {
  constexpr float kFarthest = 40;  // past which exp is lost beside 1, even in float64
  const float over_logarithm = lesser((1 - coefficient) / sqrtf(coefficient), float{kFarthest});
  return 2 * sqrtf(over_logarithm / 3) * (1 + 0x1p-6F);
}

// Deviations along an axis are in a ratio over half the coefficient's square, and a hull's half
// side is from 1 to sqrt 2 times sqrt 3 of them.
CULL_HOST_DEVICE float least_hull_ratio(float coefficient) {
  return coefficient * coefficient * 0.35F;
}

}  // namespace gaussians

// For boxes that have an area. Gives the same bits either way round.
template <class Real>
CULL_HOST_DEVICE_CALL Real probable_iou(Rectangle<Real> a, Rectangle<Real> b) {
  using gaussians::compounded;
  using gaussians::mismatch;
  const Real sine = a.sine * b.cosine - a.cosine * b.sine;
  const Real cosine = a.cosine * b.cosine + a.sine * b.sine;
  const Real aligned =
      compounded(mismatch(a.half_width, b.half_width), mismatch(a.half_height, b.half_height));
  const Real crossed =
      compounded(mismatch(a.half_width, b.half_height), mismatch(a.half_height, b.half_width));
  // The mean covariance's determinant over the geometric mean of the two, less 1.
  const Real excess = cosine * cosine * aligned + (sine == 0 ? 0 : sine * sine * crossed);
  const Real spread = 1 + excess;

  const Real x = a.x - b.x;
  const Real y = a.y - b.y;
  const Real apart = (a.area() / b.area() * gaussians::squared_steps(a, x, y) +
                      b.area() / a.area() * gaussians::squared_steps(b, x, y)) *
                     Real{0.1875} / spread;
  // 1 - exp(-apart), whose last places the square root below would magnify.
  const Real lost =
      apart < Real{0x1p-12} ? apart * (1 - apart / 2 * (1 - apart / 3)) : 1 - exponential(-apart);
  const Real root = square_root(spread);
  const Real distance = square_root(excess / (spread + root) + lost / root);
  return lost < 1 && distance < 1 ? 1 - distance : 0;
}

}  // namespace cull::boxes
