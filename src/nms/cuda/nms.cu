// NMS on the GPU: sort the candidates, then run the engine with a team sized for the batch.
#include <algorithm>
#include <type_traits>

#include "core/cuda/device.cuh"
#include "nms/cuda/engine.cuh"
#include "sort/cuda/rows.cuh"

namespace cull::nms {
namespace {

// A scan of this many kept boxes a thread takes as long as a search of the grid.
constexpr int kScannedPerThread = 4;

// The engine's registers allow one block of the largest size on a multiprocessor.
constexpr int kResidentThreads = kMaxEngineThreads;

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
  Plan plan{.threads = kMinEngineThreads, .schedule = {.team = 1}};
  for (int threads = kMinEngineThreads; threads <= kMaxEngineThreads; threads *= 2) {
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
struct Layout {
  Layout(const Shape&, const Keys&, const Problem& problem, Carver memory = {})
      : carver(memory),
        candidates(carver, problem),
        sorter(carver, problem.images, problem.boxes_per_image) {}

  Carver carver;
  Candidates<typename Shape::Box> candidates;
  sort::RowSorter<typename Keys::Key> sorter;
};

}  // namespace

size_t cuda_workspace_size(const Problem& problem) {
  size_t bytes = 0;
  with_rules(problem, [&](const auto& shape, const auto& keys) {
    bytes = Layout(shape, keys, problem).carver.bytes();
  });
  return bytes;
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const auto queue = static_cast<cudaStream_t>(stream);
  const DeviceScope scope(gpu);
  const Scratch scratch(gpu, workspace, cuda_workspace_size(problem), queue);
  const Plan plan = make_plan(gpu, problem);
  const Output output{problem.indices, problem.counts, problem.slots, problem.max_kept};
  with_rules(problem, [&]<class Shape>(const Shape& shape, const auto& keys) {
    const Layout layout(shape, keys, problem, Carver(scratch.data()));
    const CandidateSink<Shape> sink{shape, problem.boxes, problem.classes, layout.candidates,
                                    plan.schedule.uses_grid};
    layout.sorter.sort(gpu, keys, sink, queue);
    launch(suppress<Shape>, int64_t{problem.images} * plan.schedule.team, plan.threads, 0, queue,
           shape, layout.candidates, plan.schedule, output);
  });
}

}  // namespace cull::nms
