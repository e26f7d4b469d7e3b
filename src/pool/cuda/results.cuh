// Writes finished windows.
#pragma once

#include "pool/cuda/grid.cuh"
#include "pool/cuda/reductions.cuh"

namespace cull::pool {

// The divisor of each average in a column of windows. counted(axis, window) gives Window::counted.
template <WindowReduction Reduction, int kRows, class Int, class Counted>
__device__ __forceinline__ auto divisors_of(const ProblemOf<Int>& problem, const Place<Int>& at,
                                            const Counted& counted) {
  using Real = RealOf<typename Reduction::Element>;
  const Axis<Int>& height = problem.axes[kHeight];
  Pack<Real, kRows> divisors;
#pragma unroll
  for (Real& divisor : divisors.element) divisor = static_cast<Real>(problem.divisor);
  if (problem.divisor != 0) return divisors;
  const Real across = static_cast<Real>(counted(problem.axes[kDepth], at.slice)) *
                      static_cast<Real>(counted(problem.axes[kWidth], at.column));
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    divisors.element[row] =
        across * counted(height, lesser<Int>(at.row + row, height.output() - 1));
  }
  return divisors;
}

// Writes a column of windows from `at` down, as far as there are rows. Positions must already be
// numbered as the caller wants them in a plane.
template <WindowReduction Reduction, int kRows, class Group, class Int, class Real>
__device__ __forceinline__ void write_numbered(const ProblemOf<Int>& problem,
                                               const Group& channel_group, const Place<Int>& at,
                                               const Reduction (&windows)[kRows],
                                               const Pack<Real, kRows>& divisors) {
  const Axis<Int>& height = problem.axes[kHeight];
  const auto store = [&](const Operand& operand, const auto& make) {
    char* const first = address_of(operand, at);
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const auto made = make(row);
      char* const address = row == 0 ? first : advance(first, Int{row}, operand.stride[kHeight]);
      if (row == 0 || row < height.output() - at.row) channel_group.store(operand, address, made);
    }
  };

  store(problem.pooled, [&](int row) { return windows[row].values(divisors.element[row]); });

  if constexpr (Reduction::kIndexed) {
    const auto store_indices = [&]<class Index>(Index first) {
      store(problem.indices, [&](int row) {
        Pack<Index, Group::kCount> indices;
#pragma unroll
        for (int i = 0; i < Group::kCount; ++i) {
          indices.element[i] = first + i * static_cast<Index>(problem.numbering.channel_step) +
                               static_cast<std::make_unsigned_t<Int>>(windows[row].position[i]);
        }
        return indices;
      });
    };
    const uint64_t first = problem.first_index(at.item, at.channel);
    problem.int64_indices ? store_indices(first) : store_indices(static_cast<uint32_t>(first));
  }
}

// Writes a column of windows that have row-major positions, along axes of any kind.
template <WindowReduction Reduction, int kRows, class Group, class Int>
__device__ __forceinline__ void write_results(const ProblemOf<Int>& problem,
                                              const Group& channel_group, const Place<Int>& at,
                                              Reduction (&windows)[kRows]) {
  if constexpr (Reduction::kIndexed) {
    if (problem.numbering.column_major) {
#pragma unroll
      for (Reduction& window : windows) {
#pragma unroll
        for (Int& position : window.position) {
          position = static_cast<Int>(problem.index_in_plane(position));
        }
      }
    }
  }
  const auto counted = [](const Axis<Int>& axis, Int window) {
    return axis.window(window).counted;
  };
  write_numbered(problem, channel_group, at, windows,
                 divisors_of<Reduction, kRows>(problem, at, counted));
}

template <WindowReduction Reduction, class Group, class Int>
__device__ __forceinline__ void write_result(const ProblemOf<Int>& problem,
                                             const Group& channel_group, const Place<Int>& at,
                                             const Reduction& window) {
  Reduction windows[] = {window};
  write_results(problem, channel_group, at, windows);
}

}  // namespace cull::pool
