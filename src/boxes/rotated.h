// Rotated boxes, and LiDAR rows seen from above, under IoU, IoS or ProbIoU.
//
// No more of a rectangle lies beyond a line than would of its upright hull, so the hull can be
// inset as an upright box is. The bound holds for true areas. To hold for rounded ones too, what
// the search assumes is made a part of the test.
#pragma once

#include "boxes/box_rule.h"
#include "boxes/gaussians.h"
#include "boxes/rectangles.h"
#include "core/sine.h"

namespace cull::boxes {

template <class Number>
class Rotated {
 public:
  using Real = Number;
  using Box = Rectangle<Real>;

  CULL_HOST_DEVICE explicit Rotated(const Geometry& geometry)
      : width_column_(geometry.format == CULL_BOX_LIDAR ? 3 : 2), metric_(geometry.metric) {
    const Threshold<Real> threshold(geometry);
    threshold_ = threshold.strict;
    rect_share_ = 1 - 2 * threshold.inset + Real{0x1p-12};
    // A strip across the hull holds at most twice its share of the area.
    least_size_ratio_ = threshold.least_size_ratio * 0.49F;
    if (metric_ == CULL_METRIC_PROBIOU) {
      const float coefficient = gaussians::least_coefficient(geometry.threshold);
      rect_share_ = gaussians::share_of_hull(coefficient);
      least_size_ratio_ = gaussians::least_hull_ratio(coefficient);
    }
  }

  // A box that can overlap nothing gets no width.
  [[nodiscard]] CULL_HOST_CALL_DEVICE_INLINE Box load(const BoxTensor& boxes, int64_t image,
                                                      int64_t index) const {
    const auto at = [&](int64_t column) { return boxes.numbers.real<Real>(image, index, column); };
    const Direction direction = direction_of(boxes.angles.real<Real>(image, index));
    const Box box{at(0),
                  at(1),
                  magnitude(at(width_column_)) / 2,
                  magnitude(at(width_column_ + 1)) / 2,
                  static_cast<Real>(direction.cosine),
                  static_cast<Real>(direction.sine)};
    const bool finite = magnitude(box.x) < INFINITY && magnitude(box.y) < INFINITY &&
                        magnitude(box.sine) < INFINITY && box.area() < INFINITY;
    return finite && box.area() > 0 ? box : Box{};
  }

  [[nodiscard]] CULL_HOST_DEVICE bool drops(const Box& kept, const Box& other) const {
    const Real share = overlap(kept, other);
    return share > 0 && share > threshold_;
  }

  [[nodiscard]] CULL_HOST_CALL_DEVICE_INLINE Real overlap(const Box& a, const Box& b) const {
    if (!search_rect(a).touches(search_rect(b))) return 0;
    if (is_bounded(a) && is_bounded(b) &&
        !(alike(reach_x(a), reach_x(b)) && alike(reach_y(a), reach_y(b)))) {
      return 0;
    }
    if (metric_ == CULL_METRIC_PROBIOU) return probable_iou(a, b);
    const bool in_order = comes_first(a, b);
    const Real inter = shared_area(in_order ? a : b, in_order ? b : a);
    const Real either = (a.area() + b.area()) - inter;
    if (!(inter > 0 && either < INFINITY)) return 0;
    return inter / (metric_ == CULL_METRIC_IOS ? lesser(a.area(), b.area()) : either);
  }

  [[nodiscard]] CULL_HOST_DEVICE SearchRect search_rect(const Box& box) const {
    if (!is_bounded(box))
      return box.half_width > 0 ? SearchRect::everywhere() : SearchRect::nowhere();
    return {static_cast<float>(box.x - reach_x(box)), static_cast<float>(box.y - reach_y(box)),
            static_cast<float>(box.x + reach_x(box)), static_cast<float>(box.y + reach_y(box))};
  }

  [[nodiscard]] CULL_HOST_DEVICE float least_size_ratio() const { return least_size_ratio_; }

 private:
  CULL_HOST_DEVICE static bool is_bounded(const Box& box) {
    return lesser(box.half_width, box.half_height) >= kShortestSide &&
           box.half_width + box.half_height <= kLongestSide / 2 &&
           magnitude(box.x) + magnitude(box.y) <= kLongestSide * kLongestSide;
  }

  // Half of the search rectangle's sides.
  [[nodiscard]] CULL_HOST_DEVICE Real reach_x(const Box& box) const {
    return rect_share_ *
           (magnitude(box.cosine) * box.half_width + magnitude(box.sine) * box.half_height);
  }
  [[nodiscard]] CULL_HOST_DEVICE Real reach_y(const Box& box) const {
    return rect_share_ *
           (magnitude(box.sine) * box.half_width + magnitude(box.cosine) * box.half_height);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool alike(Real a, Real b) const {
    return lesser(a, b) >= least_size_ratio_ * greater(a, b);
  }

  // The smaller box, and otherwise any fixed choice, so that a pair rounds alike either way round.
  CULL_HOST_DEVICE static bool comes_first(const Box& a, const Box& b) {
    if (a.area() != b.area()) return a.area() < b.area();
    if (a.x != b.x) return a.x < b.x;
    if (a.y != b.y) return a.y < b.y;
    if (a.half_width != b.half_width) return a.half_width < b.half_width;
    if (a.half_height != b.half_height) return a.half_height < b.half_height;
    return a.sine != b.sine ? a.sine < b.sine : a.cosine < b.cosine;
  }

  Real threshold_;
  Real rect_share_;
  float least_size_ratio_;
  int32_t width_column_;
  int32_t metric_;
};

}  // namespace cull::boxes
