// From the network's coordinates to an image's, and the boxes that are then too small.
#pragma once

#include "core/view.h"

namespace cull::detect {

// A decoded box: ordered corners, or if rotated the centre, the size and the angle.
template <class Real>
struct Row {
  Real at[5];

  static CULL_HOST_DEVICE Row load(const Real* numbers, bool rotated) {
    return {{numbers[0], numbers[1], numbers[2], numbers[3], rotated ? numbers[4] : 0}};
  }

  CULL_HOST_DEVICE void store(Real* numbers, bool rotated) const {
    for (int i = 0; i < 4; ++i) numbers[i] = at[i];
    if (rotated) numbers[4] = at[4];
  }
};

struct Frame {
  View scale, offset, clip;
  double min_size = 0;
  bool sifts = false;  // boxes that do not fit are removed

  // One axis of an image's frame.
  template <class Real>
  struct Axis {
    Real offset, scale, most;
  };

  // A frame may be given in integers, whatever the boxes are computed in.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Axis<Real> axis_of(int64_t image, int axis) const {
    const auto read = [&](const View& view) {
      return view ? static_cast<Real>(view.real<double>(image, axis)) : Real{0};
    };
    return {read(offset), read(scale), read(clip)};
  }

  // A side's length does not move. Rotated boxes have no clip.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real to_image(const Axis<Real>& axis, Real value,
                                               bool moves = true) const {
    if (offset && moves) value -= axis.offset;
    if (scale) value /= axis.scale;
    if (!clip) return value;
    return value < 0 ? 0 : value > axis.most ? axis.most : value;
  }

  template <class Real>
  struct Axes {
    Axis<Real> at[2];
  };

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Axes<Real> axes_of(int64_t image) const {
    Axes<Real> axes;
    with_float32_apart(offset.holds<float>() && scale.holds<float>() && clip.holds<float>(),
                       [&] { axes = {{axis_of<Real>(image, 0), axis_of<Real>(image, 1)}}; });
    return axes;
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Row<Real> to_image(const Axes<Real>& axes, bool rotated,
                                                    Row<Real> row) const {
    for (int axis = 0; axis < 2; ++axis) {
      row.at[axis] = to_image(axes.at[axis], row.at[axis]);
      row.at[2 + axis] = to_image(axes.at[axis], row.at[2 + axis], !rotated);
    }
    return row;
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Row<Real> to_image(int64_t image, bool rotated,
                                                    const Row<Real>& row) const {
    return offset || scale || clip ? to_image(axes_of<Real>(image), rotated, row) : row;
  }

  // Takes a box before and after to_image, since a clip makes any box finite.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE bool fits(bool rotated, const Row<Real>& before,
                                           const Row<Real>& after) const {
    bool good = true;
    for (int i = 0; i < 5; ++i) {
      good &= magnitude(before.at[i]) < INFINITY && magnitude(after.at[i]) < INFINITY;
    }
    for (int axis = 0; axis < 2; ++axis) {
      const Real side = after.at[2 + axis] - (rotated ? 0 : after.at[axis]);
      good &= magnitude(side) >= static_cast<Real>(min_size);
    }
    return good;
  }
};

}  // namespace cull::detect
