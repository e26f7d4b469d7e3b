// Cuts a slab into the bricks of bricks.cuh.
#pragma once

#include <optional>

#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

inline constexpr int kMarkBits = 32;
inline constexpr uint32_t kFirstRowMark = 1U << (kMarkBits - 1);
inline constexpr int kLongestRun = 4;  // of rows with one mark
inline constexpr int kMostStagedRows = kMarkBits * kLongestRun;
inline constexpr int kStackRows = 4;

// The rows of the windows that reach a brick are numbered through its slices. In a pass, each
// thread takes one window.
struct Bricks {
  Grid<int> all;
  Grid<int> cells;   // the inputs of a brick
  Grid<int> stacks;  // of cells above one another, which a thread writes together
  int size[kSpatialAxes];
  int channel_step, step[kSpatialAxes];  // among the cells
  // The digits of a thread's number.
  Divisor inner_channels, across, rows_in_pass;
  int outer_channels;
  int line;  // the windows of a row, in all the brick's channels
  int staged_rows, log_run;
  int searched;  // windows of a row, for one input; a multiple of kSearchStep

  [[nodiscard]] __device__ __forceinline__ int cell_of(int channel, int slice, int row,
                                                       int column) const {
    return channel * channel_step + slice * step[kDepth] + row * step[kHeight] +
           column * step[kWidth];
  }
};

// A brick's size along one axis, which shrinks from the whole.
class BrickSide {
 public:
  // `overhead` is the cost, in windows, of starting along the axis.
  BrickSide(const Axis<int>& axis, double overhead)
      : axis_(&axis), overhead_(overhead), next_(axis.input()) {
    shrink();
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int windows() const { return windows_reaching(*axis_, size_); }
  // How often the next size would have each window read.
  [[nodiscard]] double cost() const { return cost_; }

  void shrink() {
    size_ = next_;
    cost_ = INFINITY;
    if (size_ == 1) return;
    const int64_t pieces = ceil_div(axis_->input(), size_ - std::max(size_ / 6, 1));
    next_ = static_cast<int>(ceil_div(axis_->input(), pieces));
    cost_ = pieces * (windows_reaching(*axis_, next_) + overhead_) / (axis_->output() + overhead_);
  }

 private:
  const Axis<int>* axis_;
  double overhead_;
  int next_;
  int size_ = 0;
  double cost_ = 0;
};

// Whether an int holds the distance between any two elements of a box.
inline bool is_near(const Operand& operand, int channels, int slices, int rows, int columns) {
  const auto along = [](int count, int64_t stride) { return (count - 1.0) * std::abs(stride); };
  return along(channels, operand.channel_stride) + along(slices, operand.stride[kDepth]) +
             along(rows, operand.stride[kHeight]) + along(columns, operand.stride[kWidth]) <=
         INT32_MAX;
}

// Gives no plan if a block has too few threads for the windows across one input.
inline std::optional<Bricks> plan_bricks(const Slab& slab, int64_t fitting_cells, int passes,
                                         int multiprocessors) {
  const auto evenly = [](int64_t total, int64_t most) {
    return static_cast<int>(ceil_div(total, ceil_div(total, most)));
  };
  const int64_t searched =
      ceil_div(windows_reaching(slab.axes[kWidth], 1), kSearchStep) * kSearchStep;
  if (searched > kBlockSize) return {};
  const int64_t side_by_side = std::clamp<int64_t>(kBlockSize / (2 * searched), 1, kBrickChannels);
  int channels = slab.channels_last ? evenly(slab.channels, side_by_side) : 1;
  const int64_t inputs = slab.full_plane() * slab.batch * slab.channels;
  const int64_t most_cells =
      std::clamp<int64_t>(inputs / (kLeastBricks * multiprocessors), kBlockSize, fitting_cells);

  BrickSide sides[] = {{slab.axes[kDepth], 0},
                       {slab.axes[kHeight], 0},
                       {slab.axes[kWidth], static_cast<double>(kBrickRowOverhead) / channels}};
  BrickSide &slices = sides[kDepth], &rows = sides[kHeight], &columns = sides[kWidth];
  const auto across = [&] { return std::max<int64_t>(columns.windows(), searched); };
  const auto volume = [&] { return int64_t{slices.size()} * rows.size() * columns.size(); };
  while (channels * across() > kBlockSize) columns.shrink();
  while (channels * volume() > most_cells)
    std::ranges::min_element(sides, {}, &BrickSide::cost)->shrink();
  if (volume() == slab.full_plane()) {
    channels = evenly(slab.channels, std::min(most_cells / volume(), kBlockSize / across()));
  }
  if (!is_near(slab.full, channels, slices.size(), rows.size(), columns.size()) ||
      !is_near(slab.pooled, 1, slices.windows(), rows.windows(), 1) ||
      !is_near(slab.indices, 1, slices.windows(), rows.windows(), 1)) {
    return {};
  }

  const int inner = slab.channels_last ? channels : 1;
  const auto line = static_cast<int>(channels * across());
  const int fitting_rows = kBlockSize / line * passes;
  // Longer runs save rounds, but more rows are searched in vain.
  const int64_t wanted_rows =
      std::min<int64_t>(fitting_rows * 3 / 4, int64_t{slices.windows()} * rows.windows());
  int log_run = 0;
  while (kMarkBits << log_run < wanted_rows && 1 << log_run < kLongestRun) ++log_run;
  Slab brick = slab;
  brick.batch = 1;
  brick.channels = channels;
  const auto count = [&](int axis) {
    return ceil_div(slab.axes[axis].input(), sides[axis].size());
  };
  return Bricks{
      .all = {slab, channels, count(kDepth), count(kHeight), count(kWidth)},
      .cells = {brick, 1, slices.size(), rows.size(), columns.size()},
      .stacks = {brick, 1, slices.size(), ceil_div(rows.size(), kStackRows), columns.size()},
      .size = {slices.size(), rows.size(), columns.size()},
      .channel_step = slab.channels_last ? 1 : static_cast<int>(volume()),
      .step = {rows.size() * columns.size() * inner, columns.size() * inner, inner},
      .inner_channels = Divisor(inner),
      .across = Divisor(across()),
      .rows_in_pass = Divisor(kBlockSize / line),
      .outer_channels = channels / inner,
      .line = line,
      .staged_rows = std::min(kMarkBits, fitting_rows >> log_run) << log_run,
      .log_run = log_run,
      .searched = static_cast<int>(searched)};
}

}  // namespace cull::pool
