// Any window up to a block wide, in two steps. First a thread reduces one input column, down the
// window's rows and slices. Then, through shared memory, it reduces one window's columns. A window
// thus costs its height plus its width, not their product.
#pragma once

#include <optional>

#include "core/cuda/warp.cuh"
#include "pool/cuda/results.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// A block holds lines, a line has slots for neighbouring columns, and a slot has a thread for each
// of some groups of lanes.
struct Lines {
  Divisor groups;
  Divisor slots;
  int windows;  // across a line
  int per_block;
};

// Nothing if a window is too wide.
template <class Int>
std::optional<Lines> plan_lines(const ProblemOf<Int>& problem, int lanes) {
  const Axis<Int>& width = problem.axes[kWidth];
  const int64_t needed = std::min<int64_t>(width.input(), 2 * int64_t{width.span()} + 2);
  constexpr int64_t kGroupsInCacheLine = 8;
  const int64_t all_groups = problem.channels_last ? ceil_div(problem.channels, lanes) : 1;
  const int64_t most_groups = std::min(kGroupsInCacheLine, kBlockSize / needed);
  if (most_groups == 0) return std::nullopt;
  const int64_t groups = ceil_div(all_groups, ceil_div(all_groups, most_groups));

  const int64_t room = kBlockSize / groups;
  const int64_t fitting = width.input() <= room ? room
                          : width.adaptive      ? (room - 2) * width.output() / width.input()
                                                : (room - width.span()) / width.stride() + 1;
  const int64_t windows =
      ceil_div(width.output(), ceil_div(width.output(), std::min(fitting, room)));
  const int64_t columns = width.adaptive ? ceil_div(windows * width.input(), width.output()) + 1
                                         : (windows - 1) * width.stride() + width.span();
  const int64_t slots = std::max(std::min<int64_t>(columns, width.input()), windows);
  return Lines{Divisor(groups), Divisor(slots), static_cast<int>(windows),
               static_cast<int>(room / slots)};
}

// One input column of each of kRows windows. Several share their loads, and may not be dilated.
template <class Reduction, class Access, int kRows>
__device__ __forceinline__ void reduce_column(const Slab& slab, const Access& lanes,
                                              const Place<int>& at, int column,
                                              Reduction (&reduced)[kRows]) {
  using T = typename Reduction::Element;
  constexpr int kLoadsInFlight = Access::kArePacked || Access::kCount <= 4 ? 4 : 2;
  const Axis<int>&depth = slab.axes[kDepth], &height = slab.axes[kHeight];
  const Window<int> slices = depth.window(at.slice);
  Window<int> rows[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    rows[i] = height.window(lesser(at.row + i, height.output() - 1));
    reduced[i] = Reduction::before(slab.position(slices.first, rows[i].first, column));
  }
  const int top = rows[0].first;
  const int taps = rows[kRows - 1].first + rows[kRows - 1].taps - top;
  const auto row_of = [&](int tap) { return top + lesser(tap, taps - 1) * height.dilation(); };

#pragma unroll 1
  for (int slice_tap = 0; slice_tap < slices.taps; ++slice_tap) {
    const int slice = slices.first + slice_tap * depth.dilation();
    char* const origin =
        advance(address_of_slice(slab.full, at, slice), column, slab.full.stride[kWidth]);
#pragma unroll 1
    for (int first = 0; first < taps; first += kLoadsInFlight) {
      Pack<T, Access::kCount> loaded[kLoadsInFlight];
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
        loaded[j] = lanes.template load<T>(
            slab.full, advance(origin, row_of(first + j), slab.full.stride[kHeight]));
      }
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
        const Reduction tap =
            Reduction::of(loaded[j], slab.position(slice, row_of(first + j), column));
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const bool counts = (kRows == 1 && Reduction::kRepeatable) ||
                              is_below(top + first + j - rows[i].first, rows[i].taps);
          if (counts) reduced[i].append(tap);
        }
      }
    }
  }
}

template <class Reduction, class Access, int kRows, int kBlocks>
__global__ void __launch_bounds__(kBlockSize, kBlocks)
    pool_separably(const __grid_constant__ Slab slab, const __grid_constant__ Grid<int> grid,
                   const __grid_constant__ Lines lines) {
  __shared__ Exchange<Reduction> columns[kRows];
  const Axis<int>& width = slab.axes[kWidth];
  int line_in_block = threadIdx.x;
  const int group = take_digit(line_in_block, lines.groups);
  const int slot = take_digit(line_in_block, lines.slots);
  const int line = blockIdx.x * lines.per_block + line_in_block;
  Place<int> at = grid.place(line);
  at.channel += group * Access::kCount;
  at.row *= kRows;
  at.column *= lines.windows;
  const bool busy =
      line_in_block < lines.per_block && line < grid.size() && at.channel < slab.channels;
  const Access lanes(at.channel, slab.channels);
  const int left = width.adaptive ? width.window(at.column).first
                                  : greater(at.column * width.stride() - width.pad_begin, 0);

  Reduction reduced[kRows];
  if (busy && left + slot < width.input()) {
    reduce_column(slab, lanes, at, left + slot, reduced);
#pragma unroll
    for (int i = 0; i < kRows; ++i) columns[i].put(threadIdx.x, reduced[i]);
  }
  __syncthreads();

  at.column += slot;
  if (!busy || slot >= lines.windows || at.column >= width.output()) return;
  const Window<int> window = width.window(at.column);
  int owner = threadIdx.x + (window.first - left - slot) * lines.groups.value();
#pragma unroll
  for (int i = 0; i < kRows; ++i) reduced[i] = columns[i].get(owner);
#pragma unroll 2
  for (int tap = 1; tap < window.taps; ++tap) {
    owner += width.dilation() * lines.groups.value();
#pragma unroll
    for (int i = 0; i < kRows; ++i) reduced[i].merge(columns[i].get(owner));
  }
  write_results(slab, lanes, at, reduced);
}

// For a slab for which plan_lines has a plan.
template <class Reduction, class Access, int kRows,
          int kBlocks = sizeof(Reduction) * kRows <= 64 ? 4 : 2>
void launch_separable(const Slab& slab, cudaStream_t stream) {
  const Lines lines = plan_lines(slab, Access::kCount).value();
  const Grid<int> grid(slab, lines.groups.value() * Access::kCount, slab.axes[kDepth].output(),
                       ceil_div(slab.axes[kHeight].output(), kRows),
                       ceil_div(slab.axes[kWidth].output(), lines.windows));
  const int threads = lines.per_block * lines.slots.value() * lines.groups.value();
  launch(pool_separably<Reduction, Access, kRows, kBlocks>, ceil_div(grid.size(), lines.per_block),
         ceil_div(threads, kWarpSize) * kWarpSize, 0, stream, slab, grid, lines);
}

}  // namespace cull::pool
