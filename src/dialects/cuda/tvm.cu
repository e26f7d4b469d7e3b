// TVM's operators on packed rows, on the GPU.
#include "core/cuda/items.cuh"
#include "core/cuda/memory.cuh"
#include "core/cuda/warp.cuh"
#include "dialects/cuda/tuning.cuh"
#include "dialects/tvm.h"
#include "nms/cuda/segments.cuh"

namespace cull::dialects {
namespace {

// The filter cuts an image into stretches, a block each. One launch counts what passes in each, and
// the next sums those counts and moves the rows.
struct Stretches {
  Stretches(const CudaDevice& device, Carver& carver, const TvmFilter& filter)
      : per_image(std::clamp<int64_t>(ceil_div(filter.rows, kThreads), 1,
                                      device.tuning(kTunings).most_stretches)),
        length(ceil_div(filter.rows, per_image)),
        counts(carver.take<int32_t>(filter.images * per_image)) {}

  int64_t per_image;
  int64_t length;
  int32_t* counts;
};

template <bool kMoves>
__global__ void __launch_bounds__(kThreads)
    filter_stretch(const __grid_constant__ TvmFilter filter, const Stretches stretches) {
  const int64_t image = blockIdx.x / static_cast<uint32_t>(stretches.per_image);
  const int64_t stretch = blockIdx.x - image * stretches.per_image;
  const int64_t end = lesser<int64_t>((stretch + 1) * stretches.length, filter.rows);
  const double threshold = filter.rounded_threshold();
  int32_t passed = 0, total = 0;
  if constexpr (kMoves) {
    for (int i = threadIdx.x; i < stretches.per_image; i += kThreads) {
      const int32_t count = stretches.counts[image * stretches.per_image + i];
      total += count;
      if (i < stretch) passed += count;
    }
    passed = block_sums(passed).total;
    total = block_sums(total).total;
    if (stretch == 0 && threadIdx.x == 0) filter.counts.at<int32_t>(image) = total;
  }
  for (int64_t first = stretch * stretches.length; first < end; first += kThreads) {
    const int64_t row = first + threadIdx.x;
    const bool passes = row < end && filter.passes(image, row, threshold);
    const BlockSums<int> sums = block_sums<int>(passes);
    const int32_t ahead = passed + sums.before;
    // A row that fails pads a slot after the passing rows.
    if (kMoves && row < end)
      filter.write(image, passes ? ahead : total + row - ahead, passes ? row : -1);
    passed += sums.total;
  }
  if (!kMoves && threadIdx.x == 0) stretches.counts[blockIdx.x] = passed;
}

struct NmsMemory : nms::SegmentedNms {
  NmsMemory(const CudaDevice& device, Carver& carver, const TvmNms& problem)
      : SegmentedNms(device, carver, problem.segments) {}
};

__global__ void __launch_bounds__(kThreads)
    write_slots(const __grid_constant__ TvmNms problem, const __grid_constant__ nms::Kept kept) {
  const int64_t slots = max(problem.rows, 1);
  for_each_item<kThreads>(problem.images * slots,
                          [&](int64_t item) { problem.write(item / slots, item % slots, kept); });
}

void write(const TvmNms& problem, const nms::Kept& kept, cudaStream_t stream) {
  launch(write_slots, blocks_for(int64_t{problem.images} * std::max(problem.rows, 1), kThreads),
         kThreads, 0, stream, problem, kept);
}

struct SoftMemory {
  SoftMemory(const CudaDevice& device, Carver& carver, const TvmSuppression& problem) {
    const int64_t all_rows = int64_t{problem.images} * problem.rows;
    kept = {.indices = carver.take<int32_t>(all_rows),
            .counts = carver.take<int32_t>(problem.images),
            .pitch = problem.rows};
    scores = carver.take<double>(all_rows);
    if (problem.has_top_k()) in_top_k = carver.take<uint8_t>(all_rows);
    // The top_k rows are marked before the decay starts, so the two share memory.
    shared.bytes = std::max(soft_nms::cuda_workspace_size(device, *problem.soft),
                            problem.has_top_k() ? measure<NmsMemory>(device, problem) : 0);
    shared.data = carver.take<char>(shared.bytes);
  }

  nms::Kept kept;
  double* scores;
  uint8_t* in_top_k = nullptr;
  Workspace shared;
};

__global__ void __launch_bounds__(kThreads)
    mark_top_k(const __grid_constant__ TvmNms problem, const __grid_constant__ nms::Kept best,
               uint8_t* in_top_k) {
  for_each_item<kThreads>(int64_t{problem.images} * best.pitch,
                          [&](int64_t item) { problem.mark(best, item, in_top_k); });
}

void run_soft(const Device& device, const TvmSuppression& problem, const SoftMemory& memory,
              cudaStream_t stream) {
  TvmNms writing = problem;
  if (problem.has_top_k()) {
    check_cuda(cudaMemsetAsync(memory.in_top_k, 0, int64_t{problem.images} * problem.rows, stream),
               "clearing a workspace");
    with_memory<NmsMemory>(
        device, writing, memory.shared, stream, [&](const NmsMemory& best, auto) {
          best.run(problem.segments, stream);
          launch(mark_top_k, blocks_for(int64_t{problem.images} * best.kept.pitch, kThreads),
                 kThreads, 0, stream, writing, best.kept, memory.in_top_k);
        });
  }
  const soft_nms::Problem soft = problem.soft_into(memory.kept, memory.scores, memory.in_top_k);
  soft_nms::run_cuda(device, soft, memory.shared, stream);
  writing.decayed = soft.out_scores;
  write(writing, memory.kept, stream);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const TvmFilter& filter) {
  return measure<Stretches>(device, filter);
}

void run_cuda(const Device& device, const TvmFilter& filter, Workspace workspace, void* stream) {
  with_memory<Stretches>(device, filter, workspace, stream, [&](const Stretches& all, auto queue) {
    for (const auto kernel : {filter_stretch<false>, filter_stretch<true>}) {
      launch(kernel, filter.images * all.per_image, kThreads, 0, queue, filter, all);
    }
  });
}

size_t cuda_workspace_size(const Device& device, const TvmSuppression& problem) {
  return problem.soft ? measure<SoftMemory>(device, problem) : measure<NmsMemory>(device, problem);
}

void run_cuda(const Device& device, const TvmSuppression& problem, Workspace workspace,
              void* stream) {
  if (problem.soft) {
    return with_memory<SoftMemory>(
        device, problem, workspace, stream,
        [&](const SoftMemory& memory, auto queue) { run_soft(device, problem, memory, queue); });
  }
  with_memory<NmsMemory>(device, problem, workspace, stream,
                         [&](const NmsMemory& memory, auto queue) {
                           memory.run(problem.segments, queue);
                           write(problem, memory.kept, queue);
                         });
}

}  // namespace cull::dialects
