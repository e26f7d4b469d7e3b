// Greedy NMS of any number of sorted candidates, as a pipeline of tiles in one launch.
//
// A team of blocks works on each image. A block takes the next tile and
//   1. drops the rows that a kept box of a settled tile drops, through the grid or a scan;
//   2. finds its threats: candidates of recent tiles that team-mates have still to decide;
//   3. decides its rows as those candidates' verdicts arrive, and publishes its own at once;
//   4. counts the boxes kept before it, writes its part of the result and files its kept boxes.
// Waiting is only as deep as the scene's dependencies, and verdicts are final, so timing cannot
// change the result. Tiles are claimed by ticket and wait only for earlier ones, which running
// blocks hold: the team need not be resident together.
//
// Under fast suppression every candidate drops others. So all are filed, and step 1 also scans the
// recent tiles, in place of steps 2 and 3.
#pragma once

#include <algorithm>

#include "nms/cuda/candidates.cuh"
#include "nms/cuda/kept_grid.cuh"
#include "nms/cuda/output.cuh"
#include "nms/cuda/threats.cuh"
#include "nms/cuda/tile.cuh"

namespace cull::nms {

struct Schedule {
  int team;            // blocks for each image
  int32_t scan_up_to;  // kept boxes; for more, the grid is quicker than a scan
  bool uses_grid;      // false if no tile can find more than scan_up_to kept boxes before it
  bool is_fast;
};

template <boxes::BoxRule Rule>
struct PipelineStorage {
  Tile<Rule> tile;
  int32_t indices[kTileRows];

  Candidates<typename Rule::Box> image;
  uint32_t ticket;
  int32_t settled_kept;
  int32_t recent_kept;
  int threats;

  // Each step has its own sets: slow threads may still be reading those of the step before.
  SharedRows dropped_in_grid, needs_scan, dropped_in_scan, dropped_by_recent, waiting;
  Progress progress;
};

// Dynamic shared memory, which the grid's search uses first and the threats after it.
extern __shared__ uint4 step_storage[];

inline size_t step_storage_bytes(int threads, const Schedule& schedule) {
  return std::max(threat_storage_bytes(threads),
                  schedule.uses_grid ? kTileRows * sizeof(SearchArea) : 0);
}

template <boxes::BoxRule Rule>
class TileWorker {
 public:
  using Box = typename Rule::Box;

  __device__ TileWorker(const Rule& rule, const Schedule& schedule, PipelineStorage<Rule>& storage,
                        int32_t candidates, int32_t number)
      : rule_(rule),
        schedule_(schedule),
        shared_(storage),
        tile_(storage.tile),
        image_(storage.image),
        candidates_(candidates),
        number_(number),
        first_recent_(max(0, number - (schedule.team - 1))) {}

  // Returns false once the image's output is full. A block then takes no more tickets, so at most
  // a team's worth are abandoned, and no abandoned tile is old enough to be waited for.
  __device__ bool run(const Output& output, int64_t image) {
    load_rows();
    await_settled_tiles();
    __syncthreads();
    if (shared_.settled_kept >= output.max_kept) return false;

    const Rows alive = survivors_of_settled_tiles();
    Rows kept = 0;
    if (schedule_.is_fast) {
      kept = decide_fast(alive);
    } else {
      if (threadIdx.x < kWarpSize && alive != ~Rows{0}) publish({alive, 0});
      if (alive != 0) kept = decide(alive);
    }
    const int32_t kept_before = count_kept_before();
    const int32_t kept_through = kept_before + __popcll(kept);

    const bool full = kept_through >= output.max_kept;
    if (threadIdx.x == 0 && kept_before < output.max_kept && (full || is_last())) {
      output.counts.at<int32_t>(image) = min(kept_through, output.max_kept);
    }
    if (threadIdx.x < rows()) write_row(output, image, kept, kept_before);
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1 && has_readers()) {
      live(image_.kept_through[number_]).store(kept_through, cuda::memory_order_release);
    }
    return !full;
  }

 private:
  [[nodiscard]] __device__ int32_t first() const { return number_ * kTileRows; }
  [[nodiscard]] __device__ int rows() const { return min(candidates_ - first(), kTileRows); }
  [[nodiscard]] __device__ bool is_last() const { return candidates_ - first() <= kTileRows; }

  // Whether some later tile will count this one as settled.
  [[nodiscard]] __device__ bool has_readers() const {
    return candidates_ - first() > schedule_.team * kTileRows;
  }

