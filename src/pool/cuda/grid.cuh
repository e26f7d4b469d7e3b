// How work is numbered, so that neighbouring threads touch neighbouring memory in either layout.
#pragma once

#include <algorithm>

#include "core/cuda/device.cuh"
#include "pool/cuda/channel_group.cuh"

namespace cull::pool {

template <class Int>
struct Place {
  Int item, channel, slice, row, column;
};

template <class Int>
__device__ __forceinline__ char* address_of_slice(const Operand& operand, const Place<Int>& at,
                                                  Int slice) {
  using Count = std::make_unsigned_t<Int>;  // saves extending a sign
  return operand.at(static_cast<Count>(at.item), static_cast<Count>(at.channel),
                    static_cast<Count>(slice));
}

template <class Int>
__device__ __forceinline__ char* address_of(const Operand& operand, const Place<Int>& at) {
  char* const row =
      advance(address_of_slice(operand, at, at.slice), at.row, operand.stride[kHeight]);
  return advance(row, at.column, operand.stride[kWidth]);
}

template <class Int>
class Grid {
 public:
  // A piece of work takes `channels` channels. The other counts are of pieces.
  Grid(const ProblemOf<Int>& problem, int channels, int64_t slices, int64_t rows, int64_t columns)
      : slices_(slices), rows_(rows), columns_(columns), channels_(channels) {
    const int64_t groups = ceil_div(problem.channels, channels);
    (problem.channels_last ? inner_groups_ : outer_groups_) = DivisorOf<Int>(groups);
    size_ = static_cast<Int>(problem.batch * groups * slices * rows * columns);
  }

  [[nodiscard]] CULL_HOST_DEVICE Int size() const { return size_; }

  [[nodiscard]] __device__ __forceinline__ Place<Int> place(Int number) const {
    Place<Int> at;
    const Int inner_group = take_digit(number, inner_groups_);
    at.column = take_digit(number, columns_);
    at.row = take_digit(number, rows_);
    at.slice = take_digit(number, slices_);
    at.channel = (inner_group + take_digit(number, outer_groups_)) * channels_;
    at.item = number;
    return at;
  }

 private:
  DivisorOf<Int> inner_groups_{1}, outer_groups_{1}, slices_, rows_, columns_;
  int channels_;
  Int size_;
};

// Caps the blocks of a kernel that strides over its work, so that a launch's size is no limit.
inline int64_t strided_blocks(int64_t blocks) { return std::min<int64_t>(blocks, 1 << 22); }

__device__ __forceinline__ int thread_number() { return blockIdx.x * kBlockSize + threadIdx.x; }

template <class Int, class Visit>
__device__ __forceinline__ void for_each_place(const Grid<Int>& grid, const Visit& visit) {
  for (int64_t number = thread_number(); number < grid.size(); number += gridDim.x * kBlockSize) {
    visit(grid.place(static_cast<Int>(number)));
  }
}

__device__ __forceinline__ int clamp_to_axis(int place, int size) {
  return lesser(greater(place, 0), size - 1);
}

__device__ __forceinline__ bool is_below(int place, int size) {
  return static_cast<uint32_t>(place) < static_cast<uint32_t>(size);
}

}  // namespace cull::pool
