// What the front ends' hosts do alike. A Memory is made from (device, carver, problem).
#pragma once

#include <algorithm>

#include "nms/cuda/lists.cuh"

namespace cull::front {

inline constexpr int kThreads = 256;

template <class Memory, class Problem>
size_t measure(const Device& device, const Problem& problem) {
  Carver carver;
  const Memory memory(static_cast<const CudaDevice&>(device), carver, problem);
  return carver.bytes();
}

// Calls body(memory, stream).
template <class Memory, class Problem, class Body>
void with_memory(const Device& device, const Problem& problem, Workspace workspace, void* stream,
                 const Body& body) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const auto queue = static_cast<cudaStream_t>(stream);
  const DeviceScope scope(gpu);
  const Scratch scratch(gpu, workspace, measure<Memory>(device, problem), queue);
  Carver carver(scratch.data());
  body(Memory(gpu, carver, problem), queue);
}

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
