// NMS on the GPU: small images on chip; others sorted and then sent down the pipeline.
#include <algorithm>
#include <bit>

#include "core/cuda/device.cuh"
#include "nms/cuda/on_chip.cuh"
#include "nms/cuda/pipeline.cuh"
#include "nms/cuda/sorting.cuh"
#include "nms/cuda/suppressors.cuh"
#include "sort/cuda/first_k.cuh"

namespace cull::nms {
namespace {

// A scan of this many kept boxes a thread takes as long as a search of the grid.
constexpr int kScannedPerThread = 4;

// The pipeline's registers allow one block of the largest size on a multiprocessor.
constexpr int kResidentThreads = kMaxThreads;

struct Plan {
  int threads;
  Schedule schedule;
};

// Picks the block size that gives the largest teams which fit on the GPU together. One image gets
// a large block on every multiprocessor; a large batch gets one small block an image.
Plan make_plan(const CudaDevice& device, const Problem& problem) {
  const int64_t tiles = ceil_div(problem.max_candidates, kTileRows);
  const int64_t threads_per_image =
      int64_t{device.multiprocessors()} * kResidentThreads / problem.images;
  Plan plan{.threads = kMinThreads, .schedule = {.team = 1}};
  for (int threads = kMinThreads; threads <= kMaxThreads; threads *= 2) {
    const int64_t watchable = threads * kWatchedPerThread / kTileRows + 1;
    const auto team = static_cast<int>(std::min({tiles, watchable, threads_per_image / threads}));
    if (team >= plan.schedule.team) plan = {.threads = threads, .schedule = {.team = team}};
  }
  Schedule& schedule = plan.schedule;
  schedule.scan_up_to = plan.threads * kScannedPerThread;
  const int64_t most_settled = (tiles - schedule.team) * kTileRows;
  schedule.uses_grid = std::min<int64_t>(most_settled, problem.max_kept) > schedule.scan_up_to;
  return plan;
}

template <class Shape, class Keys>
struct Memory {
  Memory(const Shape&, const Keys&, const Problem& problem, const CudaDevice& device,
         Carver memory = {})
      : carver(memory),
        candidates(carver, problem),
        kept_counts(carver.take<int32_t>(problem.wants_suppressors ? problem.images : 0)),
        sorter(device, carver, problem.images, problem.boxes_per_image, problem.max_candidates) {}

  Carver carver;
  Candidates<typename Shape::Box> candidates;
  int32_t* kept_counts;
  sort::FirstK<typename Keys::Key> sorter;
};

bool fits_on_chip(const Problem& problem) {
  return problem.boxes_per_image <= (problem.wants_suppressors ? 0 : kMaxThreads);
}

template <class Shape, class Keys>
void run_on_chip(const Shape& shape, const Keys& keys, const Problem& problem, const Output& output,
                 const CudaDevice& device, cudaStream_t stream) {
  const int size = std::max<int>(kMinThreads, std::bit_ceil<uint32_t>(problem.boxes_per_image));
  // With a multiprocessor to itself, even a small image is done soonest by the largest block.
  const int threads = problem.images <= device.multiprocessors() ? kMaxThreads : size;
  launch(suppress_on_chip<Shape, Keys>, problem.images, threads,
         sort::BlockSort<typename Keys::Key>::shared_bytes(size), stream, shape, keys,
         Inputs{problem.boxes, problem.classes, problem.max_candidates, size}, output);
}

template <class Shape, class Keys>
void run_pipeline(const Shape& shape, const Keys& keys, const Problem& problem, Output output,
                  const CudaDevice& device, Workspace workspace, cudaStream_t stream) {
  const Scratch scratch(device, workspace, Memory(shape, keys, problem, device).carver.bytes(),
                        stream);
  const Memory memory(shape, keys, problem, device, Carver(scratch.data()));
  const Plan plan = make_plan(device, problem);
  const auto& all = memory.candidates;
  const CandidateSink<Shape> sink{
      {}, shape, problem.boxes, problem.classes, all, plan.schedule.uses_grid};
  if constexpr (std::is_same_v<Shape, Upright<float>>) {
    memory.sorter.run(ScoreSource<Keys>{keys}, sink, {problem.images}, stream);
  } else if (const int64_t total = int64_t{problem.images} * all.capacity; total > 0) {
    constexpr int kThreads = 128;
    memory.sorter.run(ScoreSource<Keys>{keys}, IndexSink{{}, all.indices, all.capacity},
                      {problem.images}, stream);
    launch(place_candidates<Shape>, ceil_div(total, kThreads), kThreads, 0, stream, sink, total);
  }
  if (problem.wants_suppressors) {
    constexpr int64_t kBytes = sizeof(int32_t);
    output.counts = {reinterpret_cast<char*>(memory.kept_counts), {kBytes}, Dtype::kInt32};
    output.ranks = {
        reinterpret_cast<char*>(all.kept), {all.capacity * kBytes, kBytes}, Dtype::kInt32};
  }
  launch(suppress_in_pipeline<Shape>, int64_t{problem.images} * plan.schedule.team, plan.threads,
         step_storage_bytes(plan.threads, plan.schedule), stream, shape, all, plan.schedule,
         output);
  if (problem.wants_suppressors) {
    write_suppressors<Shape>({shape, all, memory.kept_counts, problem.counts, problem.suppressors,
                              problem.boxes_per_image},
                             problem.images, stream);
  }
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  if (fits_on_chip(problem)) return 0;
  const DeviceScope scope(device);
  size_t bytes = 0;
  with_rules(problem, [&](const auto& shape, const auto& keys) {
    bytes = Memory(shape, keys, problem, static_cast<const CudaDevice&>(device)).carver.bytes();
  });
  return bytes;
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const auto queue = static_cast<cudaStream_t>(stream);
  const DeviceScope scope(gpu);
  const Output output{problem.indices, problem.counts, problem.slots, problem.max_kept,
                      problem.ranks};
  with_rules(problem, [&](const auto& shape, const auto& keys) {
    if (fits_on_chip(problem)) {
      run_on_chip(shape, keys, problem, output, gpu, queue);
    } else {
      run_pipeline(shape, keys, problem, output, gpu, workspace, queue);
    }
  });
}

}  // namespace cull::nms
