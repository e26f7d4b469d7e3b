// What one window gives back to the inputs in it, lane by lane. Backward kernels gather these, in
// the row-major order of the windows. Each kind offers:
//   load(...)              reads a window's; one that does not count gives nothing
//   add_to(sums, index, inside)   adds its part for the input with that index
#pragma once

#include "pool/cuda/grid.cuh"

namespace cull::pool {

template <class T, int kLanes>
using Sums = Pack<RealOf<T>, kLanes>;

template <class T, class Access, class Int>
struct MaxGradient {
  using Element = T;
  // Where a plane has 32-bit positions, an index's low half tells them apart.
  using Index = std::make_unsigned_t<Int>;
  static constexpr int kLanes = Access::kCount;

  Sums<T, kLanes> gradient;
  Pack<Index, kLanes> index;  // as it would be in the first lane's plane

  static __device__ __forceinline__ MaxGradient load(const ProblemOf<Int>& problem,
                                                     const Access& lanes, char* gradient_at,
                                                     char* index_at, bool counts,
                                                     RealOf<T> /*weight*/) {
    const auto loaded = lanes.template load<T>(problem.pooled, gradient_at);
    MaxGradient made;
    made.index = load_indices(problem, lanes, index_at);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      made.gradient.lane[i] = counts ? static_cast<RealOf<T>>(loaded.lane[i]) : 0;
      made.index.lane[i] -= i * static_cast<Index>(problem.numbering.channel_step);
    }
    return made;
  }

  __device__ __forceinline__ void add_to(Sums<T, kLanes>& sums, Index own, bool /*inside*/) const {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (index.lane[i] == own) sums.lane[i] += gradient.lane[i];
    }
  }

 private:
  static __device__ __forceinline__ Pack<Index, kLanes> load_indices(const ProblemOf<Int>& problem,
                                                                     const Access& lanes,
                                                                     char* address) {
    if constexpr (sizeof(Int) == 8) {
      static_assert(kLanes == 1);
      return {static_cast<Index>(problem.read_index(address))};
    } else if constexpr (kLanes == 1 || !Access::kArePacked) {
      return lanes.template load<Index>(problem.indices, address);
    } else {
      // Both widths without a branch, which would keep loads from being in flight together.
      using Half = Pack<Index, kLanes>;
      const bool wide = problem.int64_indices;
      const Pack<Half, 2> halves{load_aligned<Half>(address),
                                 load_aligned<Half>(address + (wide ? sizeof(Half) : 0))};
      Half indices;
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        indices.lane[i] =
            wide ? halves.lane[2 * i / kLanes].lane[2 * i % kLanes] : halves.lane[0].lane[i];
      }
      return indices;
    }
  }
};

template <class T, class Access, class Int>
struct AverageGradient {
  using Element = T;
  static constexpr int kLanes = Access::kCount;

  Sums<T, kLanes> share;

  static __device__ __forceinline__ AverageGradient load(const ProblemOf<Int>& problem,
                                                         const Access& lanes, char* gradient_at,
                                                         char* /*index_at*/, bool counts,
                                                         RealOf<T> weight) {
    const auto loaded = lanes.template load<T>(problem.pooled, gradient_at);
    AverageGradient made;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      made.share.lane[i] = counts ? static_cast<RealOf<T>>(loaded.lane[i]) * weight : 0;
    }
    return made;
  }

  __device__ __forceinline__ void add_to(Sums<T, kLanes>& sums, uint64_t /*own*/,
                                         bool inside) const {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (inside) sums.lane[i] += share.lane[i];
    }
  }
};

// Within a unit in the last place, and exact for powers of two.
__device__ __forceinline__ float reciprocal(float value) { return __fdividef(1, value); }

__device__ __forceinline__ double reciprocal(double value) { return 1 / value; }

template <class T, class Access, class Int>
__device__ __forceinline__ void write_sums(const ProblemOf<Int>& problem, const Access& lanes,
                                           char* address, const Sums<T, Access::kCount>& sums) {
  Pack<T, Access::kCount> rounded;
#pragma unroll
  for (int i = 0; i < Access::kCount; ++i) rounded.lane[i] = static_cast<T>(sums.lane[i]);
  lanes.store(problem.full, address, rounded);
}

}  // namespace cull::pool
