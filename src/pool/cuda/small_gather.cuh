// The backward pass of square windows whose size and stride are known when compiling. A thread owns
// a cell of inputs, a stride wide and several high, and reads each window that reaches it once.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

template <int kSizeOfWindow, int kStrideOfWindow, int kStridesDown, int kSlicesOfCell,
          int kResidentBlocks>
struct Cell {
  static constexpr int kSize = kSizeOfWindow;
  static constexpr int kStride = kStrideOfWindow;
  static constexpr int kSlices = kSlicesOfCell;
  static constexpr int kRows = kStridesDown * kStride;
  static constexpr int kColumns = kStride;
  static constexpr int kBlocks = kResidentBlocks;
  // The windows that reach it.
  static constexpr int kAcross = ceil_div(kSize, kStride);
  static constexpr int kDown = kStridesDown + kAcross - 1;

  // A cell starts on the same row as a window does, which may be above the input.
  static CULL_SHARED int lead(const Axis<int>& height) { return height.pad_begin & (kStride - 1); }

  static CULL_SHARED constexpr bool reaches(int window_down, int row) {
    const int tap = row - (window_down - (kAcross - 1)) * kStride;
    return tap >= 0 && tap < kSize;
  }
};

template <class T, class Access, class Shape>
class CellSums {
 public:
  __device__ __forceinline__ CellSums(const Slab& slab, const Place<int>& at)
      : slab_(slab),
        at_(at),
        lanes_(at.channel, slab.channels),
        top_(first_window(slab.axes[kHeight], at.row)),
        left_(first_window(slab.axes[kWidth], at.column + Shape::kColumns - 1)) {
    const auto weight_of = [](const Axis<int>& axis, int window) {
      return reciprocal(static_cast<float>(axis.undilated_window(window).counted));
    };
#pragma unroll
    for (float& weight : row_weights_) weight = 1;
#pragma unroll
    for (float& weight : column_weights_) weight = 1;
    if (slab.divisor != 0) return;
#pragma unroll
    for (int y = 0; y < Shape::kDown; ++y)
      row_weights_[y] = weight_of(slab.axes[kHeight], row_of(y));
#pragma unroll
    for (int x = 0; x < Shape::kAcross; ++x) {
      column_weights_[x] = weight_of(slab.axes[kWidth], column_of(x));
    }
  }

  // Takes in one slice of windows.
  __device__ __forceinline__ void add_at_indices(int slice) {
    Gradients gradients[Shape::kDown][Shape::kAcross];
    Pack<uint32_t, Access::kCount> indices[Shape::kDown][Shape::kAcross];
#pragma unroll
    for (int y = 0; y < Shape::kDown; ++y) {
#pragma unroll
      for (int x = 0; x < Shape::kAcross; ++x) {
        gradients[y][x] =
            load_gradients<T>(slab_.pooled, lanes_, window_in(slab_.pooled, slice, y, x),
                              (row_of(y) == top_ + y) & (column_of(x) == left_ + x));
        indices[y][x] = load_indices(slab_, lanes_, window_in(slab_.indices, slice, y, x));
      }
    }
    for_each_input([&](int z, int row, int column) {
      const uint32_t own = index_of(slab_, at_) + z * step_of(slab_, kDepth) +
                           row * step_of(slab_, kHeight) + column * step_of(slab_, kWidth);
#pragma unroll
      for (int y = 0; y < Shape::kDown; ++y) {
#pragma unroll
        for (int x = 0; x < Shape::kAcross; ++x) {
          if (!Shape::reaches(y, row)) continue;
          add_where_indexed(sums_[z][row][column], gradients[y][x], indices[y][x], own);
        }
      }
    });
  }

  // The same for averages, one axis after another. A common divisor goes with the depth.
  __device__ __forceinline__ void add_shares(int slice) {
    const Window<int> deep = slab_.axes[kDepth].undilated_window(slice);
    const float slice_weight = reciprocal(slab_.divisor_of<float>(deep.counted, 1, 1));
    Gradients across[Shape::kDown][Shape::kColumns] = {};
#pragma unroll
    for (int y = 0; y < Shape::kDown; ++y) {
#pragma unroll
      for (int x = 0; x < Shape::kAcross; ++x) {
        const Gradients gradients = load_gradients<T>(
            slab_.pooled, lanes_, window_in(slab_.pooled, slice, y, x), row_of(y) == top_ + y);
        const int tap = at_.column + slab_.axes[kWidth].pad_begin - (left_ + x) * Shape::kStride;
#pragma unroll
        for (int column = 0; column < Shape::kColumns; ++column) {
          const bool inside = (column_of(x) == left_ + x) & is_below(tap + column, Shape::kSize);
          add_weighted(across[y][column], gradients, column_weights_[x], inside);
        }
      }
    }
    for_each_input([&](int z, int row, int column) {
      Gradients down{};
#pragma unroll
      for (int y = 0; y < Shape::kDown; ++y) {
        if (Shape::reaches(y, row)) add_weighted(down, across[y][column], row_weights_[y]);
      }
      const bool inside = Shape::kSlices == 1 || is_below(at_.slice + z - deep.first, deep.taps);
      add_weighted(sums_[z][row][column], down, slice_weight, inside);
    });
  }

