// Moves long rows of an inner axis to and from dense rows, so that both sides use whole sectors.
#pragma once

#include <algorithm>
#include <bit>

#include "core/cuda/early.cuh"
#include "sort/cuda/tensor_rows.cuh"
#include "sort/cuda/tile.cuh"

namespace cull::sort {

// A block takes a patch: a run of each of some neighbouring rows.
class Patches {
 public:
  // The patch is read across its rows and written along them, or the reverse.
  Patches(const Problem& problem, uint32_t length, bool reads_across)
      : rows_in_line_(problem.row_axes[0].size.value()),
        length_(length),
        down_(ceil_div(rows_in_line_, kMostRows)),
        rows_(ceil_div(rows_in_line_, down_.value())),
        run_(kMostItems / rows_ / kWarpSize * kWarpSize),
        along_(ceil_div(length, run_)),
        in_{Divisor(reads_across ? rows_ : run_), reads_across},
        out_{Divisor(reads_across ? run_ : rows_), !reads_across} {}

  [[nodiscard]] int64_t count(const Problem& problem) const {
    return int64_t{problem.rows} / rows_in_line_ * down_.value() * along_.value();
  }

  struct Patch {
    uint32_t first_row, rows, first, length;
  };

  __device__ Patch own() const {
    uint32_t line = blockIdx.x;
    const uint32_t in_line = take_digit(line, down_) * rows_;
    const uint32_t first = take_digit(line, along_) * run_;
    return {line * rows_in_line_ + in_line, min(rows_, rows_in_line_ - in_line), first,
            min(run_, length_ - first)};
  }

  // Calls store(row, i, load(row, i)), with rows counted from the patch's first.
  template <class Load, class Store>
  __device__ void move(const Patch& patch, const Load& load, const Store& store) const {
    using Value = decltype(load(0U, 0U));
    __shared__ Value values[kMostItems + kMostRows];
    Value own[kTransposeItems];
#pragma unroll
    for (int i = 0; i < kTransposeItems; ++i) {
      const auto [row, element] = in_(i * kTransposeThreads + threadIdx.x);
      own[i] = load(min(row, patch.rows - 1), patch.first + min(element, patch.length - 1));
    }
#pragma unroll
    for (int i = 0; i < kTransposeItems; ++i) {
      const uint32_t item = i * kTransposeThreads + threadIdx.x;
      const auto [row, element] = in_(item);
      if (item < rows_ * run_) values[row * (run_ + 1) + element] = own[i];
    }
    __syncthreads();
#pragma unroll 2
    for (uint32_t item = threadIdx.x; item < rows_ * run_; item += kTransposeThreads) {
      const auto [row, element] = out_(item);
      if (row < patch.rows && element < patch.length) {
        store(row, patch.first + element, values[row * (run_ + 1) + element]);
      }
    }
  }

 private:
  static constexpr int kMostRows = 32;
  static constexpr int kMostItems = kTransposeThreads * kTransposeItems;

  uint32_t rows_in_line_;
  uint32_t length_;
  Divisor down_;  // patches side by side in a line of rows
  uint32_t rows_;
  uint32_t run_;
  Divisor along_;
  Walk in_, out_;
};

template <class Element>
__global__ void __launch_bounds__(kTransposeThreads)
    gather_rows(const __grid_constant__ Problem problem, const __grid_constant__ Patches patches,
                Element* dense) {
  const Patches::Patch patch = patches.own();
  const auto top = Cursor<kInput, false>::of(problem, patch.first_row);
  patches.move(
      patch,
      [&](uint32_t row, uint32_t i) -> KeyOf<Element> {
        return top.later(problem, row).at(problem, i).template at<Element>(0);
      },
      [&](uint32_t row, uint32_t i, KeyOf<Element> bits) {
        dense[int64_t{patch.first_row + row} * problem.length + i] = bits;
      });
}

// `sorted[n]` is the nth entry of dense rows.
template <class Key, class Sorted>
__global__ void __launch_bounds__(kTransposeThreads)
    scatter_rows(Sorted sorted, const __grid_constant__ Patches patches,
                 const __grid_constant__ TensorSink<Key, false> sink) {
  const Patches::Patch patch = patches.own();
  const auto top = sink.row(patch.first_row);
  await_earlier_kernels();
  patches.move(
      patch,
      [&](uint32_t row, uint32_t rank) {
        return sorted[int64_t{patch.first_row + row} * sink.source.problem.length + rank];
      },
      [&](uint32_t row, uint32_t rank, KeyedIndex<Key> entry) {
        sink.store(sink.later(top, row), rank, entry);
      });
}

// Copies the input's rows to `dense`, and returns the problem that reads them there.
inline Problem gather_input(Problem problem, void* dense, cudaStream_t stream) {
  View& input = problem.operands[kInput];
  const Patches patches(problem, problem.length, true);
  with_bits_of(input.dtype, [&]<class Element>(Element) {
    launch(gather_rows<Element>, patches.count(problem), kTransposeThreads, 0, stream, problem,
           patches, static_cast<Element*>(dense));
  });
  input.data = static_cast<char*>(dense);
  input.stride[0] = size_of(input.dtype);
  int64_t stride = input.stride[0] * problem.length;
  for (int axis = 0; axis < problem.row_axis_count; ++axis) {
    problem.row_axes[axis].stride[kInput] = stride;
    stride *= problem.row_axes[axis].size.value();
  }
  return problem;
}

template <class Key, class Sorted>
void scatter_outputs(const CudaDevice& device, Sorted sorted, const TensorSink<Key, false>& sink,
                     cudaStream_t stream) {
  const Problem& problem = sink.source.problem;
  const Patches patches(problem, problem.k, false);
  launch_early(device, scatter_rows<Key, Sorted>, patches.count(problem), kTransposeThreads, 0,
               stream, sorted, patches, sink);
}

}  // namespace cull::sort
