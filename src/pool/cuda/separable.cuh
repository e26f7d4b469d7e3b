// Any window up to a block wide, in two steps. First a thread reduces one input column, down the
// window's rows and slices. Then, through shared memory, it reduces one window's columns. A window
// thus costs its height plus its width, not their product.
#pragma once

#include <optional>

#include "core/cuda/warp.cuh"
#include "pool/cuda/columns.cuh"
#include "pool/cuda/results.cuh"

namespace cull::pool {

// A block holds lines, a line has slots for neighbouring columns, and a slot has a thread for each
// of some channel groups.
struct Lines {
  Divisor groups;
  Divisor slots;
  int windows;  // across a line
  int per_block;
};

// Gives no plan if a window is too wide.
template <class Int>
std::optional<Lines> plan_lines(const ProblemOf<Int>& problem, int channels) {
  const Axis<Int>& width = problem.axes[kWidth];
  const int64_t needed = std::min<int64_t>(width.input(), 2 * int64_t{width.span()} + 2);
  constexpr int64_t kGroupsInCacheLine = 8;
  const int64_t all_groups = problem.channels_last ? ceil_div(problem.channels, channels) : 1;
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

// Neighbouring windows take their slices in opposite orders, so that both read a shared slice at
// about the same time, and the second read hits the cache.
template <class Rows, WindowReduction Reduction, class Group>
__device__ __forceinline__ void reduce_column(const Slab& slab, const Group& channel_group,
                                              const Place<int>& at, int column,
                                              Exchange<Reduction> (&results)[Rows::kRows]) {
  const Window<int> slices = slab.axes[kDepth].window(at.slice);
#pragma unroll 1
  for (int done = 0; done < slices.taps; ++done) {
    const int tap = at.slice % 2 == 0 ? done : slices.taps - 1 - done;
    const int slice = slices.first + tap * slab.axes[kDepth].dilation();
    char* const top =
        advance(address_of_slice(slab.full, at, slice), column, slab.full.stride[kWidth]);
    Reduction reduced[Rows::kRows];
    Rows::reduce(
        InputColumn<Reduction, Group>{slab, channel_group, top, slab.position(slice, 0, column)},
        at.row, reduced);
    if (done > 0) {
#pragma unroll
      for (int i = 0; i < Rows::kRows; ++i) reduced[i].merge(results[i].get(threadIdx.x));
    }
#pragma unroll
    for (int i = 0; i < Rows::kRows; ++i) results[i].put(threadIdx.x, reduced[i]);
  }
}

template <WindowReduction Reduction, class Group, class Rows, int kBlocks>
__global__ void __launch_bounds__(kBlockSize, kBlocks)
    pool_separably(const __grid_constant__ Slab slab, const __grid_constant__ Grid<int> grid,
                   const __grid_constant__ Lines lines) {
  constexpr int kRows = Rows::kRows;
  __shared__ Exchange<Reduction> columns[kRows];
  const Axis<int>& width = slab.axes[kWidth];
  int line_in_block = threadIdx.x;
  const int group = take_digit(line_in_block, lines.groups);
  const int slot = take_digit(line_in_block, lines.slots);
  const int line = blockIdx.x * lines.per_block + line_in_block;
  Place<int> at = grid.place(line);
  at.channel += group * Group::kCount;
  at.row *= kRows;
  at.column *= lines.windows;
  const bool busy =
      line_in_block < lines.per_block && line < grid.size() && at.channel < slab.channels;
  const Group channel_group(at.channel, slab.channels);
  const int left = width.adaptive ? width.window(at.column).first
                                  : greater(at.column * width.stride() - width.pad_begin, 0);

  if (busy && left + slot < width.input())
    reduce_column<Rows>(slab, channel_group, at, left + slot, columns);
  __syncthreads();

  at.column += slot;
  if (!busy || slot >= lines.windows || at.column >= width.output()) return;
  const Window<int> window = width.window(at.column);
  Reduction reduced[kRows];
  int owner = threadIdx.x + (window.first - left - slot) * lines.groups.value();
#pragma unroll
  for (int i = 0; i < kRows; ++i) reduced[i] = columns[i].get(owner);
#pragma unroll 2
  for (int tap = 1; tap < window.taps; ++tap) {
    owner += width.dilation() * lines.groups.value();
#pragma unroll
    for (int i = 0; i < kRows; ++i) reduced[i].merge(columns[i].get(owner));
  }
  write_results(slab, channel_group, at, reduced);
}

// plan_lines must have a plan for the slab.
template <WindowReduction Reduction, class Group, class Rows, int kBlocks>
void launch_separable(const Slab& slab, cudaStream_t stream) {
  const Lines lines = plan_lines(slab, Group::kCount).value();
  const Grid<int> grid(slab, lines.groups.value() * Group::kCount, slab.axes[kDepth].output(),
                       ceil_div(slab.axes[kHeight].output(), Rows::kRows),
                       ceil_div(slab.axes[kWidth].output(), lines.windows));
  const int threads = lines.per_block * lines.slots.value() * lines.groups.value();
  launch(pool_separably<Reduction, Group, Rows, kBlocks>, ceil_div(grid.size(), lines.per_block),
         ceil_div(threads, kWarpSize) * kWarpSize, 0, stream, slab, grid, lines);
}

}  // namespace cull::pool
