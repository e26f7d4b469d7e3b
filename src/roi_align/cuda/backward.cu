// Chooses between RoIAlign's backward kernels, and cuts the work into tiles.
#include "core/cuda/memory.cuh"
#include "roi_align/cuda/clear.cuh"
#include "roi_align/cuda/offsets.cuh"
#include "roi_align/cuda/stage_planner.cuh"
#include "roi_align/cuda/stages.cuh"
#include "roi_align/cuda/tiles.cuh"

namespace cull::roi_align {
namespace {

// With its list, a block then stays within the shared memory that every card gives unasked.
constexpr size_t kMostWeightBytes = 40 << 10;

int32_t weights_of_region(const Problem& problem, int columns) {
  return problem.bin_rows * kTileRows + problem.bin_columns * columns;
}

template <class T, class Shape>
void launch_tiles(const Problem& problem, const Notes& notes, cudaStream_t stream) {
  constexpr int kColumns = Shape::kColumns;
  constexpr int kWarpChannels = kWarpSize / kColumns * kTileChannels;
  const int64_t all_warps = ceil_div(problem.channels, kWarpChannels);
  const int64_t slabs = ceil_div(all_warps, kTileThreads / kWarpSize);
  const auto warps = static_cast<int>(ceil_div(all_warps, slabs));
  const int threads = warps * kWarpSize;
  TilePlan plan{.row_step = problem.bins.stride[2] / int64_t{sizeof(T)},
                .column_step = problem.bins.stride[3] / int64_t{sizeof(T)},
                .slabs = static_cast<int32_t>(slabs),
                .slab_channels = warps * kWarpChannels,
                .weights_of_region = Shape::kTabled ? weights_of_region(problem, kColumns) : 0,
                .stores_packets = problem.channels % kTileChannels == 0};
  std::ranges::fill(plan.element_bytes, sizeof(T));
  int64_t tiles = 0;
  for (int32_t number = 0; number < problem.level_count; ++number) {
    const Level& level = problem.levels[number];
    tiles += problem.images * ceil_div(level.rows, kTileRows) * ceil_div(level.columns, kColumns);
    plan.ends[number] = tiles;
    plan.stores_packets &= has_packets(level.map, 1, problem.channels);
  }
  plan.tasks = tiles * slabs;
  const size_t region_bytes =
      plan.weights_of_region * sizeof(RealOf<T>) + sizeof(typename Shape::BinRanges);
  plan.batch =
      std::max(static_cast<int32_t>(threads / kWarpSize * kWeightBytesOfAWarp / region_bytes), 1);
  launch(gather_tiles<T, Shape>, blocks_for(plan.tasks, 1), threads,
         plan.batch * region_bytes + threads * kScannedByAThread * sizeof(uint16_t), stream,
         problem, plan, notes);
}

// Stages do more work in all than columns, but no thread has a long chain of loads.
template <class Real>
std::optional<StagePlan> plan_stages(const CudaDevice& gpu, const Problem& problem) {
  const Tuning& tuning = gpu.tuning(kTunings);
  const int64_t quads_of_a_cell = ceil_div(problem.channels, kStagedChannels);
  const int64_t quads = problem.cells() * quads_of_a_cell;
  const int64_t bins = int64_t{problem.regions} * problem.bin_rows * problem.bin_columns;
  const auto exceeds = [&](int64_t count, int64_t each) {
    return count > gpu.multiprocessors() * each;
  };
  const bool is_dense =
      problem.channels <= tuning.most_dense_channels && quads <= bins * tuning.most_quads_to_a_bin;
  const bool is_large = exceeds(quads, tuning.quads_of_a_large_map) && !is_dense;

  const StagePlanner<Real> planner(gpu, problem);
  const int64_t few_regions = is_large ? tuning.few_regions_in_a_large_map : tuning.few_regions;
  const auto has_work = [&](const Tuning::Work& least) {
    return exceeds(quads, least.quads_of_cells) &&
           exceeds(bins * quads_of_a_cell, least.quads_of_bins);
  };
  if (problem.regions <= problem.images * few_regions && is_gapless(problem) &&
      (exceeds(quads, tuning.quads_always_cleared) || has_work(tuning.least_cleared))) {
    const bool has_large_tiles = exceeds(quads, tuning.quads_for_large_tiles);
    if (const auto plan = planner.for_reached_tiles(has_large_tiles)) return plan;
  }
  if (is_large && quads_of_a_cell > 1) return {};
  if (has_work(tuning.least_in_three_waves)) return planner.for_all_tiles(3);
  return planner.for_all_tiles(std::ranges::any_of(tuning.least_in_two_waves, has_work) ? 2 : 1);
}

template <class T>
void launch_stages(const CudaDevice& gpu, const Problem& problem, const StagePlan& plan,
                   const Notes& notes, cudaStream_t stream) {
  const size_t bytes = StageMemory<RealOf<T>>(plan, nullptr).bytes;
  if (!plan.has_notes && !plan.is_cleared) {
    return launch(gather_in_stages<T>, plan.blocks, kStageThreads, bytes, stream, problem, plan,
                  notes);
  }
  if (plan.has_notes) {
    launch(mark_regions<RealOf<T>>, blocks_for(problem.regions, kNoteThreads), kNoteThreads, 0,
           stream, problem, plan.stripes(), notes);
  }
  // With as much shared memory, both kernels can be on a multiprocessor at once.
  if (plan.is_cleared)
    launch(clear_maps, gpu.multiprocessors(), kClearingThreads, bytes, stream, problem,
           int{sizeof(T)});
  launch_early(gpu, gather_in_stages<T>, plan.blocks, kStageThreads, bytes, stream, problem, plan,
               notes);
}

template <class T>
void spread_gradients(const CudaDevice& gpu, const Problem& problem, const Notes& notes,
                      cudaStream_t stream) {
  if (const auto plan = plan_stages<RealOf<T>>(gpu, problem))
    return launch_stages<T>(gpu, problem, *plan, notes, stream);
  if (problem.regions > 0) {
    launch(note_regions<RealOf<T>>, blocks_for(problem.regions, kNoteThreads), kNoteThreads, 0,
           stream, problem, notes);
  }
  const auto fits_tables = [&](int columns) {
    return weights_of_region(problem, columns) * sizeof(RealOf<T>) <= kMostWeightBytes &&
           has_short_offsets(problem.bins, problem.bin_rows, problem.bin_columns);
  };
  const bool has_few_channels = problem.channels <= kWarpSize / kWideTileColumns * kTileChannels;
  if (!fits_tables(has_few_channels ? kWideTileColumns : kTileColumns)) {
    launch_tiles<T, Untabled>(problem, notes, stream);
  } else if (has_few_channels) {
    launch_tiles<T, ByWideColumn>(problem, notes, stream);
  } else {
    launch_tiles<T, ByColumn>(problem, notes, stream);
  }
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Backward& problem) {
  return measure<Notes>(device, problem);
}

void run_cuda(const Device& device, const Backward& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  with_memory<Notes>(
      device, problem, workspace, stream, [&](const Notes& notes, cudaStream_t queue) {
        with_float_type(problem.bins.dtype,
                        [&]<class T>(T) { spread_gradients<T>(gpu, problem, notes, queue); });
      });
}

}  // namespace cull::roi_align
