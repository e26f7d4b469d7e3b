// Detection on the GPU.
#include "core/cuda/memory.cuh"
#include "detect/cuda/general.cuh"
#include "detect/cuda/plain.cuh"

namespace cull::detect {
namespace {

template <class Run>
void run_as(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  with_memory<Run>(device, problem, workspace, stream,
                   [&](const Run& run, cudaStream_t queue) { run.run(problem, queue); });
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  return (is_plain(problem) ? measure<PlainRun, Problem> : measure<GeneralRun, Problem>)(device,
                                                                                         problem);
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  (is_plain(problem) ? run_as<PlainRun> : run_as<GeneralRun>)(device, problem, workspace, stream);
}

}  // namespace cull::detect
