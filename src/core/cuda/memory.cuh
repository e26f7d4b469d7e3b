// A run's pieces of the workspace. A Memory carves them, given (device, carver, problem).
#pragma once

#include "core/cuda/device.cuh"

namespace cull {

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

}  // namespace cull
