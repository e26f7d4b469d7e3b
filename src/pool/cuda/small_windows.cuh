// Square windows of a size and stride that are known when compiling, in registers alone. A thread
// takes a column of several windows, which share rows, and in 3D walks through the slices, so that
// each slice is read once. All the loads for a slice are in flight together, whatever the
// alignment.
#pragma once

#include "pool/cuda/results.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// A kDeep window has from 2 to kSize slices, and any other has one.
template <WindowReduction Reduction, class Group, int kSizeOfWindow, int kStrideOfWindow,
          bool kIsDeep>
struct Column {
  static constexpr int kSize = kSizeOfWindow;
  static constexpr int kStride = kStrideOfWindow;
  static constexpr bool kDeep = kIsDeep;
  static constexpr ColumnTuning kTuning = column_tuning(
      {.size = kSize, .stride = kStride, .packed = Group::kCount > 1, .deep = kDeep},
      Reduction::kIndexed,
      sizeof(typename Reduction::Element) == 2 && Reduction::kRepeatable && !Reduction::kIndexed);
  static constexpr int kWindows = kTuning.windows;
  static constexpr int kBlocks = kTuning.resident_blocks;
  static constexpr int kRows = (kWindows - 1) * kStride + kSize;
};

template <WindowReduction Reduction, class Group, class Column>
__device__ __forceinline__ void reduce_slice(const Slab& slab, const Group& channel_group,
                                             const Place<int>& at, int unclamped_slice,
                                             Reduction (&windows)[Column::kWindows]) {
  using T = typename Reduction::Element;
  using Taps = Pack<T, Group::kCount>;
  const Axis<int>&height = slab.axes[kHeight], &width = slab.axes[kWidth];
  const int slice = clamp_to_axis(unclamped_slice, slab.axes[kDepth].input());
  const int top = at.row * Column::kStride - height.pad_begin;
  const int left = at.column * Column::kStride - width.pad_begin;
  char* const origin = address_of_slice(slab.full, at, slice);

  Taps taps[Column::kRows][Column::kSize];
#pragma unroll
  for (int y = 0; y < Column::kRows; ++y) {
#pragma unroll
    for (int x = 0; x < Column::kSize; ++x) {
      char* const column =
          advance(origin, clamp_to_axis(left + x, width.input()), slab.full.stride[kWidth]);
      taps[y][x] = channel_group.template load<T>(
          slab.full,
          advance(column, clamp_to_axis(top + y, height.input()), slab.full.stride[kHeight]));
    }
  }

  const int64_t (&step)[kSpatialAxes] = slab.numbering.step;
#pragma unroll
  for (int y = 0; y < Column::kRows; ++y) {
    const int row_index = slice * static_cast<int>(step[kDepth]) +
                          clamp_to_axis(top + y, height.input()) * static_cast<int>(step[kHeight]);
    Reduction row;
#pragma unroll
    for (int x = 0; x < Column::kSize; ++x) {
      const int column = clamp_to_axis(left + x, width.input());
      const Reduction tap = unless_padding(
          column == left + x,
          Reduction::of(taps[y][x], row_index + column * static_cast<int>(step[kWidth])));
      row = x == 0 ? tap : joined(row, tap);
    }
    row = unless_padding((slice == unclamped_slice) & is_below(top + y, height.input()), row);
#pragma unroll
    for (int i = 0; i < Column::kWindows; ++i) {
      const int row_in_window = y - i * Column::kStride;
      if (row_in_window == 0) windows[i] = row;
      if (row_in_window > 0 && row_in_window < Column::kSize) windows[i].append(row);
    }
  }
}

template <WindowReduction Reduction, class Group, class Column>
__global__ void __launch_bounds__(kBlockSize, resident_blocks(Column::kBlocks))
    pool_small_windows(const __grid_constant__ Slab slab, const __grid_constant__ Grid<int> grid,
                       int slices_per_thread) {
  if (thread_number() >= grid.size()) return;
  const Axis<int>& depth = slab.axes[kDepth];
  const auto divisors_at = [&](const Place<int>& at) {
    return divisors_of<Reduction, Column::kWindows>(
        slab, at,
        [](const Axis<int>& axis, int window) { return axis.undilated_window(window).counted; });
  };
  Place<int> at = grid.place(thread_number());
  at.row *= Column::kWindows;
  const Group channel_group(at.channel, slab.channels);

  if constexpr (!Column::kDeep) {
    const auto divisors = divisors_at(at);  // first, so that its branch does not part the loads
    Reduction windows[Column::kWindows];
    reduce_slice<Reduction, Group, Column>(slab, channel_group, at, at.slice * depth.stride(),
                                           windows);
    write_numbered(slab, channel_group, at, windows, divisors);
  } else {
    at.slice *= slices_per_thread;
    const int end = lesser(at.slice + slices_per_thread, depth.output());
    int slice = at.slice * depth.stride() - depth.pad_begin;
    int due = slice + depth.kernel - 1;
    Reduction earlier[Column::kSize - 1][Column::kWindows] = {};  // the latest first
#pragma unroll 1
    for (; at.slice < end; ++slice) {
      Reduction latest[Column::kWindows];
      reduce_slice<Reduction, Group, Column>(slab, channel_group, at, slice, latest);
      if (slice == due) {
        Reduction windows[Column::kWindows];
#pragma unroll
        for (int i = 0; i < Column::kWindows; ++i) {
          windows[i] = latest[i];
#pragma unroll
          for (int age = 0; age < Column::kSize - 1; ++age) {
            if (age > 0 && age + 1 >= depth.kernel) break;
            windows[i] = joined(earlier[age][i], windows[i]);
          }
        }
        write_numbered(slab, channel_group, at, windows, divisors_at(at));
        ++at.slice;
        due += depth.stride();
      }
#pragma unroll
      for (int i = 0; i < Column::kWindows; ++i) {
#pragma unroll
        for (int age = Column::kSize - 2; age > 0; --age) earlier[age][i] = earlier[age - 1][i];
        earlier[0][i] = latest[i];
      }
    }
  }
}

inline bool has_small_windows(const Slab& slab, int size, int stride) {
  const Axis<int>& depth = slab.axes[kDepth];
  return slab.axes[kHeight].slides(size, stride) && slab.axes[kWidth].slides(size, stride) &&
         !depth.adaptive && depth.dilation() == 1 && depth.kernel <= size &&
         (depth.kernel == 1 || depth.stride() <= depth.kernel);
}

template <WindowReduction Reduction, class Group, class Column>
void launch_small_windows(const Slab& slab, int slices_per_thread, cudaStream_t stream) {
  const Grid<int> grid(slab, Group::kCount, ceil_div(slab.axes[kDepth].output(), slices_per_thread),
                       ceil_div(slab.axes[kHeight].output(), Column::kWindows),
                       slab.axes[kWidth].output());
  launch(pool_small_windows<Reduction, Group, Column>, ceil_div(grid.size(), kBlockSize),
         kBlockSize, 0, stream, slab, grid, slices_per_thread);
}

}  // namespace cull::pool
