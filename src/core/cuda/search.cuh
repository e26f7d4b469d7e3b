// Branch-free binary search in shared memory.
#pragma once

#include "core/cuda/warp.cuh"

namespace cull {

// Where an element goes in an array that skips a word every 32, so that the lanes of a search,
// whose probes are a power of two apart, use different banks.
__host__ __device__ constexpr int skewed(int position) { return position + position / kWarpSize; }

// How many of kLength - 1 sorted values are under the bound. kLength is a power of two.
// With kSkewed, both the array and the result are skewed.
template <int kLength, bool kSkewed = false, class T>
__device__ __forceinline__ int count_under(const T* values, T bound) {
  // An offset, since nvcc 13.0 merges the last two loads wrongly if the cursor is a pointer.
  uint32_t bytes = 0;
#pragma unroll
  for (int step = kLength / 2; step > 0; step /= 2) {
    const T* const probe = values + (kSkewed ? skewed(step - 1) : step - 1);
    if (*reinterpret_cast<const T*>(reinterpret_cast<const char*>(probe) + bytes) < bound) {
      bytes += (kSkewed ? skewed(step) : step) * sizeof(T);
    }
  }
  return static_cast<int>(bytes / sizeof(T));
}

}  // namespace cull
