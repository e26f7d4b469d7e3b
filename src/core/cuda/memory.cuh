// Sizes a run's workspace, and carves it.
#pragma once

#include <concepts>

#include "core/cuda/device.cuh"

namespace cull {

// A run's pieces of the workspace, which its constructor takes from the carver. The constructor may
// read only what a query sets in the problem: sizes, dtypes and flags.
template <class Memory, class Problem>
concept MemoryFor = std::constructible_from<Memory, const CudaDevice&, Carver&, const Problem&>;

template <class Memory, class Problem>
  requires MemoryFor<Memory, Problem>
size_t measure(const Device& device, const Problem& problem) {
  Carver carver;
  const Memory memory(static_cast<const CudaDevice&>(device), carver, problem);
  return carver.bytes();
}

// Calls body(memory, stream).
template <class Memory, class Problem, class Body>
  requires MemoryFor<Memory, Problem>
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
