// What the front ends' kernels do alike.
#pragma once

#include <algorithm>

#include "core/cuda/memory.cuh"
#include "nms/cuda/lists.cuh"

namespace cull::front {

inline constexpr int kThreads = 256;

// For kernels that stride over their items.
inline int64_t blocks_for(int64_t items) {
  return std::clamp<int64_t>(ceil_div(items, kThreads), 1, 1 << 20);
}

template <class Visit>
__device__ __forceinline__ void for_each_item(int64_t items, const Visit& visit) {
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < items; i += gridDim.x * kThreads)
    visit(i);
}

}  // namespace cull::front
