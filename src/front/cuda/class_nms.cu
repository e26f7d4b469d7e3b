// NMS for each class on the GPU: the lists are suppressed, their counts summed, and the rows
// written.
#include "core/cuda/warp.cuh"
#include "front/class_nms.h"
#include "front/cuda/front.cuh"

namespace cull::front {
namespace {

struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const ClassNms& problem)
      : lists(device, carver, problem.lists), ends(carver.take<int64_t>(problem.lists.count())) {}

  nms::ListsRun lists;
  int64_t* ends;  // of each list's rows, in its group
};

__global__ void __launch_bounds__(kThreads)
    sum_counts(const __grid_constant__ ClassNms problem, const int32_t* counts, int64_t* ends) {
  const int64_t lists = problem.lists_in_group();
  int64_t total = 0;
  for (int64_t first = 0; first < lists; first += kThreads) {
    const bool exists = first + threadIdx.x < lists;
    const int64_t list = blockIdx.x * lists + first + threadIdx.x;
    const int64_t own = exists ? counts[list] : 0;
    const BlockSums<int64_t> sums = block_sums(own);
    if (exists) ends[list] = total + sums.before + own;
    total += sums.total;
  }
  if (threadIdx.x == 0) problem.counts.set_integer(blockIdx.x, 0, 0, total);
}

// An item is both a slot of a list, to be moved, and a row that may need padding.
__global__ void __launch_bounds__(kThreads)
    write_rows(const __grid_constant__ ClassNms problem, const __grid_constant__ nms::Kept kept,
               const int64_t* ends) {
  const int64_t lists = problem.lists_in_group();
  const int32_t labels = problem.lists.per_image;
  for_each_item(problem.groups() * problem.rows, [&](int64_t item) {
    const int64_t group = item / problem.rows;
    const int64_t row = item % problem.rows;
    if (lists == 0 || row >= ends[(group + 1) * lists - 1]) problem.write(group, row, -1, -1, -1);
    if (row >= lists * kept.pitch) return;
    const int64_t list = group * lists + row / kept.pitch;
    const int64_t slot = row % kept.pitch;
    if (slot >= kept.counts[list]) return;
    problem.write(group, ends[list] - kept.counts[list] + slot, list / labels, list % labels,
                  kept.indices[list * kept.pitch + slot]);
  });
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const ClassNms& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const ClassNms& problem, Workspace workspace, void* stream) {
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    if (problem.lists.count() > 0) memory.lists.run(problem.lists, queue);
    const nms::Kept& kept = memory.lists.kept;
    launch(sum_counts, problem.groups(), kThreads, 0, queue, problem, kept.counts, memory.ends);
    launch(write_rows, blocks_for(problem.groups() * problem.rows), kThreads, 0, queue, problem,
           kept, memory.ends);
  });
}

}  // namespace cull::front
