// The backward pass of any geometry. A thread owns a column of inputs, and visits the windows that
// reach them.
#pragma once

#include "pool/cuda/gradients.cuh"

namespace cull::pool {

template <bool kAverage, class T, class Group, int kRows, class Int>
__device__ __forceinline__ void gather_column(const ProblemOf<Int>& problem,
                                              const Group& channel_group, const Place<Int>& at,
                                              Sums<T, Group::kCount> (&sums)[kRows]) {
  const Axis<Int>& depth = problem.axes[kDepth];
  const Axis<Int>& height = problem.axes[kHeight];
  const Axis<Int>& width = problem.axes[kWidth];
  const Range<Int> slices = depth.reaching(at.slice, at.slice);
  const Range<Int> rows = height.reaching(at.row, lesser<Int>(at.row + kRows, height.input()) - 1);
  const Range<Int> columns = width.reaching(at.column, at.column);
  const IndexBits<Int> own = index_of(problem, at);

  Place<Int> from = at;
#pragma unroll 1
  for (from.slice = slices.first; from.slice < slices.end; ++from.slice) {
    const Window<Int> deep = depth.window(from.slice);
    if (kAverage && !depth.holds(deep, at.slice)) continue;
#pragma unroll 1
    for (from.row = rows.first; from.row < rows.end; ++from.row) {
      const Window<Int> high = height.window(from.row);
      Sums<T, Group::kCount> shares{};
#pragma unroll 2
      for (from.column = columns.first; from.column < columns.end; ++from.column) {
        const Window<Int> wide = width.window(from.column);
        const auto gradients =
            load_gradients<T>(problem.pooled, channel_group, address_of(problem.pooled, from),
                              !kAverage || width.holds(wide, at.column));
        if constexpr (kAverage) {
          add_weighted(shares, gradients,
                       reciprocal(problem.template divisor_of<RealOf<T>>(deep.counted, high.counted,
                                                                         wide.counted)));
        } else {
          const auto indices =
              load_indices(problem, channel_group, address_of(problem.indices, from));
#pragma unroll
          for (int i = 0; i < kRows; ++i) {
            add_where_indexed(sums[i], gradients, indices, own + i * step_of(problem, kHeight));
          }
        }
      }
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (kAverage) add_weighted(sums[i], shares, RealOf<T>{1}, height.holds(high, at.row + i));
      }
    }
  }
}

template <bool kAverage, class T, class Group, int kRows, class Int>
__global__ void __launch_bounds__(kBlockSize)
    gather_gradients(const __grid_constant__ ProblemOf<Int> problem,
                     const __grid_constant__ Grid<Int> grid) {
  for_each_place(grid, [&](Place<Int> at) {
    at.row *= kRows;
    const Group channel_group(at.channel, problem.channels);
    Sums<T, Group::kCount> sums[kRows] = {};
    gather_column<kAverage, T>(problem, channel_group, at, sums);
    char* const first = address_of(problem.full, at);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      if (i > 0 && at.row + i >= problem.axes[kHeight].input()) break;
      channel_group.store(problem.full, advance(first, Int{i}, problem.full.stride[kHeight]),
                          rounded<T>(sums[i]));
    }
  });
}

template <bool kAverage, class T, class Group, int kRows, class Int>
void launch_gather(const ProblemOf<Int>& problem, cudaStream_t stream) {
  const Grid<Int> grid(problem, Group::kCount, problem.axes[kDepth].input(),
                       ceil_div(problem.axes[kHeight].input(), kRows),
                       problem.axes[kWidth].input());
  launch(gather_gradients<kAverage, T, Group, kRows, Int>,
         strided_blocks(ceil_div(grid.size(), kBlockSize)), kBlockSize, 0, stream, problem, grid);
}

}  // namespace cull::pool
