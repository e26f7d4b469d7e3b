// A region's taps in lists, which all channels share.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "roi_align/roi_align.h"

namespace cull::roi_align {

template <class Real>
struct Tap {
  int32_t at;  // a cell, or after gather_runs a place among the runs' cells
  Real weight;
};

template <class Real>
class AxisTaps {
 public:
  void list(const Axis<Real>& axis, int32_t bins, bool is_max) {
    taps_.clear();
    starts_.resize(bins + 1);
    for (int32_t bin = 0; bin < bins; ++bin) {
      axis.for_each_tap(bin, is_max,
                        [&](int32_t cell, Real weight) { taps_.push_back({cell, weight}); });
      starts_[bin + 1] = taps_.size();
    }
  }

  // Covers the taps' cells with runs of that length, which start at `last_start` at the latest.
  void gather_runs(int32_t length, int32_t last_start) {
    runs_.clear();
    for (const Tap<Real>& tap : taps_) runs_.push_back(tap.at);
    std::ranges::sort(runs_);
    size_t count = 0;
    for (const int32_t cell : runs_) {
      if (count == 0 || cell >= runs_[count - 1] + length) {
        runs_[count++] = std::min(cell, last_start);
      }
    }
    runs_.resize(count);
    int32_t run = 0;
    for (Tap<Real>& tap : taps_) {
      while (tap.at < runs_[run]) --run;
      while (tap.at >= runs_[run] + length) ++run;
      tap.at += run * length - runs_[run];
    }
  }

  [[nodiscard]] std::span<const Tap<Real>> of(int32_t bin) const {
    return {taps_.data() + starts_[bin], taps_.data() + starts_[bin + 1]};
  }
  [[nodiscard]] int32_t bins() const { return static_cast<int32_t>(starts_.size()) - 1; }
  [[nodiscard]] std::span<const int32_t> runs() const { return runs_; }

 private:
  std::vector<Tap<Real>> taps_;
  std::vector<size_t> starts_;
  std::vector<int32_t> runs_;
};

template <class Real>
struct RegionTaps {
  AxisTaps<Real> y, x;

  void list(const Problem& problem, const Region<Real>& region) {
    y.list(region.y, problem.bin_rows, problem.is_max);
    x.list(region.x, problem.bin_columns, problem.is_max);
  }
};

}  // namespace cull::roi_align
