// The backward pass with a thread for each input, for windows that are evenly spaced and not
// dilated. The short code starts soonest. Its sums are those of gather.cuh.
#pragma once

#include "pool/cuda/compact.cuh"
#include "pool/cuda/gradients.cuh"

namespace cull::pool {

template <bool kAverage, class T, bool kDeep>
__global__ void __launch_bounds__(kBlockSize)
    gather_plainly(int inputs, const __grid_constant__ Compact problem) {
  using Real = RealOf<T>;
  constexpr int kInFlight = kPlainGradientsInFlight;
  if (thread_number() >= inputs) return;
  const auto& [depth, height, width] = problem.axes;
  const Spot at = problem.spot<Plane::kFull, kDeep>(thread_number());
  const auto reaching = [&](int axis) {
    return problem.axes[axis].reaching_evenly(at.along[axis], at.along[axis]);
  };
  const Range<int> slices = kDeep ? reaching(kDepth) : Range<int>{0, 1};
  const Range<int> rows = reaching(kHeight), columns = reaching(kWidth);
  const uint32_t own_index =
      static_cast<uint32_t>(problem.first_index_of(at)) +
      (at.along[kDepth] * height.input() + at.along[kHeight]) * width.input() + at.along[kWidth];
  const Real common_weight = kAverage ? reciprocal(static_cast<Real>(problem.divisor)) : 0;

  Real sum = 0;
#pragma unroll 1
  for (int slice = slices.first; slice < slices.end; ++slice) {
#pragma unroll 1
    for (int row = rows.first; row < rows.end; ++row) {
      Real shares = 0;
#pragma unroll 1
      for (int column = columns.first; column < columns.end; column += kInFlight) {
        T gradients[kInFlight];
        uint32_t indices[kInFlight];
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const Spot from{at.item, at.channel, {slice, row, lesser(column + i, columns.end - 1)}};
          gradients[i] = load_aligned<T>(problem.pooled.data + problem.pooled.bytes.to(from));
          if constexpr (!kAverage) {
            indices[i] =
                load_aligned<uint32_t>(problem.indices.data + problem.indices.bytes.to(from));
          }
        }
#pragma unroll
        for (int i = 0; i < kInFlight; ++i) {
          const auto gradient = static_cast<Real>(gradients[i]);
          if (i > 0 && column + i >= columns.end) break;
          if constexpr (kAverage) {
            shares = fma(gradient, common_weight, shares);
          } else if (indices[i] == own_index) {
            sum += gradient;
          }
        }
      }
      if (kAverage) sum += shares;
    }
  }
  store_aligned(problem.full.data + problem.full.bytes.to(at), static_cast<T>(sum));
}

// Gives false if the slab, which must pass can_gather_plainly, is not compact.
template <bool kAverage, class T>
bool try_plain_gather(const Slab& slab, cudaStream_t stream) {
  const std::optional<Compact> problem = compacted(slab);
  if (!problem) return false;
  const auto inputs = static_cast<int>(problem->planes * slab.full_plane());
  launch(is_flat(slab) ? gather_plainly<kAverage, T, false> : gather_plainly<kAverage, T, true>,
         ceil_div(inputs, kBlockSize), kBlockSize, 0, stream, inputs, *problem);
  return true;
}

}  // namespace cull::pool
