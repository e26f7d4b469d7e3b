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
      : threshold_(Threshold<Real>(geometry).strict),
        hull_(geometry),
        width_column_(geometry.format == CULL_BOX_LIDAR ? 3 : 2),
        metric_(geometry.metric),
        searched_(hull_) {}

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
    const bool may_overlap = a.half_width > 0 && b.half_width > 0 &&
                             (!is_bounded(a) || !is_bounded(b) ||
                              (may_meet(a.x, hull_.reach_x(a), b.x, hull_.reach_x(b)) &&
                               may_meet(a.y, hull_.reach_y(a), b.y, hull_.reach_y(b))));
    // The branches are side by side, as a kernel has no convergence barriers left to nest them.
    const bool is_probable = metric_ == CULL_METRIC_PROBIOU;
    Real probable = 0, inter = 0;
    if (may_overlap & is_probable) probable = probable_iou(a, b);
    if (may_overlap & !is_probable) {
      const bool in_order = comes_first(a, b);
      inter = shared_area(in_order ? a : b, in_order ? b : a);
    }
    const Real either = (a.area() + b.area()) - inter;
    if (!(inter > 0 && either < INFINITY)) return probable;
    return inter / (metric_ == CULL_METRIC_IOS ? lesser(a.area(), b.area()) : either);
  }

  [[nodiscard]] CULL_HOST_DEVICE SearchRect search_rect(const Box& box) const {
    if (!is_bounded(box))
      return box.half_width > 0 ? SearchRect::everywhere() : SearchRect::nowhere();
#ifdef __CUDA_ARCH__  // only a GPU turns its search, and GCC would fuse the turn's products
    if (is_turned_) return turned_rect(box);
#endif
    return origin_.rect(box.x - hull_.reach_x(box), box.y - hull_.reach_y(box),
                        box.x + hull_.reach_x(box), box.y + hull_.reach_y(box));
  }

  CULL_HOST_DEVICE static Origin<Real> place_of(const Box& box) { return {box.x, box.y}; }
  CULL_HOST_DEVICE void search_from(Origin<Real> origin) { origin_ = origin; }

  // Turns the search's axes, so that long boxes in about this direction have tight hulls. The exact
  // test knows nothing of those hulls, so they are for a lower threshold, which covers its
  // rounding.
  CULL_HOST_DEVICE void search_along(Real cosine, Real sine) {
    searched_ = Hull({.metric = metric_, .threshold = threshold_ < 0.0625 ? 0 : 0.75 * threshold_});
    cosine_ = cosine, sine_ = sine, is_turned_ = true;
  }

  [[nodiscard]] CULL_HOST_DEVICE float least_size_ratio() const {
    return searched_.least_size_ratio;
  }

 private:
  // What an overlap above a threshold says of two boxes' upright hulls.
  struct Hull {
    Real share;  // that a search rectangle has
    float least_size_ratio;

    CULL_HOST_DEVICE explicit Hull(const Geometry& geometry) {
      const Threshold<Real> threshold(geometry);
      share = 1 - 2 * threshold.inset + Real{0x1p-12};
      // A strip across the hull holds at most twice its share of the area.
      least_size_ratio = threshold.least_size_ratio * 0.49F;
      if (geometry.metric == CULL_METRIC_PROBIOU) {
        const float coefficient = gaussians::least_coefficient(geometry.threshold);
        share = gaussians::share_of_hull(coefficient);
        least_size_ratio = gaussians::least_hull_ratio(coefficient);
      }
    }

    // Half of the search rectangle's sides.
    [[nodiscard]] CULL_HOST_DEVICE Real reach_x(const Box& box) const {
      return share *
             (magnitude(box.cosine) * box.half_width + magnitude(box.sine) * box.half_height);
    }
    [[nodiscard]] CULL_HOST_DEVICE Real reach_y(const Box& box) const {
      return share *
             (magnitude(box.sine) * box.half_width + magnitude(box.cosine) * box.half_height);
    }
  };

  CULL_HOST_DEVICE static bool is_bounded(const Box& box) {
    return lesser(box.half_width, box.half_height) >= kShortestSide &&
           box.half_width + box.half_height <= kLongestSide / 2 &&
           magnitude(box.x) + magnitude(box.y) <= kLongestSide * kLongestSide;
  }

  // Along one axis, two search rectangles touch and have like sizes.
  [[nodiscard]] CULL_HOST_DEVICE bool may_meet(Real a, Real a_reach, Real b, Real b_reach) const {
    return a - a_reach <= b + b_reach && b - b_reach <= a + a_reach &&
           lesser(a_reach, b_reach) >= hull_.least_size_ratio * greater(a_reach, b_reach);
  }

  [[nodiscard]] CULL_HOST_DEVICE SearchRect turned_rect(const Box& box) const {
    constexpr Real kLastPlace = sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52;
    const Real length = box.half_width + box.half_height;
    // The rounding of a thinner box's overlap could pass the margin.
    if (lesser(box.half_width, box.half_height) < length * (0x1p12F * kLastPlace)) {
      return SearchRect::everywhere();
    }
    const Real x = box.x - origin_.x;
    const Real y = box.y - origin_.y;
    const Box turned{x * cosine_ + y * sine_,
                     y * cosine_ - x * sine_,
                     box.half_width,
                     box.half_height,
                     box.cosine * cosine_ + box.sine * sine_,
                     box.sine * cosine_ - box.cosine * sine_};
    const Real rounding = (magnitude(x) + magnitude(y) + 4 * length) * (4 * kLastPlace);
    const Real reach_x = searched_.reach_x(turned) + rounding;
    const Real reach_y = searched_.reach_y(turned) + rounding;
    return Origin<Real>{}.rect(turned.x - reach_x, turned.y - reach_y, turned.x + reach_x,
                               turned.y + reach_y);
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
  Hull hull_;
  int32_t width_column_;
  int32_t metric_;

  // The search's frame.
  Origin<Real> origin_;
  Hull searched_;
  Real cosine_ = 1, sine_ = 0;
  bool is_turned_ = false;
};

}  // namespace cull::boxes
