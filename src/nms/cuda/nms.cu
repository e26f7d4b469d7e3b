// NMS on the GPU: small images on chip; others sorted and then sent down the pipeline.
#include <algorithm>
#include <bit>

#include "core/cuda/memory.cuh"
#include "nms/cuda/on_chip.cuh"
#include "nms/cuda/pipeline.cuh"
#include "nms/cuda/segments.cuh"
#include "nms/cuda/sorting.cuh"
#include "nms/cuda/suppressors.cuh"

namespace cull::nms {
namespace {

struct Plan {
  int threads;
  Schedule schedule;
};

// Picks the block size that gives the largest teams which fit on the GPU together. One image gets
// a large block on every multiprocessor; a large batch gets one small block an image.
Plan make_plan(const CudaDevice& device, const Problem& problem) {
  const Tuning& tuning = device.tuning(kTunings);
  const int64_t tiles = ceil_div(problem.max_candidates, kTileRows);
  const int64_t threads_per_image =
      int64_t{device.multiprocessors()} * tuning.resident_threads / problem.images;
  Plan plan{.threads = kMinThreads, .schedule = {.team = 1}};
  for (int threads = kMinThreads; threads <= kMaxThreads; threads *= 2) {
    const int64_t watchable = threads * kWatchedPerThread / kTileRows + 1;
    const auto team = static_cast<int>(std::min({tiles, watchable, threads_per_image / threads}));
    if (team >= plan.schedule.team) plan = {.threads = threads, .schedule = {.team = team}};
  }
  Schedule& schedule = plan.schedule;
  schedule.scan_up_to = plan.threads * tuning.scanned_per_thread;
  const int64_t most_settled = (tiles - schedule.team) * kTileRows;
  schedule.is_fast = problem.is_fast();
  const int64_t most_filed = schedule.is_fast ? most_settled : problem.max_kept;
  schedule.uses_grid = std::min(most_settled, most_filed) > schedule.scan_up_to;
  return plan;
}

template <boxes::BoxRule Rule>
struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const Problem& problem)
      : candidates(carver, problem, static_cast<bool>(problem.classes)),
        kept_counts(carver.take<int32_t>(problem.wants_suppressors ? problem.images : 0)),
        sorter(device, carver, problem) {}

  Candidates<typename Rule::Box> candidates;
  int32_t* kept_counts;
  CandidateSorter sorter;
};

template <boxes::BoxRule Rule>
void launch_pipeline(const Rule& rule, const Problem& problem, const Plan& plan,
                     const Candidates<typename Rule::Box>& all, const Output& output,
                     cudaStream_t stream) {
  launch(suppress_in_pipeline<Rule>, int64_t{problem.images} * plan.schedule.team, plan.threads,
         step_storage_bytes(plan.threads, plan.schedule), stream, rule, all, plan.schedule, output);
}

template <boxes::BoxRule Rule>
void run_pipeline(const Rule& rule, const Problem& problem, const CudaDevice& device,
                  const Memory<Rule>& memory, cudaStream_t stream) {
  const Plan plan = make_plan(device, problem);
  const auto& all = memory.candidates;
  memory.sorter.run(
      Placer<Rule>{rule, problem.boxes, problem.classes, all, plan.schedule.uses_grid}, stream);
  Output output = Output::of(problem);
  if (problem.wants_suppressors) {
    output.counts = view_of(memory.kept_counts, 1);
    output.ranks = view_of(all.kept, all.capacity, 1);
  }
  launch_pipeline(rule, problem, plan, all, output, stream);
  if (problem.wants_suppressors) {
    write_suppressors<Rule>({rule, all, memory.kept_counts, problem.counts, problem.suppressors,
                             problem.boxes_per_image},
                            problem.images, stream);
  }
}

}  // namespace

size_t workspace_size_in_order(const Problem& problem) {
  Carver carver;
  boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&]<class Rule>(const Rule&) {
    Candidates<typename Rule::Box>(carver, problem, true);
  });
  return carver.bytes();
}

void run_in_order(const CudaDevice& device, const Segments& segments, const Kept& order,
                  const Kept& kept, void* workspace, cudaStream_t stream) {
  const Problem problem = plain_problem(segments, segments.settings(), 0, kept);
  const Plan plan = make_plan(device, problem);
  boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&]<class Rule>(const Rule& rule) {
    Carver carver(workspace);
    const Candidates<typename Rule::Box> all(carver, problem, true);
    const int64_t total = int64_t{problem.images} * all.capacity;
    launch(place_in_order<Rule>, ceil_div(total, kPerBoxThreads), kPerBoxThreads, 0, stream,
           Placer<Rule>{rule, {}, {}, all, plan.schedule.uses_grid}, total, segments, order);
    launch_pipeline(rule, problem, plan, all, Output::of(problem), stream);
  });
}

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  if (fits_on_chip(problem)) return 0;
  const DeviceScope scope(device);
  size_t bytes = 0;
  boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&]<class Rule>(const Rule&) {
    bytes = measure<Memory<Rule>>(device, problem);
  });
  return bytes;
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  if (fits_on_chip(problem)) return run_on_chip(gpu, problem, static_cast<cudaStream_t>(stream));
  boxes::with_rule(problem.geometry(), problem.boxes.dtype(), [&]<class Rule>(const Rule& rule) {
    with_memory<Memory<Rule>>(device, problem, workspace, stream,
                              [&](const Memory<Rule>& memory, cudaStream_t queue) {
                                run_pipeline(rule, problem, gpu, memory, queue);
                              });
  });
}

}  // namespace cull::nms
