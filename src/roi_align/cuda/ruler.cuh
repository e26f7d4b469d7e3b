// Finds the bins of an axis that may have taps in some cells, without working out their samples.
#pragma once

#include "roi_align/axis.h"

namespace cull::roi_align {

class Ruler {
 public:
  Ruler() = default;

  template <class Real>
  __device__ Ruler(const Axis<Real>& axis, int32_t bins) : start_(static_cast<float>(axis.start)) {
    const auto size = static_cast<float>(axis.bin_size);
    bins_to_a_cell_ = 1 / size;
    reach_ = 1 + (fabsf(start_) + fabsf(size) * bins + (axis.cells + 64)) * 0x1p-20F;
  }

  // Of the bins `among`. Bins without a size give infinities, and so all or none.
  [[nodiscard]] __device__ __forceinline__ Span bins_near(Span cells, Span among) const {
    const float a = (cells.first - reach_ - start_) * bins_to_a_cell_;
    const float b = (cells.last + reach_ - start_) * bins_to_a_cell_;
    const int32_t first = max(__float2int_rd(fminf(a, b)), among.first);
    const int32_t last = min(__float2int_rd(fmaxf(a, b)), among.last);
    return first <= last ? Span{first, last} : Span{0, -1};
  }

 private:
  float start_, bins_to_a_cell_;
  float reach_;  // of a sample: one cell, and a margin for rounding
};

}  // namespace cull::roi_align
