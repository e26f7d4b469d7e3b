// TVM's operators on packed rows, on the GPU.
#include <utility>

#include "core/cuda/early.cuh"
#include "core/cuda/items.cuh"
#include "core/cuda/memory.cuh"
#include "core/cuda/warp.cuh"
#include "dialects/cuda/tuning.cuh"
#include "dialects/tvm.h"
#include "nms/cuda/segments.cuh"

namespace cull::dialects {
namespace {

// Whole rows of float32, which a warp copies together: a thread on its own would write each sector
// in several pieces.
struct WholeRows {
  View target;
  Divisor columns{1};

  // Takes the output away from its problem, if it suits.
  static WholeRows take(const PackedRows& rows, View& output) {
    if (!rows.data.holds<float>() || rows.columns > INT32_MAX / kWarpSize) return {};
    return {std::exchange(output, {}), Divisor(rows.columns)};
  }

  // Call from a whole warp, within one image. A row of -1 gives -1, and a slot of -1 gets nothing.
  __device__ __forceinline__ void copy(const View& data, int64_t image, int32_t row,
                                       int32_t slot) const {
    constexpr int kAtOnce = 6;
    if (!target) return;
    const uint32_t items = columns.value() * kWarpSize;
    CULL_NO_UNROLL
    for (uint32_t first = threadIdx.x % kWarpSize; first < items; first += kAtOnce * kWarpSize) {
      uint32_t bits[kAtOnce];
      char* addresses[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        uint32_t lane = min(first + i * kWarpSize, items - 1);
        const uint32_t column = take_digit(lane, columns);
        const int32_t its_row = __shfl_sync(kAllLanes, row, lane);
        const int32_t its_slot = __shfl_sync(kAllLanes, slot, lane);
        bits[i] = its_row < 0 ? __float_as_uint(-1) : data.at<uint32_t>(image, its_row, column);
        addresses[i] = its_slot < 0 || first + i * kWarpSize >= items
                           ? nullptr
                           : target(image, its_slot, column).address;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (addresses[i] != nullptr) *reinterpret_cast<uint32_t*>(addresses[i]) = bits[i];
      }
    }
  }
};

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
    filter_stretch(const __grid_constant__ TvmFilter filter, const Stretches stretches,
                   const __grid_constant__ WholeRows whole) {
  const int64_t image = blockIdx.x / static_cast<uint32_t>(stretches.per_image);
  const int64_t stretch = blockIdx.x - image * stretches.per_image;
  const int64_t end = lesser<int64_t>((stretch + 1) * stretches.length, filter.rows);
  await_earlier_kernels();
  let_next_kernel_start();
  const double threshold = filter.rounded_threshold();
  int32_t passed = 0, total = 0;
  if constexpr (kMoves) {
    for (int i = threadIdx.x; i < stretches.per_image; i += kThreads) {
      const int32_t count = stretches.counts[image * stretches.per_image + i];
      total += count;
      if (i < stretch) passed += count;
    }
    const int64_t both = block_sums(int64_t{total} << 32 | passed).total;
    passed = static_cast<int32_t>(both), total = both >> 32;
    if (stretch == 0 && threadIdx.x == 0) filter.counts.at<int32_t>(image) = total;
  }
  for (int64_t first = stretch * stretches.length; first < end; first += kThreads) {
    const int64_t row = first + threadIdx.x;
    const bool passes = row < end && filter.passes(image, row, threshold);
    const BlockSums<int> sums = block_sums<int>(passes);
    const int32_t ahead = passed + sums.before;
    // A row that fails pads a slot after the passing rows.
    if constexpr (kMoves) {
      const int32_t slot = row >= end ? -1 : passes ? ahead : total + row - ahead;
      if (slot >= 0) filter.write(image, slot, passes ? row : -1);
      whole.copy(filter.data, image, passes ? row : -1, slot);
    }
    passed += sums.total;
  }
  if (!kMoves && threadIdx.x == 0) stretches.counts[blockIdx.x] = passed;
}

struct NmsMemory : nms::SegmentedNms {
  NmsMemory(const CudaDevice& device, Carver& carver, const TvmNms& problem)
      : SegmentedNms(device, carver, problem.segments) {}
};

__global__ void __launch_bounds__(kThreads)
    write_slots(const __grid_constant__ TvmNms problem, const __grid_constant__ nms::Kept kept,
                const __grid_constant__ WholeRows whole, uint32_t blocks_per_image) {
  const int64_t image = blockIdx.x / blocks_per_image;
  const uint32_t first = blockIdx.x % blocks_per_image * kThreads;
  const auto slot = static_cast<int32_t>(min(first + threadIdx.x, INT32_MAX));
  // NMS lets this kernel start only once all work before NMS has ended.
  if (problem.decayed || problem.reads_kept(first, kept)) await_earlier_kernels();
  whole.copy(problem.data, image, problem.write(image, slot, kept),
             slot < problem.rows ? slot : -1);
}

void write(const Device& device, TvmNms problem, const nms::Kept& kept, cudaStream_t stream) {
  const WholeRows whole =
      problem.decayed ? WholeRows{} : WholeRows::take(problem, problem.out_data);
  const int64_t blocks_per_image = ceil_div(std::max(problem.rows, 1), kThreads);
  launch_early(static_cast<const CudaDevice&>(device), write_slots,
               problem.images * blocks_per_image, kThreads, 0, stream, problem, kept, whole,
               blocks_per_image);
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
  write(device, writing, memory.kept, stream);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const TvmFilter& filter) {
  return measure<Stretches>(device, filter);
}

void run_cuda(const Device& device, const TvmFilter& filter, Workspace workspace, void* stream) {
  with_memory<Stretches>(device, filter, workspace, stream, [&](const Stretches& all, auto queue) {
    TvmFilter rest = filter;
    const WholeRows whole = WholeRows::take(filter, rest.out_data);
    for (const auto kernel : {filter_stretch<false>, filter_stretch<true>}) {
      launch_early(static_cast<const CudaDevice&>(device), kernel, filter.images * all.per_image,
                   kThreads, 0, queue, rest, all, whole);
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
                           write(device, problem, memory.kept, queue);
                         });
}

}  // namespace cull::dialects
