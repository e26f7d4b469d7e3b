// CUDA's counts of leading zeros are unsigned if the host is Arm, and signed elsewhere. So kernels
// call this, with which 31 - leading_zeros(0U) is -1 on every host.
#pragma once

#include <concepts>

namespace cull {

template <std::integral Bits>
__device__ __forceinline__ int leading_zeros(Bits bits) {
  static_assert(sizeof(Bits) == 4 || sizeof(Bits) == 8);
  if constexpr (sizeof(Bits) == 8) {
    return static_cast<int>(__clzll(bits));
  } else {
    return static_cast<int>(__clz(bits));
  }
}

}  // namespace cull
