// The backward pass of square windows whose size and stride are known when compiling. A thread owns
// a cell of inputs, a stride wide and several high, and reads each window that reaches it once.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// Unless kDeep, a window is one slice deep.
template <class Group, int kSizeOfWindow, int kStrideOfWindow, bool kIsDeep>
struct Cell {
  static constexpr int kSize = kSizeOfWindow;
  static constexpr int kStride = kStrideOfWindow;
  static constexpr bool kDeep = kIsDeep;
  static constexpr CellTuning kTuning =
      cell_tuning({.size = kSize, .stride = kStride, .packed = Group::kCount > 1, .deep = kDeep});
  static constexpr int kStridesDown = kTuning.strides_down;
  static constexpr int kSlices = kTuning.slices;
  static constexpr int kBlocks = kTuning.resident_blocks;
  static constexpr int kRows = kStridesDown * kStride;
  static constexpr int kColumns = kStride;
  // The windows that reach a cell.
  static constexpr int kAcross = ceil_div(kSize, kStride);
  static constexpr int kDown = kStridesDown + kAcross - 1;

  // A cell starts on the same row as a window does, which may be above the input.
  static CULL_HOST_DEVICE int lead(const Axis<int>& height) {
    return height.pad_begin & (kStride - 1);
  }

  static CULL_HOST_DEVICE constexpr bool reaches(int window_down, int row) {
    const int tap = row - (window_down - (kAcross - 1)) * kStride;
    return tap >= 0 && tap < kSize;
  }
};

template <class T, class Group, class Cell>
class CellSums {
 public:
  __device__ __forceinline__ CellSums(const Slab& slab, const Place<int>& at)
      : slab_(slab),
        at_(at),
        channel_group_(at.channel, slab.channels),
        top_(first_window(slab.axes[kHeight], at.row)),
        left_(first_window(slab.axes[kWidth], at.column + Cell::kColumns - 1)) {
    const auto weight_of = [](const Axis<int>& axis, int window) {
      return reciprocal(static_cast<float>(axis.undilated_window(window).counted));
    };
#pragma unroll
    for (float& weight : row_weights_) weight = 1;
#pragma unroll
    for (float& weight : column_weights_) weight = 1;
    if (slab.divisor != 0) return;
#pragma unroll
    for (int y = 0; y < Cell::kDown; ++y)
      row_weights_[y] = weight_of(slab.axes[kHeight], row_of(y));
#pragma unroll
    for (int x = 0; x < Cell::kAcross; ++x) {
      column_weights_[x] = weight_of(slab.axes[kWidth], column_of(x));
    }
  }

  // Takes in the gradients of one slice of max windows.
  __device__ __forceinline__ void add_at_indices(int slice) {
    Gradients gradients[Cell::kDown][Cell::kAcross];
    Pack<uint32_t, Group::kCount> indices[Cell::kDown][Cell::kAcross];
#pragma unroll
    for (int y = 0; y < Cell::kDown; ++y) {
#pragma unroll
      for (int x = 0; x < Cell::kAcross; ++x) {
        gradients[y][x] =
            load_gradients<T>(slab_.pooled, channel_group_, window_in(slab_.pooled, slice, y, x),
                              (row_of(y) == top_ + y) & (column_of(x) == left_ + x));
        indices[y][x] = load_indices(slab_, channel_group_, window_in(slab_.indices, slice, y, x));
      }
    }
    for_each_input([&](int z, int row, int column) {
      const uint32_t own = index_of(slab_, at_) + z * step_of(slab_, kDepth) +
                           row * step_of(slab_, kHeight) + column * step_of(slab_, kWidth);
#pragma unroll
      for (int y = 0; y < Cell::kDown; ++y) {
#pragma unroll
        for (int x = 0; x < Cell::kAcross; ++x) {
          if (!Cell::reaches(y, row)) continue;
          add_where_indexed(sums_[z][row][column], gradients[y][x], indices[y][x], own);
        }
      }
    });
  }

  // Takes in one slice of averages, one axis after another. A common divisor goes with the depth.
  __device__ __forceinline__ void add_shares(int slice) {
    const Window<int> deep = slab_.axes[kDepth].undilated_window(slice);
    const float slice_weight = reciprocal(slab_.divisor_of<float>(deep.counted, 1, 1));
    Gradients across[Cell::kDown][Cell::kColumns] = {};
#pragma unroll
    for (int y = 0; y < Cell::kDown; ++y) {
#pragma unroll
      for (int x = 0; x < Cell::kAcross; ++x) {
        const Gradients gradients =
            load_gradients<T>(slab_.pooled, channel_group_, window_in(slab_.pooled, slice, y, x),
                              row_of(y) == top_ + y);
        const int tap = at_.column + slab_.axes[kWidth].pad_begin - (left_ + x) * Cell::kStride;
#pragma unroll
        for (int column = 0; column < Cell::kColumns; ++column) {
          const bool inside = (column_of(x) == left_ + x) & is_below(tap + column, Cell::kSize);
          add_weighted(across[y][column], gradients, column_weights_[x], inside);
        }
      }
    }
    for_each_input([&](int z, int row, int column) {
      Gradients down{};
#pragma unroll
      for (int y = 0; y < Cell::kDown; ++y) {
        if (Cell::reaches(y, row)) add_weighted(down, across[y][column], row_weights_[y]);
      }
      const bool inside = Cell::kSlices == 1 || is_below(at_.slice + z - deep.first, deep.taps);
      add_weighted(sums_[z][row][column], down, slice_weight, inside);
    });
  }