  [[nodiscard]] __device__ KeptGrid<Rule> kept_grid() const { return {rule_, image_, candidates_}; }

  __device__ void load_rows() {
    const int row = threadIdx.x;
    if (row < rows()) {
      const Box box = image_.boxes[first() + row];
      const int64_t class_id = image_.class_at(first() + row);
      shared_.indices[row] = image_.indices[first() + row];
      tile_.set_row(rule_, row, box, class_id);
    } else if (row < kTileRows) {
      tile_.clear_row(row);
    }
    if (row == 0) {
      shared_.dropped_in_grid = shared_.needs_scan = shared_.dropped_in_scan = {};
      shared_.dropped_by_recent = shared_.waiting = {};
      shared_.recent_kept = shared_.threats = 0;
    }
  }

  // The newest settled tile has itself waited for all but the last team's worth. The block's
  // last threads wait, while its first load the rows.
  __device__ void await_settled_tiles() {
    const int age = blockDim.x - 1 - threadIdx.x;
    int32_t kept = 0;
    if (age < schedule_.team && age < first_recent_) {
      const auto published = live(image_.kept_through[first_recent_ - 1 - age]);
      while ((kept = published.load(cuda::memory_order_acquire)) == kNotYet) continue;
    }
    if (age == 0) shared_.settled_kept = kept;
  }

  __device__ Rows survivors_of_settled_tiles() {
    const bool is_fast = schedule_.is_fast;
    const int32_t filed = is_fast ? first_recent_ * kTileRows : shared_.settled_kept;
    const bool by_grid = filed > schedule_.scan_up_to;
    if (number_ > 0) tile_.build();
    if (by_grid) search_grid(filed);
    __syncthreads();

    const Rows alive = first_rows(rows()) & ~shared_.dropped_in_grid.get();
    Rows to_scan = by_grid ? alive & shared_.needs_scan.get() : alive;
    const uint32_t start = to_scan == 0 ? filed : 0;
    const uint32_t end = is_fast && alive != 0 ? first() : filed;
    if (start == end) return alive;
    Rows dropped = 0;
    for (uint32_t i = start + threadIdx.x; i < end; i += blockDim.x) {
      if (i >= filed) to_scan = alive;
      const int32_t position = is_fast ? i : image_.kept[i];
      const Box box = image_.boxes[position];
      const int64_t class_id = image_.class_at(position);
      dropped |= tile_.conflicts(rule_, box, class_id, tile_.near(rule_, box) & to_scan & ~dropped);
    }
    shared_.dropped_in_scan.add_from_warp(dropped);
    __syncthreads();
    return alive & ~shared_.dropped_in_scan.get();
  }

  __device__ void search_grid(int32_t settled_kept) {
    auto* const areas = reinterpret_cast<SearchArea*>(step_storage);
    // The block's last threads plan, while its first build the tile.
    for (int item = blockDim.x - 1 - threadIdx.x; item < 2 * rows(); item += blockDim.x) {
      kept_grid().plan_search(tile_.box(item / 2), item % 2, areas[item / 2]);
    }
    __syncthreads();
    const int lanes = blockDim.x / kTileRows;
    const int row = threadIdx.x / lanes;
    const Finding finding =
        kept_grid().search(row < rows(), areas[row], tile_.box(row), tile_.class_id(row), lanes,
                           (kLeastGridStepsPerRow + settled_kept / kScannedPerGridStep) / lanes);
    shared_.dropped_in_grid.add_from_warp(Rows{finding == Finding::kDropped} << row);
    shared_.needs_scan.add_from_warp(Rows{finding == Finding::kGaveUp} << row);
  }

  // Call from the first warp.
  __device__ void publish(Progress progress) const {
    if (threadIdx.x >= 2) return;
    const int shift = threadIdx.x * kWarpSize;
    const Verdicts verdicts{low(progress.kept >> shift),
                            ~low((progress.kept | progress.open) >> shift)};
    live(image_.verdicts[number_ * 2 + threadIdx.x]).store(verdicts, cuda::memory_order_relaxed);
  }

  // Returns the kept rows.
  __device__ Rows decide(Rows alive) {
    Threats<Rule> threats(rule_, tile_, image_, first_recent_ * kTileRows, first(), step_storage,
                          shared_.threats);
    tile_.find_rivals(rule_, alive);
    Progress progress{alive, 0};
    for (;;) {
      const bool complete = threats.gather(progress.open);
      for (bool unsettled = true; unsettled;) {
        const auto [dropped, waiting] = threats.review(progress.open);
        shared_.dropped_by_recent.add_from_warp(dropped);
        shared_.waiting.add_from_warp(waiting);
        unsettled = __syncthreads_or(waiting != 0);
        if (threadIdx.x < kWarpSize) advance(progress, complete);
        __syncthreads();
        progress = shared_.progress;
        if (progress.open == 0) return progress.kept;
      }
    }
  }

