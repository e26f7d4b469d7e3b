// The backward pass of any geometry: a thread for each input, which visits the windows around it.
#pragma once

#include "pool/cuda/gradients.cuh"

namespace cull::pool {

template <class Gradient, class Access, class Int>
__global__ void __launch_bounds__(kBlockSize)
    gather_gradients(const __grid_constant__ ProblemOf<Int> problem,
                     const __grid_constant__ Grid<Int> grid) {
  using T = typename Gradient::Element;
  using Real = RealOf<T>;
  const Axis<Int>&depth = problem.axes[kDepth], &height = problem.axes[kHeight],
        &width = problem.axes[kWidth];
  for (int64_t number = thread_number(); number < grid.size(); number += gridDim.x * kBlockSize) {
    const Place<Int> at = grid.place(static_cast<Int>(number));
    const Access lanes(at.channel, problem.channels);
    const int64_t (&step)[kSpatialAxes] = problem.numbering.step;
    const int64_t own = problem.first_index(at.item, at.channel) + at.slice * step[kDepth] +
                        at.row * step[kHeight] + at.column * step[kWidth];
    const Range<Int> slices = depth.reaching(at.slice, at.slice);
    const Range<Int> rows = height.reaching(at.row, at.row);
    const Range<Int> columns = width.reaching(at.column, at.column);

    Sums<T, Access::kCount> sums{};
    Place<Int> from = at;
#pragma unroll 1
    for (from.slice = slices.first; from.slice < slices.end; ++from.slice) {
      const Window<Int> deep = depth.window(from.slice);
#pragma unroll 1
      for (from.row = rows.first; from.row < rows.end; ++from.row) {
        const Window<Int> high = height.window(from.row);
        const bool row_holds = depth.holds(deep, at.slice) && height.holds(high, at.row);
#pragma unroll 1
        for (from.column = columns.first; from.column < columns.end; ++from.column) {
          const Window<Int> wide = width.window(from.column);
          Gradient::load(problem, lanes, address_of(problem.pooled, from),
                         address_of(problem.indices, from), true,
                         reciprocal(problem.template divisor_of<Real>(deep.counted, high.counted,
                                                                      wide.counted)))
              .add_to(sums, own, row_holds && width.holds(wide, at.column));
        }
      }
    }
    write_sums<T>(problem, lanes, address_of(problem.full, at), sums);
  }
}

template <class Gradient, class Access, class Int>
void launch_gather(const ProblemOf<Int>& problem, cudaStream_t stream) {
  const Grid<Int> grid(problem, Access::kCount, problem.axes[kDepth].input(),
                       problem.axes[kHeight].input(), problem.axes[kWidth].input());
  launch(gather_gradients<Gradient, Access, Int>, strided_blocks(ceil_div(grid.size(), kBlockSize)),
         kBlockSize, 0, stream, problem, grid);
}

}  // namespace cull::pool
