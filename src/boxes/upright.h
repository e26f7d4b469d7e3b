// Upright boxes under IoU. As the common case, this rule only decides, mostly without dividing.
#pragma once

#include <cmath>

#include "boxes/box_rule.h"

namespace cull::boxes {

template <class Number>
class Upright {
 public:
  using Real = Number;

  struct alignas(16) Box {
    Real x1, y1, x2, y2;  // in order, unless NaN
  };

  CULL_HOST_DEVICE explicit Upright(const Geometry& geometry)
      : threshold_(geometry),
        above_threshold_(next_after(threshold_.strict, Real{2})),
        format_(geometry.format) {}

  [[nodiscard]] CULL_HOST_DEVICE Box load(const BoxTensor& boxes, int64_t image,
                                          int64_t index) const {
    return load(format_, boxes.numbers, image, index);
  }

  CULL_HOST_DEVICE static Box load(int32_t format, const View& boxes, int64_t image,
                                   int64_t index) {
    Real a, b, c, d;
    if (boxes.holds<Real>() && boxes.stride[2] == sizeof(Real)) {
      const Real* const row = &boxes.at<Real>(image, index);
      // One wide load, as a GPU gathers boxes in score order.
      const bool aligned = reinterpret_cast<uintptr_t>(row) % alignof(Box) == 0;
      const Box given =
          aligned ? *reinterpret_cast<const Box*>(row) : Box{row[0], row[1], row[2], row[3]};
      a = given.x1, b = given.y1, c = given.x2, d = given.y2;
    } else {
      a = boxes.real<Real>(image, index, 0), b = boxes.real<Real>(image, index, 1);
      c = boxes.real<Real>(image, index, 2), d = boxes.real<Real>(image, index, 3);
    }
    return from_numbers(format, a, b, c, d);
  }

  CULL_HOST_DEVICE static Box from_numbers(int32_t format, Real a, Real b, Real c, Real d) {
    if (format == CULL_BOX_XYXY) return ordered(a, b, c, d);
    if (format == CULL_BOX_XYWH) return ordered(a, b, a + c, b + d);
    return ordered(a - c / 2, b - d / 2, a + c / 2, b + d / 2);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool drops(const Box& kept, const Box& other) const {
    const Real width = lesser(kept.x2, other.x2) - greater(kept.x1, other.x1);
    const Real height = lesser(kept.y2, other.y2) - greater(kept.y1, other.y1);
    const Real inter = width * height;
    // A non-finite coordinate or area makes this infinite or NaN.
    const Real either = (area(kept) + area(other)) - inter;
    // Rounding is monotonic, so the two products settle all but the closest calls exactly.
    const bool possible =
        (width > 0) & (inter > 0) & (either < INFINITY) & (inter >= threshold() * either);
    const bool is_close = possible & !(inter > above_threshold_ * either);
    return is_close ? inter / either > threshold() : possible;
  }

  [[nodiscard]] CULL_HOST_DEVICE SearchRect search_rect(const Box& box) const {
    const Real width = box.x2 - box.x1;
    const Real height = box.y2 - box.y1;
    if (width >= kShortestSide && height >= kShortestSide && width + height <= kLongestSide) {
      return origin_.rect(box.x1 + threshold_.inset * width, box.y1 + threshold_.inset * height,
                          box.x2 - threshold_.inset * width, box.y2 - threshold_.inset * height);
    }
    return area(box) > 0 && area(box) < INFINITY ? SearchRect::everywhere() : SearchRect::nowhere();
  }

  CULL_HOST_DEVICE static Origin<Real> place_of(const Box& box) { return {box.x1, box.y1}; }
  CULL_HOST_DEVICE void search_from(Origin<Real> origin) { origin_ = origin; }

  [[nodiscard]] CULL_HOST_DEVICE float least_size_ratio() const {
    return threshold_.least_size_ratio;
  }
  [[nodiscard]] CULL_HOST_DEVICE Real threshold() const { return threshold_.strict; }

  CULL_HOST_DEVICE static Real area(const Box& box) {
    return (box.x2 - box.x1) * (box.y2 - box.y1);
  }

  // Not min and max, which could lose a NaN.
  CULL_HOST_DEVICE static Box ordered(Real x1, Real y1, Real x2, Real y2) {
    return {x2 < x1 ? x2 : x1, y2 < y1 ? y2 : y1, x2 < x1 ? x1 : x2, y2 < y1 ? y1 : y2};
  }

 private:
  Threshold<Real> threshold_;
  Real above_threshold_;
  int32_t format_;
  Origin<Real> origin_;
};

}  // namespace cull::boxes
