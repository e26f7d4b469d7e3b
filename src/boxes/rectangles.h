// The area that two rotated rectangles share.
//
// Clamping every point of one's outline into the other gives a closed curve around just that area.
// So the area is a sum over four edges, which varies smoothly with the input. There is no list of
// vertices to clip or sort, and coincident edges are no special case.
#pragma once

#include "core/portable.h"

namespace cull::boxes {

template <class Real>
struct alignas(2 * sizeof(Real)) Rectangle {
  Real x, y, half_width, half_height, cosine, sine;

  [[nodiscard]] CULL_HOST_DEVICE Real area() const { return 4 * (half_width * half_height); }
};

namespace rectangles {

template <class Real>
struct Point {
  Real x, y;
};

// Unlike `lesser` and `greater`, the clamp treats a NaN alike on both devices.
template <class Real>
CULL_HOST_DEVICE Real within(Real value, Real bound) {
  return value < -bound ? -bound : value > bound ? bound : value;
}

// The integral of x dy along an edge, with both clamped to `half` on either side of 0.
template <class Real>
CULL_HOST_DEVICE Real edge_integral(Point<Real> from, Point<Real> to, Point<Real> half) {
  const Real first_y = within(from.y, half.y);
  const Real last_y = within(to.y, half.y);
  if (first_y == last_y) return 0;
  const Real first_x = from.x + (first_y - from.y) / (to.y - from.y) * (to.x - from.x);
  const Real last_x = to.x + (last_y - to.y) / (to.y - from.y) * (to.x - from.x);
  const Real first = within(first_x, half.x);
  const Real last = within(last_x, half.x);
  if (first == last) return (last_y - first_y) * first;
  // Before the clamp's range, across it, and after it.
  const Real sum =
      (first - first_x) * first + (last - first) * (first + last) / 2 + (last_x - last) * last;
  return (last_y - first_y) * (sum / (last_x - first_x));
}

}  // namespace rectangles

// Works in the frame of `small`, where only differences of position matter. Exactly 0 for
// rectangles that a line separates. May be NaN if a side is near overflow.
template <class Real>
CULL_HOST_DEVICE_CALL Real shared_area(Rectangle<Real> small, Rectangle<Real> large) {
  using Point = rectangles::Point<Real>;
  const Point apart{large.x - small.x, large.y - small.y};
  const Point centre{apart.x * small.cosine + apart.y * small.sine,
                     apart.y * small.cosine - apart.x * small.sine};
  const Real sine = large.sine * small.cosine - large.cosine * small.sine;
  const Real cosine = sine == 0 ? 1 : large.cosine * small.cosine + large.sine * small.sine;
  const Point half{small.half_width, small.half_height};
  const Point along{large.half_width * cosine, large.half_width * sine};
  const Point across{-large.half_height * sine, large.half_height * cosine};

  const Real level = magnitude(cosine);
  const Real tilt = magnitude(sine);
  const bool meet = magnitude(centre.x) < half.x + (magnitude(along.x) + magnitude(across.x)) &&
                    magnitude(centre.y) < half.y + (magnitude(along.y) + magnitude(across.y)) &&
                    magnitude(centre.x * cosine + centre.y * sine) <
                        large.half_width + (half.x * level + half.y * tilt) &&
                    magnitude(centre.y * cosine - centre.x * sine) <
                        large.half_height + (half.x * tilt + half.y * level);
  if (!meet) return 0;

  const Point rising{along.x + across.x, along.y + across.y};
  const Point falling{along.x - across.x, along.y - across.y};
  const Point corners[] = {{centre.x - rising.x, centre.y - rising.y},
                           {centre.x + falling.x, centre.y + falling.y},
                           {centre.x + rising.x, centre.y + rising.y},
                           {centre.x - falling.x, centre.y - falling.y}};
  Real area = 0;
  for (int i = 0; i < 4; ++i) {
    area += rectangles::edge_integral(corners[i], corners[(i + 1) % 4], half);
  }
  return area > small.area() ? small.area() : area;
}

}  // namespace cull::boxes
