// Pooling on the GPU.
#include "pool/cuda/forward.cuh"

namespace cull::pool {

size_t forward_cuda_workspace_size(const Problem& problem) {
  Carver carver;
  carver.take<char>(may_split_windows(problem) ? kPartsBytes : 0);
  return carver.bytes();
}

void forward_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const DeviceScope scope(gpu);
  Launch on{.multiprocessors = gpu.multiprocessors(), .stream = static_cast<cudaStream_t>(stream)};
  const Scratch scratch(gpu, workspace, forward_cuda_workspace_size(problem), on.stream);
  if (may_split_windows(problem)) on.parts = Carver(scratch.data()).take<char>(kPartsBytes);
  (problem.average ? launch_average : problem.indices ? launch_argmax : launch_max)(problem, on);
}

}  // namespace cull::pool
