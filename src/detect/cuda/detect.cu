// Detection on the GPU: the four stages, and their workspace.
#include "core/cuda/memory.cuh"
#include "detect/cuda/decode.cuh"
#include "detect/cuda/score.cuh"
#include "detect/cuda/write.cuh"

namespace cull::detect {
namespace {

struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const Problem& problem)
      : nms(device, carver, problem.suppressing),
        scored(carver, problem.scoring),
        decoded(carver, problem, nms) {}

  nms::SegmentedNms nms;
  Scored scored;
  Decoded decoded;
};

void run_stages(const CudaDevice& device, Problem problem, const Memory& memory,
                cudaStream_t stream) {
  nms::Segments& segments = problem.suppressing;
  score(device, problem.scoring, memory.scored, segments, stream);
  decode(problem.decoding, memory.decoded, segments, stream);
  if (can_suppress_and_write(device, problem, memory.nms)) {
    return nms::launch_rounds<float>(suppress_and_write, memory.nms, segments, problem, stream);
  }
  memory.nms.run(segments, stream);
  write(problem, memory.nms.kept, stream);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    run_stages(static_cast<const CudaDevice&>(device), problem, memory, queue);
  });
}

}  // namespace cull::detect
