// The order in which a thread visits lines of windows, and each line's geometry.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "pool/cpu/lines.h"

namespace cull::pool {

// Rows are cut into tiles, so that a tile's states stay in the first-level cache.
class Tiling {
 public:
  static constexpr int64_t kStates = 4096;
  static constexpr int64_t kMostChannels = 256;
  static constexpr int64_t kLongestSkip = 4;

  explicit Tiling(const Problem& problem) : bundles(problem, kMostChannels) {
    constexpr int64_t kWidestSliding = 64;
    const Axis<int64_t>& width = problem.axes[kWidth];
    slides = !width.adaptive && width.output() > 1 && width.span() <= kWidestSliding &&
             width.stride() <= (bundles.channels() < 8 ? kLongestSkip : 1);
    const int64_t columns = kStates / bundles.channels();
    windows = std::clamp<int64_t>(columns / width.stride(), 1, width.output());
    per_row = ceil_div(width.output(), windows);
    most_columns = std::max(columns, kLongestSkip) + (slides ? kWidestSliding : columns);
    tasks =
        per_row * bundles.count() * problem.axes[kDepth].output() * problem.axes[kHeight].output();
  }

  Bundles bundles;
  // Whether all windows take each tap together, which vectorises across columns. Otherwise each
  // window is folded alone, across its channels.
  bool slides;
  int64_t windows, per_row, most_columns, tasks;
};

class LineWalk {
 public:
  LineWalk(const Problem& problem, const Tiling& tiling) : problem_(problem), tiling_(tiling) {}
  LineWalk(const LineWalk&) = delete;
  LineWalk& operator=(const LineWalk&) = delete;
  virtual ~LineWalk() = default;

  [[gnu::noinline]] void run(int64_t task, int64_t end) {
    const Axis<int64_t>&depth = problem_.axes[kDepth], &height = problem_.axes[kHeight];
    int64_t tile = task;
    int64_t row = take_digit(tile, height.by_output);
    int64_t slice = take_digit(tile, depth.by_output);
    int64_t bundle = take_digit(tile, WideDivisor(tiling_.bundles.count()));
    slices_ = depth.window(slice);
    rows_ = height.window(row);
    for (; task < end; ++task) {
      bundle_ = tiling_.bundles[bundle];
      if (tile != prepared_tile_ || bundle_.channels != prepared_channels_) prepare(tile);
      pool_line(slice, row);
      if (!advance(height, row, rows_) || !advance(depth, slice, slices_)) continue;
      if (++bundle < tiling_.bundles.count()) continue;
      bundle = 0;
      ++tile;
    }
  }

 protected:
  [[nodiscard]] Range<int64_t> window_numbers() const {
    return {first_window_, first_window_ + std::ssize(windows_)};
  }

  const Problem& problem_;
  const Tiling& tiling_;
  int64_t first_window_ = 0;
  std::vector<Window<int64_t>> windows_;  // the tile's, along the width
  Range<int64_t> reach_{};                // the columns of those windows
  Bundle bundle_{};
  Window<int64_t> slices_{}, rows_{};

 private:
  // Called when the windows or the count of channels have changed, before their first line.
  virtual void start_tile(bool new_channels) = 0;
  virtual void pool_line(int64_t slice, int64_t row) = 0;

  // Says whether the axis started over.
  static bool advance(const Axis<int64_t>& axis, int64_t& index, Window<int64_t>& window) {
    if (axis.output() == 1) return true;
    index = index + 1 == axis.output() ? 0 : index + 1;
    window = axis.window(index);
    return index == 0;
  }

  void prepare(int64_t tile) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const bool new_channels = bundle_.channels != prepared_channels_;
    prepared_tile_ = tile;
    prepared_channels_ = bundle_.channels;
    first_window_ = tile * tiling_.windows;
    windows_.resize(std::min(tiling_.windows, width.output() - first_window_));
    reach_ = {width.input(), 0};
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Window<int64_t> window = windows_[i] = width.window(first_window_ + i);
      reach_.first = std::min(reach_.first, window.first);
      reach_.end = std::max(reach_.end, window.first + (window.taps - 1) * width.dilation() + 1);
    }
    start_tile(new_channels);
  }

  int64_t prepared_tile_ = -1, prepared_channels_ = 0;
};

using MakePooler = std::unique_ptr<LineWalk> (*)(const Problem&, const Tiling&);

}  // namespace cull::pool
