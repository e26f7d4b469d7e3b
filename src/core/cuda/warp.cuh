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

__device__ __forceinline__ int warp_sum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  for (int step = 1; step < kWarpSize; step *= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
#endif
}

}  // namespace cull
