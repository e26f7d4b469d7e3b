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

// For one of the threads that share a group's unused rows, which are usually most of them.
__device__ __forceinline__ void pad(const ClassNms& problem, bool is_dense, int64_t group,
                                    int64_t first_row, int thread, int threads) {
  if (is_dense) {
    auto* const words = &problem.selected.at<int32_t>(group, first_row);
    const int64_t count = (problem.rows - first_row) * problem.selected.stride[1] / 4;
#pragma unroll 4
    for (int64_t i = thread; i < count; i += threads) words[i] = -1;
    if (!problem.selected_scores) return;
  }
  CULL_NO_UNROLL
  for (int64_t row = first_row + thread; row < problem.rows; row += threads) {
    is_dense ? problem.selected_scores(group, row).set_real(-1)
             : problem.write(group, row, -1, -1, -1);
  }
}

// `sharers` blocks move each segment's kept boxes, so that only padding costs more for a larger
// cap. `padders` blocks pad each group.
__global__ void __launch_bounds__(kThreads)
    write_rows(const __grid_constant__ ClassNms problem, const __grid_constant__ nms::Kept kept,
               const int64_t* ends, const int32_t sharers, const int32_t padders,
               const bool is_dense) {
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
  for (int64_t part = blockIdx.x; part < problem.groups() * padders; part += gridDim.x) {
    const int64_t group = part / padders;
    pad(problem, is_dense, group, segments > 0 ? ends[(group + 1) * segments - 1] : 0,
        part % padders * kThreads + threadIdx.x, padders * kThreads);
  }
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
    const auto padders = static_cast<int32_t>(
        problem.pads ? std::min(ceil_div(gpu.multiprocessors() * kPaddingBlocks, problem.groups()),
                                blocks_for(problem.rows, kThreads))
                     : 0);
    launch_early(gpu, write_rows,
                 blocks_for(std::max(problem.groups() * padders, segments * sharers), 1), kThreads,
                 0, queue, problem, kept, memory.ends, sharers, padders, problem.has_dense_rows());
  });
}

}  // namespace cull::dialects
