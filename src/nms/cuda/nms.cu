// NMS on the GPU: small images on chip; others sorted and then sent down the pipeline.
#include <algorithm>
#include <bit>

#include "core/cuda/memory.cuh"
#include "nms/cuda/on_chip.cuh"
#include "nms/cuda/pipeline.cuh"
#include "nms/cuda/sieve.cuh"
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
  int threads = kMinThreads, team = 1;
  for (int tried = kMinThreads; tried <= kMaxThreads; tried *= 2) {
    const auto its_team = static_cast<int>(
        std::min({tiles, int64_t{largest_team(tried)}, threads_per_image / tried}));
    if (its_team >= team) threads = tried, team = its_team;
  }
  return {threads, Schedule::of(team, threads * tuning.scanned_per_thread, tiles, problem.max_kept,
                                problem.is_fast(), problem.wants_suppressors)};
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
void run_pipeline(const Rule& rule, const Problem& problem, const CudaDevice& device,
                  const Memory<Rule>& memory, cudaStream_t stream) {
  const Plan plan = make_plan(device, problem);
  const auto& all = memory.candidates;
  memory.sorter.run(
      Placer<Rule>{rule, problem.boxes, problem.classes, all, plan.schedule.uses_grid}, stream);
  Output output = Output::of(problem);
  if (problem.wants_suppressors) output.counts = view_of(memory.kept_counts, 1);
  Schedule schedule = plan.schedule;
  const Tuning& tuning = device.tuning(kTunings);
  const int32_t first_stage = tuning.first_stage;
  // A stage moves candidates, and so loses their ranks.
  if (schedule.uses_grid && !schedule.is_fast && !schedule.files_all && !problem.ranks &&
      problem.max_kept > first_stage && problem.max_candidates >= tuning.least_staged) {
    schedule.stage_end = first_stage;
  }
  for (Sieving sieving{};;) {
    launch_early(device, suppress_in_pipeline<Rule>, int64_t{problem.images} * schedule.team,
                 plan.threads, step_storage_bytes(plan.threads, schedule), stream, rule, all,
                 schedule, output,
                 Output{.indices = problem.suppressors, .slots = problem.boxes_per_image});
    const int64_t left = int64_t{problem.max_candidates} - schedule.stage_end;
    if (left <= 0) break;
    const int64_t length = std::min<int64_t>(int64_t{schedule.stage_end} * 2, kLongestStage);
    const auto end =
        static_cast<int32_t>(schedule.stage_end + (left < length / 2 * 3 ? left : length));
    sieving = {++schedule.stage, schedule.stage_end, end,
               sieving.earlier_blocks + sieving.blocks()};
    schedule.stage_end = end;
    launch_early(device, sieve<Rule>, int64_t{problem.images} * sieving.blocks(), kSieveThreads, 0,
                 stream, rule, all, sieving);
  }
  if (!problem.wants_suppressors) return;
  const Suppressors<Rule> job{rule, all, memory.kept_counts, problem.counts, problem.suppressors};
  launch_early(device, find_suppressors<Rule>, int64_t{problem.images} * job.blocks_per_image(),
               kSuppressorThreads, 0, stream, job);
}

}  // namespace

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
