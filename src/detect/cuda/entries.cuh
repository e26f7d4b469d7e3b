// Lists of candidates that many threads add to.
#pragma once

#include "core/cuda/warp.cuh"
#include "core/portable.h"

namespace cull::detect {

// Gives the first of `count` slots, with one atomic for the threads that get here together.
// The counts are at most kMost, and are summed a bit at a time.
template <int kMost>
__device__ __forceinline__ int32_t reserve(int32_t* taken, int32_t count) {
  const uint32_t together = __activemask();
  int32_t before = 0;
  int32_t total = 0;
#pragma unroll
  for (int bit = 1; bit <= kMost; bit *= 2) {
    const uint32_t having = __ballot_sync(together, count & bit);
    before += bit * __popc(having & earlier_lanes());
    total += bit * __popc(having);
  }
  const int32_t first = (together & earlier_lanes()) == 0 ? atomicAdd(taken, total) : 0;
  return __shfl_sync(together, first, lowest_bit(together)) + before;
}

}  // namespace cull::detect
