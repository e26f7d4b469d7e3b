// Upright boxes in two or three dimensions, under any measure. A flat box is given a depth of 1,
// which changes no result.
#pragma once

#include "boxes/upright.h"

namespace cull::boxes {

template <class Number>
class Cuboid {
 public:
  using Real = Number;
  using Face = typename Upright<Real>::Box;

  struct Box {
    Face face;
    Real z1, z2;  // in order, unless NaN
  };

  CULL_HOST_DEVICE explicit Cuboid(const Geometry& geometry)
      : faces_(geometry), metric_(geometry.metric), solid_(geometry.format == CULL_BOX_XYZXYZ) {}

  [[nodiscard]] CULL_HOST_DEVICE Box load(const BoxTensor& boxes, int64_t image,
                                          int64_t index) const {
    if (!solid_) return {faces_.load(boxes, image, index), 0, 1};
    Real at[6];
    for (int i = 0; i < 6; ++i) at[i] = boxes.numbers.real<Real>(image, index, i);
    const bool reversed = at[5] < at[2];
    return {Upright<Real>::ordered(at[0], at[1], at[3], at[4]), reversed ? at[5] : at[2],
            reversed ? at[2] : at[5]};
  }

  [[nodiscard]] CULL_HOST_DEVICE bool drops(const Box& kept, const Box& other) const {
    const Real inter = intersection(kept, other);
    return inter > 0 && volume(kept) + volume(other) < INFINITY &&
           measure(kept, other, inter) > faces_.threshold();
  }

  [[nodiscard]] CULL_HOST_DEVICE Real overlap(const Box& a, const Box& b) const {
    return volume(a) + volume(b) < INFINITY ? measure(a, b, intersection(a, b)) : 0;
  }

  // Depth plays no part in the search.
  [[nodiscard]] CULL_HOST_DEVICE SearchRect search_rect(const Box& box) const {
    const Real depth = box.z2 - box.z1;
    if (depth >= kShortestSide && depth <= kLongestSide) return faces_.search_rect(box.face);
    return volume(box) > 0 && volume(box) < INFINITY ? SearchRect::everywhere()
                                                     : SearchRect::nowhere();
  }

  CULL_HOST_DEVICE static Origin<Real> place_of(const Box& box) {
    return Upright<Real>::place_of(box.face);
  }
  CULL_HOST_DEVICE void search_from(Origin<Real> origin) { faces_.search_from(origin); }

  [[nodiscard]] CULL_HOST_DEVICE float least_size_ratio() const {
    return faces_.least_size_ratio();
  }

 private:
  CULL_HOST_DEVICE static Real volume(const Box& box) {
    return Upright<Real>::area(box.face) * (box.z2 - box.z1);
  }

  CULL_HOST_DEVICE static Real intersection(const Box& a, const Box& b) {
    const Real width = lesser(a.face.x2, b.face.x2) - greater(a.face.x1, b.face.x1);
    const Real height = lesser(a.face.y2, b.face.y2) - greater(a.face.y1, b.face.y1);
    const Real depth = lesser(a.z2, b.z2) - greater(a.z1, b.z1);
    return width > 0 && height > 0 && depth > 0 ? width * height * depth : 0;
  }

  // For boxes whose volumes have a finite sum.
  [[nodiscard]] CULL_HOST_DEVICE Real measure(const Box& a, const Box& b, Real inter) const {
    const Real whole =
        metric_ == CULL_METRIC_IOS ? lesser(volume(a), volume(b)) : (volume(a) + volume(b)) - inter;
    const Real share = inter > 0 ? inter / whole : 0;
    if (metric_ != CULL_METRIC_DIOU) return share;

    Real distance = 0;
    Real diagonal = 0;
    const auto add_axis = [&](Real a1, Real a2, Real b1, Real b2) {
      const Real apart = (a1 + a2) / 2 - (b1 + b2) / 2;
      const Real span = greater(a2, b2) - lesser(a1, b1);
      distance += apart * apart;
      diagonal += span * span;
    };
    add_axis(a.face.x1, a.face.x2, b.face.x1, b.face.x2);
    add_axis(a.face.y1, a.face.y2, b.face.y1, b.face.y2);
    if (solid_) add_axis(a.z1, a.z2, b.z1, b.z2);
    const Real penalty = distance / diagonal;
    return penalty > 0 ? share - penalty : share;
  }

  Upright<Real> faces_;
  int32_t metric_;
  bool solid_;
};

}  // namespace cull::boxes
