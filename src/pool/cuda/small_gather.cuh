// The backward pass of square windows whose size and stride are known when compiling. A thread owns
// a column of inputs, in one slice or two, and reads each window that reaches them once.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

template <int kSizeOfWindow, int kStrideOfWindow, int kStridesDown, int kSlicesOfThread,
          int kResidentBlocks = 4>
struct Owned {
  static constexpr int kSize = kSizeOfWindow;
  static constexpr int kStride = kStrideOfWindow;
  static constexpr int kRows = kStridesDown * kStride;
  static constexpr int kSlices = kSlicesOfThread;
  static constexpr int kBlocks = kResidentBlocks;
  static constexpr int kAcross = ceil_div(kSize, kStride);  // the windows that may reach a column
  static constexpr int kDown = kStridesDown + kAcross - 1;
};

// Threads start where windows do, which may be before the axis.
CULL_SHARED int lead_of(const Axis<int>& axis, int stride) { return axis.pad_begin % stride; }

template <class Gradient, class Access, class Shape>
__global__ void __launch_bounds__(kBlockSize, Shape::kBlocks)
    gather_small_windows(const __grid_constant__ Slab slab,
                         const __grid_constant__ Grid<int> grid) {
  using T = typename Gradient::Element;
  if (thread_number() >= grid.size()) return;
  const Axis<int>&depth = slab.axes[kDepth], &height = slab.axes[kHeight],
        &width = slab.axes[kWidth];
  // An average's weight is a product of one for each axis. A common divisor goes with the depth.
  const bool has_common_divisor = slab.divisor != 0;
  const auto weight_of = [&](const Axis<int>& axis, int window) {
    return has_common_divisor
               ? 1
               : reciprocal(static_cast<float>(axis.undilated_window(window).counted));
  };
  Place<int> at = grid.place(thread_number());
  at.slice = at.slice * Shape::kSlices - lead_of(depth, Shape::kSlices);
  at.row = at.row * Shape::kRows - lead_of(height, Shape::kStride);
  const Access lanes(at.channel, slab.channels);
  const auto first_window = [](int place, const Axis<int>& axis) -> int {
    return static_cast<uint32_t>(place + axis.pad_begin) / Shape::kStride - (Shape::kAcross - 1);
  };
  const int top = first_window(at.row, height);
  const int left = first_window(at.column, width);
  const int64_t (&step)[kSpatialAxes] = slab.numbering.step;
  const uint32_t own = slab.first_index(at.item, at.channel) + at.slice * step[kDepth] +
                       at.row * step[kHeight] + at.column * step[kWidth];

  Sums<T, Access::kCount> sums[Shape::kSlices][Shape::kRows] = {};
  const Range<int> slices = depth.reaching_evenly(
      greater(at.slice, 0), lesser(at.slice + Shape::kSlices, depth.input()) - 1);
#pragma unroll 1
  for (int slice = slices.first; slice < slices.end; ++slice) {
    const Window<int> deep = depth.undilated_window(slice);
    const float slice_weight = reciprocal(has_common_divisor ? static_cast<float>(slab.divisor)
                                                             : static_cast<float>(deep.counted));
    Gradient gradients[Shape::kDown][Shape::kAcross];
#pragma unroll
    for (int y = 0; y < Shape::kDown; ++y) {
      const int row = clamp_to_axis(top + y, height.output());
      const float row_weight = slice_weight * weight_of(height, row);
#pragma unroll
      for (int x = 0; x < Shape::kAcross; ++x) {
        const int column = clamp_to_axis(left + x, width.output());
        const auto address_in = [&](const Operand& operand) {
          char* const first = address_of_slice(operand, at, slice);
          return advance(advance(first, column, operand.stride[kWidth]), row,
                         operand.stride[kHeight]);
        };
        const bool counts = (row == top + y) & (column == left + x) &
                            (at.column + width.pad_begin - column * Shape::kStride < Shape::kSize);
        gradients[y][x] =
            Gradient::load(slab, lanes, address_in(slab.pooled), address_in(slab.indices), counts,
                           row_weight * weight_of(width, column));
      }
    }
#pragma unroll
    for (int z = 0; z < Shape::kSlices; ++z) {
      const bool inside = Shape::kSlices == 1 || is_below(at.slice + z - deep.first, deep.taps);
#pragma unroll
      for (int row = 0; row < Shape::kRows; ++row) {
        const uint32_t index = own + z * step[kDepth] + row * step[kHeight];
#pragma unroll
        for (int y = 0; y < Shape::kDown; ++y) {
          if (!is_below(row - (y - (Shape::kAcross - 1)) * Shape::kStride, Shape::kSize)) continue;
#pragma unroll
          for (const Gradient& gradient : gradients[y])
            gradient.add_to(sums[z][row], index, inside);
        }
      }
    }
  }

#pragma unroll
  for (int z = 0; z < Shape::kSlices; ++z) {
    if (!is_below(at.slice + z, depth.input())) continue;
    char* const column =
        advance(address_of_slice(slab.full, at, at.slice + z), at.column, slab.full.stride[kWidth]);
#pragma unroll
    for (int row = 0; row < Shape::kRows; ++row) {
      char* const address = advance(column, at.row + row, slab.full.stride[kHeight]);
      if (is_below(at.row + row, height.input())) write_sums<T>(slab, lanes, address, sums[z][row]);
    }
  }
}

inline bool has_small_windows_to_gather(const Slab& slab, int size, int stride) {
  return slab.axes[kHeight].slides(size, stride) && slab.axes[kWidth].slides(size, stride) &&
         slab.axes[kDepth].dilation() == 1 && !slab.axes[kDepth].adaptive;
}

template <class Gradient, class Access, class Shape>
void launch_small_gather(const Slab& slab, cudaStream_t stream) {
  const Axis<int>&depth = slab.axes[kDepth], &height = slab.axes[kHeight];
  const Grid<int> grid(slab, Access::kCount,
                       ceil_div(depth.input() + lead_of(depth, Shape::kSlices), Shape::kSlices),
                       ceil_div(height.input() + lead_of(height, Shape::kStride), Shape::kRows),
                       slab.axes[kWidth].input());
  launch(gather_small_windows<Gradient, Access, Shape>, ceil_div(grid.size(), kBlockSize),
         kBlockSize, 0, stream, slab, grid);
}

}  // namespace cull::pool
