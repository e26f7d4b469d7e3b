// Stage 2 of detect: a candidate's box, from wherever and however the head holds it.
#pragma once

#include "boxes/box_rule.h"
#include "nms/segments.h"

namespace cull::detect {

struct Decoding {
  static constexpr int kMostColumns = 5;

  boxes::BoxTensor boxes;  // of class 0, if each class has its own
  bool box_for_each_class = false;
  int64_t class_stride = 0;  // in bytes
  int32_t format = CULL_BOX_XYXY;

  [[nodiscard]] CULL_HOST_DEVICE int columns() const { return boxes::columns_of(format); }

  // Writes the box as a plain row of `format`.
  template <class Real>
  CULL_HOST_DEVICE void decode(int64_t image, const nms::Candidate& candidate, Real* row) const {
    const boxes::BoxTensor own = boxes.shifted(candidate.label * class_stride);
    for (int i = 0; i < 4; ++i) row[i] = own.numbers.real<Real>(image, candidate.box, i);
    if (boxes::is_rotated(format)) row[4] = own.angles.real<Real>(image, candidate.box);
  }
};

}  // namespace cull::detect