  // With `whole_rows`, each row of the cell is in the tensor, dense and aligned.
  __device__ __forceinline__ void write(bool whole_rows) const {
    using Elements = Pack<T, Group::kCount>;
    const Operand& full = slab_.full;
    const auto for_each_row = [&](const auto& write_row) {
#pragma unroll
      for (int z = 0; z < Cell::kSlices; ++z) {
        if (z > 0 && at_.slice + z >= slab_.axes[kDepth].input()) break;
        char* const first =
            advance(address_of_slice(full, at_, at_.slice + z), at_.column, full.stride[kWidth]);
#pragma unroll
        for (int row = 0; row < Cell::kRows; ++row) {
          write_row(advance(first, at_.row + row, full.stride[kHeight]), sums_[z][row],
                    is_below(at_.row + row, slab_.axes[kHeight].input()));
        }
      }
    };
    if (Group::kCount == 1 && whole_rows) {
      return for_each_row([&](char* address, const auto& sums, bool exists) {
        Pack<Elements, Cell::kColumns> row;
#pragma unroll
        for (int i = 0; i < Cell::kColumns; ++i) row.element[i] = rounded<T>(sums[i]);
        if (exists) store_aligned(address, row);
      });
    }
    for_each_row([&](char* address, const auto& sums, bool exists) {
#pragma unroll
      for (int i = 0; i < Cell::kColumns; ++i, address += full.stride[kWidth]) {
        const Elements elements = rounded<T>(sums[i]);
        if (exists & (i == 0 || at_.column + i < slab_.axes[kWidth].input())) {
          store_aligned(address, elements);
        }
      }
    });
  }

 private:
  using Gradients = Sums<T, Group::kCount>;

  static __device__ __forceinline__ int first_window(const Axis<int>& axis, int place) {
    return static_cast<uint32_t>(place + axis.pad_begin) / Cell::kStride - (Cell::kAcross - 1);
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
    for (int i = 0; i < Cell::kRows * Cell::kColumns * Cell::kSlices; ++i) {
      visit(i % Cell::kSlices, i / Cell::kSlices / Cell::kColumns,
            i / Cell::kSlices % Cell::kColumns);
    }
  }

  const Slab& slab_;
  const Place<int> at_;
  const Group channel_group_;
  const int top_, left_;                                            // the first window
  float row_weights_[Cell::kDown], column_weights_[Cell::kAcross];  // of an average's windows
  Gradients sums_[Cell::kSlices][Cell::kRows][Cell::kColumns] = {};
};

template <bool kAverage, class T, class Group, class Cell>
__global__ void __launch_bounds__(kBlockSize, Cell::kBlocks)
    gather_small_windows(const __grid_constant__ Slab slab, const __grid_constant__ Grid<int> grid,
                         bool whole_rows) {
  if (thread_number() >= grid.size()) return;
  const Axis<int>& depth = slab.axes[kDepth];
  Place<int> at = grid.place(thread_number());
  at.slice *= Cell::kSlices;
  at.row = at.row * Cell::kRows - Cell::lead(slab.axes[kHeight]);
  at.column *= Cell::kColumns;
  CellSums<T, Group, Cell> sums(slab, at);
  const auto add = [&](int slice) {
    kAverage ? sums.add_shares(slice) : sums.add_at_indices(slice);
  };
  if constexpr (Cell::kDeep) {
    const Range<int> slices =
        depth.reaching_evenly(at.slice, lesser(at.slice + Cell::kSlices, depth.input()) - 1);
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

template <bool kAverage, class T, class Group, class Cell>
void launch_small_gather(const Slab& slab, cudaStream_t stream) {
  const Axis<int>& height = slab.axes[kHeight];
  const int width = slab.axes[kWidth].input();
  const Grid<int> grid(slab, Group::kCount, ceil_div(slab.axes[kDepth].input(), Cell::kSlices),
                       ceil_div(height.input() + Cell::lead(height), Cell::kRows),
                       ceil_div(width, Cell::kColumns));
  const Operand& full = slab.full;
  const uint64_t all_steps = reinterpret_cast<uintptr_t>(full.data) | full.batch_stride |
                             full.channel_stride | full.stride[kDepth] | full.stride[kHeight];
  const bool whole_rows = full.stride[kWidth] == sizeof(T) && width % Cell::kColumns == 0 &&
                          all_steps % (Cell::kColumns * sizeof(T)) == 0;
  launch(gather_small_windows<kAverage, T, Group, Cell>, ceil_div(grid.size(), kBlockSize),
         kBlockSize, 0, stream, slab, grid, whole_rows);
}

}  // namespace cull::pool