  __device__ Rows decide_fast(Rows alive) {
    if (alive != 0) tile_.find_rivals(rule_, first_rows(rows()));
    __syncthreads();
    const Rows kept = alive & tile_.unrivalled();
    if (threadIdx.x < kWarpSize) publish({0, kept});
    return kept;
  }

  // No row can be kept until all its threats are known.
  __device__ void advance(Progress before, bool all_threats_known) {
    Progress after{before.open & ~shared_.dropped_by_recent.get(), before.kept};
    if (all_threats_known) after = tile_.advance(after, shared_.waiting.get());
    if (after.open != before.open) publish(after);
    __syncwarp();
    if (threadIdx.x == 0) {
      shared_.progress = after;
      shared_.waiting = {};
      shared_.threats = 0;
    }
  }

  __device__ int32_t count_kept_before() {
    const int words = (number_ - first_recent_) * (kTileRows / kWarpSize);
    int kept = 0;
    if (threadIdx.x < words) {
      Verdicts seen;
      do {
        seen = image_.verdicts_around(first_recent_ * kTileRows + threadIdx.x * kWarpSize);
      } while ((seen.kept | seen.dropped) != kAllLanes);
      kept = __popc(seen.kept);
    }
    kept = warp_sum(kept);
    if (threadIdx.x % kWarpSize == 0 && kept != 0) atomicAdd(&shared_.recent_kept, kept);
    __syncthreads();
    return shared_.settled_kept + shared_.recent_kept;
  }

  // Kept rows fill the result from the front, and dropped ones pad it from the back.
  __device__ void write_row(const Output& output, int64_t image, Rows kept, int32_t kept_before) {
    const int row = threadIdx.x;
    const int32_t position = first() + row;
    const int32_t rank = kept_before + __popcll(kept & rows_before(row));
    const int32_t slot = has(kept, row) ? rank : candidates_ - 1 - (position - rank);
    if (slot < output.max_kept) {
      output.keep(image, slot, has(kept, row) ? shared_.indices[row] : -1, position);
    }
    if (!(has(kept, row) || schedule_.is_fast) || !has_readers()) return;
    if (has(kept, row)) image_.kept[rank] = position;
    if (schedule_.uses_grid) kept_grid().insert(position, tile_.box(row), tile_.class_id(row));
  }

  const Rule& rule_;
  const Schedule& schedule_;
  PipelineStorage<Rule>& shared_;
  Tile<Rule>& tile_;
  const Candidates<Box>& image_;
  int32_t candidates_;
  int32_t number_;
  int32_t first_recent_;  // earlier tiles are settled
};

// The block must be large enough to watch all of its team-mates' rows.
template <boxes::BoxRule Rule>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_in_pipeline(const __grid_constant__ Rule rule,
                         const __grid_constant__ Candidates<typename Rule::Box> all,
                         const __grid_constant__ Schedule schedule,
                         const __grid_constant__ Output output) {
  __shared__ PipelineStorage<Rule> storage;
  const int64_t image = blockIdx.x / schedule.team;
  const int team_thread = blockIdx.x % schedule.team * blockDim.x + threadIdx.x;
  ImageState& state = all.state[image];
  if (threadIdx.x == 0) storage.ticket = atomicAdd(&state.next_tile, 1);
  if (threadIdx.x == kWarpSize) storage.image = all.of_image(image);
  const int32_t candidates = all.count(image);

  const int32_t most_kept = min(candidates, output.max_kept);
  output.pad_from(image, most_kept, team_thread, schedule.team * blockDim.x);
  if (most_kept == 0) {
    if (team_thread == 0) output.counts.at<int32_t>(image) = 0;
    return;
  }

  const auto tiles = static_cast<uint32_t>(ceil_div(candidates, kTileRows));
  for (;;) {
    __syncthreads();
    const uint32_t tile = storage.ticket;
    if (tile >= tiles) return;
    if (!TileWorker<Rule>(rule, schedule, storage, candidates, tile).run(output, image)) return;
    if (tiles <= schedule.team) return;  // the team has a block for every tile
    if (threadIdx.x == 0) storage.ticket = atomicAdd(&state.next_tile, 1);
  }
}

}  // namespace cull::nms
