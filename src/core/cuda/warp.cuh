// Warp-wide helpers. Reductions leave the result in every lane, in one instruction from sm_80 on.
#pragma once

#include <cstdint>

namespace cull {

inline constexpr int kWarpSize = 32;
inline constexpr uint32_t kAllLanes = 0xffffffffU;

__device__ __forceinline__ uint32_t earlier_lanes() { return (1U << threadIdx.x % kWarpSize) - 1; }

__device__ __forceinline__ uint32_t warp_or(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kAllLanes, value);
#else
  for (int step = 1; step < kWarpSize; step *= 2) value |= __shfl_xor_sync(kAllLanes, value, step);
  return value;
#endif
}

__device__ __forceinline__ uint32_t warp_min(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kAllLanes, value);
#else
  for (int step = 1; step < kWarpSize; step *= 2) {
    value = min(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
#endif
}

// The same for an unsigned integer of 64 or 128 bits, since the hardware reduces 32 at a time.
template <class Wide>
__device__ __forceinline__ Wide wide_warp_min(Wide value) {
  Wide least = 0;
  bool in_running = true;
#pragma unroll
  for (int shift = 8 * sizeof(Wide) - 32; shift >= 0; shift -= 32) {
    const auto part = static_cast<uint32_t>(value >> shift);
    const uint32_t least_part = warp_min(in_running ? part : ~0U);
    in_running &= part == least_part;
    least = least << 32 | least_part;
  }
  return least;
}

__device__ __forceinline__ int warp_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  for (int step = 1; step < kWarpSize; step *= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
#endif
}

// Bit j of lane i becomes bit i of lane j.
__device__ __forceinline__ uint32_t warp_transposed(uint32_t bits) {
#pragma unroll
  for (uint32_t step = kWarpSize / 2, low = 0xffff; step > 0; step /= 2, low ^= low << step) {
    const uint32_t other = __shfl_xor_sync(kAllLanes, bits, step);
    bits = threadIdx.x & step ? (bits & ~low) | (other >> step & low)
                              : (bits & low) | (other << step & ~low);
  }
  return bits;
}

// The sum over this lane and those before it.
template <class T>
__device__ __forceinline__ T warp_running_sum(T value) {
  for (int step = 1; step < kWarpSize; step *= 2) {
    const T earlier = __shfl_up_sync(kAllLanes, value, step);
    if (threadIdx.x % kWarpSize >= step) value += earlier;
  }
  return value;
}

template <class T>
struct BlockSums {
  T before;  // over the threads before this one
  T total;
};

// Call from a whole block of whole warps. Synchronises the block before and after.
template <class T>
__device__ __forceinline__ BlockSums<T> block_sums(T value) {
  __shared__ T warp_totals[kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const T running = warp_running_sum(value);
  if (lane == kWarpSize - 1) warp_totals[warp] = running;
  __syncthreads();
  const T own = lane < blockDim.x / kWarpSize ? warp_totals[lane] : 0;
  const T warps = warp_running_sum(own);
  __syncthreads();
  return {__shfl_sync(kAllLanes, warps - own, warp) + running - value,
          __shfl_sync(kAllLanes, warps, kWarpSize - 1)};
}

}  // namespace cull
