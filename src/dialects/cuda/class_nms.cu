// NMS for each class on the GPU: the segments are suppressed, their counts summed, and the rows
// written.
#include "core/cuda/early.cuh"
#include "core/cuda/items.cuh"
#include "core/cuda/memory.cuh"
#include "core/cuda/warp.cuh"
#include "dialects/class_nms.h"
#include "dialects/cuda/tuning.cuh"
#include "nms/cuda/segments.cuh"

namespace cull::dialects {
namespace {

struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const ClassNms& problem)
      : segments(device, carver, problem.segments),
        ends(carver.take<int64_t>(problem.segments.count())) {}

  nms::SegmentedNms segments;
  int64_t* ends;  // of each segment's rows, in its group
};

__global__ void __launch_bounds__(kThreads)
    sum_counts(const __grid_constant__ ClassNms problem, const int32_t* counts, int64_t* ends) {
  const int64_t segments = problem.segments_in_group();
  await_earlier_kernels();
  int64_t total = 0;
  for (int64_t first = 0; first < segments; first += kThreads) {
    const bool exists = first + threadIdx.x < segments;
    const int64_t segment = blockIdx.x * segments + first + threadIdx.x;
    const int64_t own = exists ? counts[segment] : 0;
    const BlockSums<int64_t> sums = block_sums(own);
    if (exists) ends[segment] = total + sums.before + own;
    total += sums.total;
  }
  if (threadIdx.x == 0) problem.counts(blockIdx.x).set_integer(total);
}

// `sharers` blocks move each segment's kept boxes, so that only padding costs more for a larger
// cap.
__global__ void __launch_bounds__(kThreads)
    write_rows(const __grid_constant__ ClassNms problem, const __grid_constant__ nms::Kept kept,
               const int64_t* ends, const int32_t sharers) {
  const int64_t segments = problem.segments_in_group();
  const int32_t labels = problem.segments.per_image;
  await_earlier_kernels();
  for (int64_t part = blockIdx.x; part < problem.segments.count() * sharers; part += gridDim.x) {
    const int64_t segment = part / sharers;
    const int32_t count = kept.counts[segment];
    const int64_t first_row = ends[segment] - count;
    for (int64_t slot = part % sharers * kThreads + threadIdx.x; slot < count;
         slot += sharers * kThreads) {
      problem.write(segment / segments, first_row + slot, segment / labels, segment % labels,
                    kept.indices[segment * kept.pitch + slot]);
    }
  }
  if (!problem.pads) return;
  for_each_item<kThreads>(problem.groups() * problem.rows, [&](int64_t item) {
    const int64_t group = item / problem.rows;
    const int64_t row = item % problem.rows;
    if (segments == 0 || row >= ends[(group + 1) * segments - 1]) {
      problem.write(group, row, -1, -1, -1);
    }
  });
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const ClassNms& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const ClassNms& problem, Workspace workspace, void* stream) {
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    const auto& gpu = static_cast<const CudaDevice&>(device);
    if (problem.segments.count() > 0) memory.segments.run(problem.segments, queue);
    const nms::Kept& kept = memory.segments.kept;
    launch_early(gpu, sum_counts, problem.groups(), kThreads, 0, queue, problem, kept.counts,
                 memory.ends);
    const int64_t segments = std::max<int64_t>(problem.segments.count(), 1);
    const int64_t spare = ceil_div(gpu.multiprocessors(), segments);
    const auto sharers = static_cast<int32_t>(std::min(spare, blocks_for(kept.pitch, kThreads)));
    const int64_t padded = problem.pads ? problem.groups() * problem.rows : 0;
    launch_early(gpu, write_rows,
                 blocks_for(std::max(padded, segments * sharers * kThreads), kThreads), kThreads, 0,
                 queue, problem, kept, memory.ends, sharers);
  });
}

}  // namespace cull::dialects
