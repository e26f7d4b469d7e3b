// Reads and writes for the backward kernels. They add up an input's gradients in a fixed order and
// write it once, so there is no clearing and no atomic.
#pragma once

#include "pool/cuda/grid.cuh"

namespace cull::pool {

template <class T, int kLanes>
using Sums = Pack<RealOf<T>, kLanes>;

// Zeros unless it counts.
template <class T, class Access>
__device__ __forceinline__ Sums<T, Access::kCount> load_gradients(const Operand& pooled,
                                                                  const Access& lanes,
                                                                  char* address, bool counts) {
  const auto loaded = lanes.template load<T>(pooled, address);
  Sums<T, Access::kCount> gradients;
#pragma unroll
  for (int i = 0; i < Access::kCount; ++i) {
    gradients.lane[i] = counts ? static_cast<RealOf<T>>(loaded.lane[i]) : 0;
  }
  return gradients;
}

// Where a plane has 32-bit positions, the low half of an index tells them apart.
template <class Int>
using IndexBits = std::make_unsigned_t<Int>;

// Each as it would be in the first lane's plane.
template <class Access, class Int>
__device__ __forceinline__ auto load_indices(const ProblemOf<Int>& problem, const Access& lanes,
                                             char* address) {
  constexpr int kLanes = Access::kCount;
  using Indices = Pack<IndexBits<Int>, kLanes>;
  Indices indices;
  if constexpr (sizeof(Int) == 8) {
    static_assert(kLanes == 1);
    indices.lane[0] = problem.read_index(address);
  } else if constexpr (kLanes == 1 || !Access::kArePacked) {
    indices = lanes.template load<IndexBits<Int>>(problem.indices, address);
  } else {
    // Both widths without a branch, which would keep loads from being in flight together.
    const bool wide = problem.int64_indices;
    const Indices halves[] = {load_aligned<Indices>(address),
                              load_aligned<Indices>(address + (wide ? sizeof(Indices) : 0))};
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      indices.lane[i] = wide ? halves[2 * i / kLanes].lane[2 * i % kLanes] : halves[0].lane[i];
    }
  }
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    indices.lane[i] -= i * static_cast<IndexBits<Int>>(problem.numbering.channel_step);
  }
  return indices;
}

template <class Int>
__device__ __forceinline__ IndexBits<Int> step_of(const ProblemOf<Int>& problem, int axis) {
  return static_cast<IndexBits<Int>>(problem.numbering.step[axis]);
}

template <class Int>
__device__ __forceinline__ IndexBits<Int> index_of(const ProblemOf<Int>& problem,
                                                   const Place<Int>& at) {
  return static_cast<IndexBits<Int>>(problem.first_index(at.item, at.channel)) +
         at.slice * step_of(problem, kDepth) + at.row * step_of(problem, kHeight) +
         at.column * step_of(problem, kWidth);
}

template <class Real, class Index, int kLanes>
__device__ __forceinline__ void add_where_indexed(Pack<Real, kLanes>& sums,
                                                  const Pack<Real, kLanes>& gradients,
                                                  const Pack<Index, kLanes>& indices, Index own) {
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    if (indices.lane[i] == own) sums.lane[i] += gradients.lane[i];
  }
}

template <class Real, int kLanes>
__device__ __forceinline__ void add_weighted(Pack<Real, kLanes>& sums,
                                             const Pack<Real, kLanes>& gradients, Real weight,
                                             bool counts = true) {
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    const Real sum = fma(gradients.lane[i], weight, sums.lane[i]);
    sums.lane[i] = counts ? sum : sums.lane[i];
  }
}

// Within a unit in the last place, and exact for powers of two.
__device__ __forceinline__ float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return 1 / value;
#endif
}

__device__ __forceinline__ double reciprocal(double value) { return 1 / value; }

template <class T, int kLanes>
__device__ __forceinline__ Pack<T, kLanes> rounded(const Sums<T, kLanes>& sums) {
  Pack<T, kLanes> elements;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) elements.lane[i] = static_cast<T>(sums.lane[i]);
  return elements;
}

}  // namespace cull::pool
