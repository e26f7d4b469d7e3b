// Reads and writes for the backward kernels. Each kernel adds up an input's gradients in a fixed
// order and writes the sum once, so there is no clearing and no atomic.
#pragma once

#include "pool/cuda/grid.cuh"

namespace cull::pool {

template <class T, int kChannels>
using Sums = Pack<RealOf<T>, kChannels>;

// Gives zeros for a window that does not count.
template <class T, class Group>
__device__ __forceinline__ Sums<T, Group::kCount> load_gradients(const Operand& pooled,
                                                                 const Group& channel_group,
                                                                 char* address, bool counts) {
  const auto loaded = channel_group.template load<T>(pooled, address);
  Sums<T, Group::kCount> gradients;
#pragma unroll
  for (int i = 0; i < Group::kCount; ++i) {
    gradients.element[i] = counts ? static_cast<RealOf<T>>(loaded.element[i]) : 0;
  }
  return gradients;
}

// Where a plane has 32-bit positions, the low half of an index tells them apart.
template <class Int>
using IndexBits = std::make_unsigned_t<Int>;

// Gives each channel's index as it would be in the plane of the group's first channel.
template <class Group, class Int>
__device__ __forceinline__ auto load_indices(const ProblemOf<Int>& problem,
                                             const Group& channel_group, char* address) {
  constexpr int kChannels = Group::kCount;
  using Indices = Pack<IndexBits<Int>, kChannels>;
  Indices indices;
  if constexpr (sizeof(Int) == 8) {
    static_assert(kChannels == 1);
    indices.element[0] = problem.read_index(address);
  } else if constexpr (kChannels == 1 || !Group::kIsPacked) {
    indices = channel_group.template load<IndexBits<Int>>(problem.indices, address);
  } else {
    // Both widths without a branch, which would keep loads from being in flight together.
    const bool wide = problem.int64_indices;
    const Indices halves[] = {load_aligned<Indices>(address),
                              load_aligned<Indices>(address + (wide ? sizeof(Indices) : 0))};
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      indices.element[i] =
          wide ? halves[2 * i / kChannels].element[2 * i % kChannels] : halves[0].element[i];
    }
  }
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    indices.element[i] -= i * static_cast<IndexBits<Int>>(problem.numbering.channel_step);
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

template <class Real, class Index, int kChannels>
__device__ __forceinline__ void add_where_indexed(Pack<Real, kChannels>& sums,
                                                  const Pack<Real, kChannels>& gradients,
                                                  const Pack<Index, kChannels>& indices,
                                                  Index own) {
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    if (indices.element[i] == own) sums.element[i] += gradients.element[i];
  }
}

template <class Real, int kChannels>
__device__ __forceinline__ void add_weighted(Pack<Real, kChannels>& sums,
                                             const Pack<Real, kChannels>& gradients, Real weight,
                                             bool counts = true) {
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    const Real sum = fma(gradients.element[i], weight, sums.element[i]);
    sums.element[i] = counts ? sum : sums.element[i];
  }
}

// The result is within a unit in the last place, and exact for powers of two.
__device__ __forceinline__ float reciprocal(float value) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return 1 / value;
#endif
}

__device__ __forceinline__ double reciprocal(double value) { return 1 / value; }

template <class T, int kChannels>
__device__ __forceinline__ Pack<T, kChannels> rounded(const Sums<T, kChannels>& sums) {
  Pack<T, kChannels> elements;
#pragma unroll
  for (int i = 0; i < kChannels; ++i) elements.element[i] = static_cast<T>(sums.element[i]);
  return elements;
}

}  // namespace cull::pool
