// Counts of bits, for kernels.
#pragma once

#include <concepts>
#include <cstdint>

namespace cull {

// CUDA's own counts are unsigned if the host is Arm, and signed elsewhere. With this one,
// 31 - leading_zeros(0U) is -1 on every host.
template <std::integral Bits>
__device__ __forceinline__ int leading_zeros(Bits bits) {
  static_assert(sizeof(Bits) == 4 || sizeof(Bits) == 8);
  if constexpr (sizeof(Bits) == 8) {
    return static_cast<int>(__clzll(bits));
  } else {
    return static_cast<int>(__clz(bits));
  }
}

__device__ __forceinline__ int bit_width(uint32_t value) { return 32 - leading_zeros(value); }
__device__ __forceinline__ int bit_width(uint64_t value) { return 64 - leading_zeros(value); }
__device__ __forceinline__ int bit_width(unsigned __int128 value) {
  if (value >> 64 != 0) return 128 - leading_zeros(static_cast<uint64_t>(value >> 64));
  return bit_width(static_cast<uint64_t>(value));
}

}  // namespace cull
