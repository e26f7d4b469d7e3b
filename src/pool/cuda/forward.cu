// Pooling on the GPU.
#include "core/cuda/memory.cuh"
#include "pool/cuda/forward.cuh"

namespace cull::pool {
namespace {

struct Memory {
  Memory(const CudaDevice& /*device*/, Carver& carver, const Problem& problem) {
    if (!problem.empty() && may_split_windows(problem)) parts = carver.take<char>(kPartsBytes);
  }

  char* parts = nullptr;
};

}  // namespace

size_t cuda_workspace_size(const Device& device, const Pooling& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const Pooling& problem, Workspace workspace, void* stream) {
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    Launch on{.multiprocessors = static_cast<const CudaDevice&>(device).multiprocessors(),
              .stream = queue};
    on.parts = memory.parts;
    (problem.average ? launch_average : problem.indices ? launch_argmax : launch_max)(problem, on);
  });
}

}  // namespace cull::pool