  // With `whole_rows`, each row of the cell is in the tensor, dense and aligned.
  __device__ __forceinline__ void write(bool whole_rows) const {
    using Elements = Pack<T, Access::kCount>;
    const Operand& full = slab_.full;
    const auto for_each_row = [&](const auto& write_row) {
#pragma unroll
      for (int z = 0; z < Shape::kSlices; ++z) {
        if (z > 0 && at_.slice + z >= slab_.axes[kDepth].input()) break;
        char* const first =
            advance(address_of_slice(full, at_, at_.slice + z), at_.column, full.stride[kWidth]);
#pragma unroll
        for (int row = 0; row < Shape::kRows; ++row) {
          write_row(advance(first, at_.row + row, full.stride[kHeight]), sums_[z][row],
                    is_below(at_.row + row, slab_.axes[kHeight].input()));
        }
      }
    };
    if (Access::kCount == 1 && whole_rows) {
      return for_each_row([&](char* address, const auto& sums, bool exists) {
        Pack<Elements, Shape::kColumns> row;
#pragma unroll
        for (int i = 0; i < Shape::kColumns; ++i) row.lane[i] = rounded<T>(sums[i]);
        if (exists) store_aligned(address, row);
      });
    }
    for_each_row([&](char* address, const auto& sums, bool exists) {
#pragma unroll
      for (int i = 0; i < Shape::kColumns; ++i, address += full.stride[kWidth]) {
        const Elements elements = rounded<T>(sums[i]);
        if (exists & (i == 0 || at_.column + i < slab_.axes[kWidth].input())) {
          store_aligned(address, elements);
        }
      }
    });
  }

 private:
  using Gradients = Sums<T, Access::kCount>;

  static __device__ __forceinline__ int first_window(const Axis<int>& axis, int place) {
    return static_cast<uint32_t>(place + axis.pad_begin) / Shape::kStride - (Shape::kAcross - 1);
  }

  // A window that does not exist is read from the nearest that does.
  [[nodiscard]] __device__ __forceinline__ int row_of(int y) const {
    return clamp_to_axis(top_ + y, slab_.axes[kHeight].output());
  }

  [[nodiscard]] __device__ __forceinline__ int column_of(int x) const {
    return clamp_to_axis(left_ + x, slab_.axes[kWidth].output());
  }

  [[nodiscard]] __device__ __forceinline__ char* window_in(const Operand& operand, int slice, int y,
                                                           int x) const {
    char* const column =
        advance(address_of_slice(operand, at_, slice), column_of(x), operand.stride[kWidth]);
    return advance(column, row_of(y), operand.stride[kHeight]);
  }

  template <class Visit>
  static __device__ __forceinline__ void for_each_input(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < Shape::kRows * Shape::kColumns * Shape::kSlices; ++i) {
      visit(i % Shape::kSlices, i / Shape::kSlices / Shape::kColumns,
            i / Shape::kSlices % Shape::kColumns);
    }
  }

  const Slab& slab_;
  const Place<int> at_;
  const Access lanes_;
  const int top_, left_;                                              // the first window
  float row_weights_[Shape::kDown], column_weights_[Shape::kAcross];  // of an average's windows
  Gradients sums_[Shape::kSlices][Shape::kRows][Shape::kColumns] = {};
};

// Unless kDeep, a window is one slice deep.
template <bool kAverage, class T, class Access, class Shape, bool kDeep>
__global__ void __launch_bounds__(kBlockSize, Shape::kBlocks)
    gather_small_windows(const __grid_constant__ Slab slab, const __grid_constant__ Grid<int> grid,
                         bool whole_rows) {
  if (thread_number() >= grid.size()) return;
  const Axis<int>& depth = slab.axes[kDepth];
  Place<int> at = grid.place(thread_number());
  at.slice *= Shape::kSlices;
  at.row = at.row * Shape::kRows - Shape::lead(slab.axes[kHeight]);
  at.column *= Shape::kColumns;
  CellSums<T, Access, Shape> sums(slab, at);
  const auto add = [&](int slice) {
    kAverage ? sums.add_shares(slice) : sums.add_at_indices(slice);
  };
  if constexpr (kDeep) {
    const Range<int> slices =
        depth.reaching_evenly(at.slice, lesser(at.slice + Shape::kSlices, depth.input()) - 1);
#pragma unroll 1
    for (int slice = slices.first; slice < slices.end; ++slice) add(slice);
  } else {
    add(at.slice);
  }
  sums.write(whole_rows);
}

// Odd padding would let two windows of 2 reach a cell.
inline bool has_small_windows_to_gather(const Slab& slab, int size, int stride) {
  const Axis<int>& depth = slab.axes[kDepth];
  return slab.axes[kHeight].slides(size, stride) && slab.axes[kWidth].slides(size, stride) &&
         depth.dilation() == 1 && !depth.adaptive &&
         (size != 2 || slab.axes[kWidth].pad_begin == 0);
}

template <bool kAverage, class T, class Access, class Shape, bool kDeep>
void launch_small_gather(const Slab& slab, cudaStream_t stream) {
  const Axis<int>& height = slab.axes[kHeight];
  const int width = slab.axes[kWidth].input();
  const Grid<int> grid(slab, Access::kCount, ceil_div(slab.axes[kDepth].input(), Shape::kSlices),
                       ceil_div(height.input() + Shape::lead(height), Shape::kRows),
                       ceil_div(width, Shape::kColumns));
  const Operand& full = slab.full;
  const uint64_t all_steps = reinterpret_cast<uintptr_t>(full.data) | full.batch_stride |
                             full.channel_stride | full.stride[kDepth] | full.stride[kHeight];
  const bool whole_rows = full.stride[kWidth] == sizeof(T) && width % Shape::kColumns == 0 &&
                          all_steps % (Shape::kColumns * sizeof(T)) == 0;
  launch(gather_small_windows<kAverage, T, Access, Shape, kDeep>, ceil_div(grid.size(), kBlockSize),
         kBlockSize, 0, stream, slab, grid, whole_rows);
}

}  // namespace cull::pool
