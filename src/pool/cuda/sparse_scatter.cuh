// The backward pass of max pooling where few windows share an input. One kernel clears the result.
// In another, a thread takes a window, and looks among those that reach its index for others with
// the same. The first of them writes their sum.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/indexed_inputs.cuh"

namespace cull::pool {

// Gives false if an earlier window has the same index, or if `window` does not reach it. `sum`
// starts as the window's own gradient.
template <class T>
__device__ __forceinline__ bool sum_if_first(const Compact& problem, const Spot& window,
                                             uint32_t index, const Spot& input, RealOf<T>& sum) {
  Range<int> reaching[kSpatialAxes];
  Spot from = window;
  int count = 1, earlier = 0;
  bool reaches = true;
#pragma unroll
  for (int i = 0; i < kSpatialAxes; ++i) {
    reaching[i] = problem.axes[i].reaching(input.along[i], input.along[i]);
    from.along[i] = reaching[i].first;
    const int length = reaching[i].end - reaching[i].first;
    const int place = window.along[i] - reaching[i].first;
    reaches &= (place >= 0) & (place < length);
    count *= length;
    earlier = earlier * length + place;
  }
  if (!reaches || count == 1) return reaches;
  sum = 0;
#pragma unroll 1
  for (int left = count; left > 0; left -= kNeighboursInFlight, earlier -= kNeighboursInFlight) {
    uint32_t indices[kNeighboursInFlight];
    T gradients[kNeighboursInFlight];
#pragma unroll
    for (int i = 0; i < kNeighboursInFlight; ++i) {
      indices[i] = load_aligned<uint32_t>(problem.indices.data + problem.indices.bytes.to(from));
      gradients[i] = load_aligned<T>(problem.pooled.data + problem.pooled.bytes.to(from));
      auto& [slice, row, column] = from.along;
      if (i + 1 < left && ++column == reaching[kWidth].end) {
        column = reaching[kWidth].first;
        if (++row == reaching[kHeight].end) row = reaching[kHeight].first, ++slice;
      }
    }
    bool is_first = true;
#pragma unroll
    for (int i = 0; i < kNeighboursInFlight; ++i) {
      const bool same = (i < left) & (indices[i] == index);
      is_first &= !same | (i >= earlier);
      if (same) sum += static_cast<RealOf<T>>(gradients[i]);
    }
    if (!is_first) return false;
  }
  return true;
}

// It starts while clear_gradients runs, which writes nothing that it reads.
template <class T>
__global__ void __launch_bounds__(kBlockSize)
    scatter_sparsely(int windows, const __grid_constant__ Compact problem) {
  const Spot window = problem.spot<Plane::kPooled, true>(lesser(thread_number(), windows - 1));
  const auto index =
      load_aligned<uint32_t>(problem.indices.data + problem.indices.bytes.to(window));
  RealOf<T> sum = 0;  // added to, so that -0 becomes 0 as in the other kernels
  sum += static_cast<RealOf<T>>(
      load_aligned<T>(problem.pooled.data + problem.pooled.bytes.to(window)));
  const Spot input = input_at(problem, window, index);
  const bool writes = thread_number() < windows && is_in_plane(problem, input) &&
                      sum_if_first<T>(problem, window, index, input, sum);
  await_earlier_kernels();
  if (writes) store_aligned(problem.full.data + problem.full.bytes.to(input), static_cast<T>(sum));
}

// Gives false if the slab, which must pass has_no_gaps, is not compact.
template <class T>
bool try_sparse_scatter(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  const std::optional<Compact> problem = compacted(slab);
  if (!problem) return false;
  const auto windows = static_cast<int>(problem->planes * slab.pooled_plane());
  launch_clear(gpu, slab, stream);
  launch_early(gpu, scatter_sparsely<T>, ceil_div(windows, kBlockSize), kBlockSize, 0, stream,
               windows, *problem);
  return true;
}

}  // namespace cull::pool
