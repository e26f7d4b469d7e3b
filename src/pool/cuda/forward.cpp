// Pooling on the GPU.
#include "core/cuda/memory.cuh"
#include "pool/cuda/launch.cuh"

namespace cull::pool {
namespace {

// Only windows that may be this large are split, so that others need no workspace. Unlike the size
// of the largest adaptive window, the measure never falls as the input grows.
bool may_split_windows(const Problem& problem) {
  constexpr double kLeastSplit = 4096;
  double taps = 1;
  for (const Axis<int64_t>& axis : problem.axes)
    taps *= axis.adaptive ? axis.stride() : axis.kernel;
  return taps >= kLeastSplit;
}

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
    const auto& gpu = static_cast<const CudaDevice&>(device);
    const Launch on{gpu, gpu.tuning(kTunings), memory.parts, queue};
    (problem.average ? launch_average : problem.indices ? launch_argmax : launch_max)(problem, on);
  });
}

}  // namespace cull::pool
