// For kernels that do the same small thing to each of many items.
#pragma once

#include <algorithm>

#include "core/portable.h"

namespace cull {

// Threads stride over the items, so the size of a launch is no limit.
inline int64_t blocks_for(int64_t items, int threads) {
  constexpr int64_t kMostBlocks = 1 << 20;
  return std::clamp<int64_t>(ceil_div(items, threads), 1, kMostBlocks);
}

template <int kThreads, class Visit>
__device__ __forceinline__ void for_each_item(int64_t items, const Visit& visit) {
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < items; i += gridDim.x * kThreads) {
    visit(i);
  }
}

}  // namespace cull
