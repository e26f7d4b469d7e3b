// Cuts RoIAlign's backward pass into tiles.
#include "core/cuda/memory.cuh"
#include "roi_align/cuda/offsets.cuh"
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
  constexpr int kTeamThreads = std::max(Shape::kThreads, kWarpSize);
  constexpr int kTeamChannels = kTeamThreads / Shape::kThreads * kTileChannels;
  const int64_t all_teams = ceil_div(problem.channels, kTeamChannels);
  const int64_t slabs = ceil_div(all_teams, kTileThreads / kTeamThreads);
  const auto teams = static_cast<int>(ceil_div(all_teams, slabs));
  const int threads = teams * kTeamThreads;
  TilePlan plan{.row_step = problem.bins.stride[2] / int64_t{sizeof(T)},
                .column_step = problem.bins.stride[3] / int64_t{sizeof(T)},
                .slabs = static_cast<int32_t>(slabs),
                .slab_channels = teams * kTeamChannels,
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

// A thread for each cell does more work in all, but has a shorter chain of loads. That pays where
// columns would leave the GPU idle, or where few channels have many bins to a cell.
bool suits_cells(const CudaDevice& gpu, const Problem& problem) {
  const Tuning& tuning = gpu.tuning(kTunings);
  const int64_t threads = problem.cells() * ceil_div(problem.channels, kTileChannels);
  const int64_t bins = int64_t{problem.regions} * problem.bin_rows * problem.bin_columns;
  return threads <= gpu.multiprocessors() * tuning.most_cell_threads ||
         (problem.channels <= tuning.most_dense_channels &&
          threads <= bins * tuning.most_threads_to_a_bin);
}

template <class T>
void spread_gradients(const CudaDevice& gpu, const Problem& problem, const Notes& notes,
                      cudaStream_t stream) {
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
  } else if (fits_tables(kWideTileColumns) && suits_cells(gpu, problem)) {
    launch_tiles<T, ByCell>(problem, notes, stream);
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
