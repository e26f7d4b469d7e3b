#pragma once

namespace cull::detect {

// values[place], for an array that stays in registers.
template <class Score, int kCount>
__device__ __forceinline__ Score chosen_from(const Score (&values)[kCount], int place) {
  Score value = values[0];
#pragma unroll
  for (int i = 1; i < kCount; ++i) value = i == place ? values[i] : value;
  return value;
}

}  // namespace cull::detect
