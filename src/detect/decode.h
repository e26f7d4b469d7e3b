// Stage 2 of detect: a candidate's box, from however the head holds it.
#pragma once

#include "boxes/upright.h"
#include "core/exponential.h"
#include "core/sine.h"
#include "detect/frame.h"
#include "detect/head.h"

namespace cull::detect {

// One step towards the mean bin under a softmax, which is weighted / sum. `top` is the highest
// bin's value. Every device takes the bins in rising order.
template <class Real>
CULL_HOST_DEVICE void add_bin(int32_t bin, Real value, Real top, Real& sum, Real& weighted) {
  const Real power = small_exponential(value - top);
  sum += power;
  weighted += power * static_cast<Real>(bin);
}

// One box of a head.
struct Site {
  int64_t image;
  int32_t level;
  int32_t box;
  Place place;
};

struct Decoding {
  int32_t kind = CULL_DECODE_PLAIN;  // finished rows are plain
  int32_t format = CULL_BOX_XYXY;    // as given
  int32_t bins = 1;
  int32_t angle_coding = CULL_ANGLE_RADIANS;
  int64_t angle_channel = 0;
  Dtype dtype = Dtype::kFloat32;  // that boxes are computed in
  bool angle_in_extras = false;   // or else with the boxes
  bool box_for_each_class = false;
  View anchors;  // by level and anchor, or for deltas by image and box
  double weights[4] = {1, 1, 1, 1};

  [[nodiscard]] CULL_HOST_DEVICE bool rotated() const { return format == CULL_BOX_CXCYWHR; }
  [[nodiscard]] CULL_HOST_DEVICE int columns() const { return rotated() ? 5 : 4; }
  [[nodiscard]] int32_t decoded_format() const { return rotated() ? format : CULL_BOX_XYXY; }

  // Without bins, the four numbers that `decode` takes.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Row<Real> numbers(const Level& level, const Site& site,
                                                   int32_t label) const {
    const char* const first = level.boxes.at(site.image, site.place) + label * level.box_class_step;
    Row<Real> row{};
    // The usual type has no branch between its loads.
    if (level.boxes.dtype == Dtype::kFloat32) {
      for (int i = 0; i < 4; ++i) {
        row.at[i] = *reinterpret_cast<const float*>(first + i * level.boxes.channel_step);
      }
      return row;
    }
    for (int i = 0; i < 4; ++i) row.at[i] = level.boxes.read<Real>(first, i);
    return row;
  }

  // Takes a box's four numbers, with any bins already averaged.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Row<Real> decode(const Level& level, const Site& site,
                                                  int32_t label, Row<Real> row) const {
    if (rotated()) row.at[4] = angle<Real>(level, site, label);
    if (kind == CULL_DECODE_PLAIN) return in_order(format, row);
    const auto stride = static_cast<Real>(level.cells.stride);
    const Real cell[] = {static_cast<Real>(site.place.column), static_cast<Real>(site.place.row)};
    if (kind == CULL_DECODE_DISTANCES) return from_distances(cell, stride, row);
    for (int axis = 0; axis < 2; ++axis) {
      Real& centre = row.at[axis];
      Real& size = row.at[2 + axis];
      if (kind == CULL_DECODE_GRID) {
        centre = (cell[axis] + centre) * stride;
        size = exponential(size) * stride;
      } else if (kind == CULL_DECODE_ANCHORS) {
        const Real root = 2 * sigmoid(size);
        centre = (2 * sigmoid(centre) + (cell[axis] - Real{0.5})) * stride;
        size = root * root * anchor<Real>(site.level, site.place.anchor, axis);
      } else {
        apply_deltas(site, axis, centre, size);
      }
    }
    return in_order(rotated() ? format : CULL_BOX_CXCYWH, row);
  }

  template <class Real>
  static CULL_HOST_DEVICE Row<Real> in_order(int32_t format, const Row<Real>& row) {
    if (format == CULL_BOX_CXCYWHR) return row;
    const auto box =
        boxes::Upright<Real>::from_numbers(format, row.at[0], row.at[1], row.at[2], row.at[3]);
    return {{box.x1, box.y1, box.x2, box.y2, 0}};
  }

 private:
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real anchor(int64_t outer, int64_t inner, int number) const {
    if (anchors.dtype == Dtype::kFloat32) return anchors.at<float>(outer, inner, number);
    return static_cast<Real>(anchors.real<double>(outer, inner, number));
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real angle(const Level& level, const Site& site,
                                            int32_t label) const {
    const Part& part = angle_in_extras ? level.extras : level.boxes;
    const char* const first =
        part.at(site.image, site.place) + (angle_in_extras ? 0 : label * level.box_class_step);
    const Real given = part.read<Real>(first, angle_channel);
    if (angle_coding == CULL_ANGLE_RADIANS) return given;
    return (sigmoid(given) - Real{0.25}) * static_cast<Real>(3.141592653589793);
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Row<Real> from_distances(const Real (&cell)[2], Real stride,
                                                          const Row<Real>& row) const {
    const auto [left, top, right, bottom, turn] = row.at;
    const Real x = cell[0] + Real{0.5};
    const Real y = cell[1] + Real{0.5};
    if (!rotated()) {
      return in_order<Real>(CULL_BOX_XYXY, {{(x - left) * stride, (y - top) * stride,
                                             (x + right) * stride, (y + bottom) * stride, 0}});
    }
    const Direction direction = direction_of(turn);
    const auto cosine = static_cast<Real>(direction.cosine);
    const auto sine = static_cast<Real>(direction.sine);
    const Real along = (right - left) / 2;
    const Real across = (bottom - top) / 2;
    return {{(along * cosine - across * sine + x) * stride,
             (along * sine + across * cosine + y) * stride, (left + right) * stride,
             (top + bottom) * stride, turn}};
  }

  template <class Real>
  CULL_HOST_DEVICE void apply_deltas(const Site& site, int axis, Real& centre, Real& size) const {
    constexpr auto kMostGrowth = static_cast<Real>(4.135166556742356);  // ln(1000 / 16)
    const Real low = anchor<Real>(site.image, site.box, axis);
    const Real side = anchor<Real>(site.image, site.box, 2 + axis) - low;
    const Real growth = size / static_cast<Real>(weights[2 + axis]);
    centre = centre / static_cast<Real>(weights[axis]) * side + (low + side / 2);
    size = exponential(growth > kMostGrowth ? kMostGrowth : growth) * side;
  }
};

}  // namespace cull::detect
