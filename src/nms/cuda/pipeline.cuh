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

#include "core/cuda/early.cuh"
#include "nms/cuda/candidates.cuh"
#include "nms/cuda/framing.cuh"
#include "nms/cuda/kept_grid.cuh"
#include "nms/cuda/output.cuh"
#include "nms/cuda/threats.cuh"
#include "nms/cuda/tile.cuh"

namespace cull::nms {

// A block watches all of its team-mates' rows.
CULL_HOST_DEVICE int largest_team(int threads) {
  return threads * kWatchedPerThread / kTileRows + 1;
}

struct Schedule {
  int team;            // blocks for each image
  int32_t scan_up_to;  // kept boxes; for more, the grid is quicker than a scan
  bool uses_grid;      // false if no tile can find more than scan_up_to kept boxes before it
  bool is_fast;
  bool files_all;  // for a later kernel, and not only what later tiles search
  // A launch may take only a stage of the candidates (see sieve.cuh).
  int stage = 0;
  int32_t stage_end = INT32_MAX;

  CULL_HOST_DEVICE static Schedule of(int team, int32_t scan_up_to, int64_t tiles, int32_t max_kept,
                                      bool is_fast, bool files_all) {
    const int64_t most_settled = (tiles - team) * kTileRows;
    const int64_t most_filed = is_fast ? most_settled : lesser<int64_t>(most_settled, max_kept);
    return {team, scan_up_to, files_all || most_filed > scan_up_to, is_fast, files_all};
  }
};

// An Image is one image's Candidates, or a class derived from them.
template <boxes::BoxRule Rule, class Image>
struct PipelineStorage {
  Tile<Rule> tile;
  int32_t indices[kTileRows];

  Image image;
  uint32_t ticket;
  int32_t settled_kept;
  int32_t recent_kept;
  int threats;

  // Each step has its own sets: slow threads may still be reading those of the step before.
  SharedRows dropped_in_grid, needs_scan, dropped_in_scan, dropped_by_recent, waiting;
  Progress progress;
  LastThreats last_threats;
};

// Dynamic shared memory, which the grid's search uses first and the threats after it.
extern __shared__ uint4 step_storage[];

inline size_t step_storage_bytes(int threads, const Schedule& schedule) {
  return std::max(threat_storage_bytes(threads),
                  schedule.uses_grid ? kTileRows * sizeof(SearchArea) : 0);
}

template <boxes::BoxRule Rule, class Image>
class TileWorker {
 public:
  using Box = typename Rule::Box;

  __device__ TileWorker(const Rule& rule, const Schedule& schedule,
                        PipelineStorage<Rule, Image>& storage, int32_t candidates, bool continues,
                        int32_t number)
      : rule_(rule),
        schedule_(schedule),
        shared_(storage),
        tile_(storage.tile),
        image_(storage.image),
        candidates_(candidates),
        continues_(continues),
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
      image_.state->is_finished = true;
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
  [[nodiscard]] __device__ bool is_last() const {
    return !continues_ && candidates_ - first() <= kTileRows;
  }

  // Whether some later tile will count this one as settled.
  [[nodiscard]] __device__ bool has_readers() const {
    return continues_ || candidates_ - first() > schedule_.team * kTileRows;
  }

  [[nodiscard]] __device__ KeptGrid<Rule, Image> kept_grid() const { return {rule_, image_}; }

  __device__ void load_rows() {
    const int row = threadIdx.x;
    if (row < rows()) {
      const Box box = image_.box_at(first() + row);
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

    Rows alive = first_rows(rows()) & ~shared_.dropped_in_grid.get();
    const Rows for_filed = by_grid ? shared_.needs_scan.get() : ~Rows{0};
    const uint32_t end = is_fast ? first() : filed;
    // A long scan goes in growing parts, so that it soon stops testing the rows that it has
    // dropped.
    for (uint32_t start = 0; alive != 0;) {
      if ((alive & for_filed) == 0) start = max(start, filed);
      if (start == end) break;
      const bool is_short = end - start <= kMostScannedAtOnce * blockDim.x;
      const uint32_t stop = is_short ? end : start + min(max(start, blockDim.x), end - start);
      scan(start, stop, filed, alive & for_filed, alive);
      alive &= ~shared_.dropped_in_scan.get();
      if (stop == end) break;
      start = stop;
      __syncthreads();
    }
    return alive;
  }

  // Synchronises the block. Under fast suppression, positions from `filed` on are recent.
  __device__ __forceinline__ void scan(uint32_t start, uint32_t stop, uint32_t filed, Rows rows,
                                       Rows for_recent) {
    Rows dropped = 0;
    for (uint32_t i = start + threadIdx.x; i < stop; i += blockDim.x) {
      if (i >= filed) rows = for_recent;
      const int32_t position = schedule_.is_fast ? i : image_.kept[i];
      const Box box = image_.box_at(position);
      const int64_t class_id = image_.class_at(position);
      dropped |= tile_.conflicts(rule_, box, class_id, tile_.near(rule_, box) & rows & ~dropped);
    }
    shared_.dropped_in_scan.add_from_warp(dropped);
    __syncthreads();
  }

  __device__ void search_grid(int32_t settled_kept) {
    auto* const areas = reinterpret_cast<SearchArea*>(step_storage);
    const Finding finding =
        kept_grid().search_rows(tile_, rows(), first_rows(rows()), settled_kept, schedule_.is_fast,
                                areas, [](int, int32_t) { return true; });
    const int row = kept_grid().row_of_thread();
    shared_.dropped_in_grid.add_from_warp(Rows{finding == Finding::kDropped} << row);
    shared_.needs_scan.add_from_warp(Rows{finding == Finding::kGaveUp} << row);
  }

  // Call from one warp.
  __device__ void publish(Progress progress) const {
    const int half = threadIdx.x % kWarpSize;
    if (half >= 2) return;
    const int shift = half * kWarpSize;
    const Verdicts verdicts{low(progress.kept >> shift),
                            ~low((progress.kept | progress.open) >> shift)};
    live(image_.verdicts[number_ * 2 + half]).store(verdicts, cuda::memory_order_relaxed);
  }

  // Returns the kept rows.
  __device__ Rows decide(Rows alive) {
    Threats<Rule, Image> threats(rule_, tile_, image_, first_recent_ * kTileRows, first(),
                                 step_storage, shared_.threats);
    tile_.find_rivals(rule_, alive);
    Progress progress{alive, 0};
    for (;;) {
      const bool complete = threats.gather(progress.open);
      for (bool unsettled = true; unsettled;) {
        const auto [dropped, waiting] = threats.review(progress.open);
        shared_.dropped_by_recent.add_from_warp(dropped);
        shared_.waiting.add_from_warp(waiting);
        const int waiting_threads = __syncthreads_count(waiting != 0);
        unsettled = waiting_threads != 0;
        if (threadIdx.x < kWarpSize) advance(progress, complete);
        __syncthreads();
        progress = shared_.progress;
        if (progress.open == 0) return progress.kept;
        if (complete && threats.all_tested() && waiting_threads <= LastThreats::kMost &&
            __popcll(progress.open) >= kLeastRowsInChain) {
          threats.add_to(shared_.last_threats, progress.open);
          __syncthreads();
          const int count = shared_.last_threats.count;
          if (count <= LastThreats::kMost && kWarpSize << count <= blockDim.x) {
            return decide_ahead(progress);
          }
        }
      }
    }
  }

  // In a chain, most rows hang on a few threats. So while the tile waits, each warp decides it for
  // one outcome of those, and the warp that was right has only to publish.
  __device__ Rows decide_ahead(Progress progress) {
    const LastThreats& last = shared_.last_threats;
    const uint32_t outcome = threadIdx.x / kWarpSize;
    if (outcome >> last.count == 0) {
      const int lane = threadIdx.x % kWarpSize;
      const bool watches = lane < last.count;
      const bool assumes_kept = (outcome >> lane & 1) != 0;
      const Rows dropped = assumes_kept ? last.rows[lane] : 0;
      progress.open &= ~of_warp(dropped);
      progress = tile_.advance(progress, 0);
      const int32_t position = watches ? last.positions[lane] : 0;
      bool is_right = !watches, is_wrong = false;
      while (!__all_sync(kAllLanes, is_right) && !__any_sync(kAllLanes, is_wrong)) {
        if (is_right) continue;
        const Verdicts seen = image_.verdicts_around(position);
        is_right = ((assumes_kept ? seen.kept : seen.dropped) >> position % kWarpSize & 1) != 0;
        is_wrong = ((assumes_kept ? seen.dropped : seen.kept) >> position % kWarpSize & 1) != 0;
      }
      if (!__any_sync(kAllLanes, is_wrong)) {
        publish(progress);
        if (lane == 0) shared_.progress = progress;
      }
    }
    __syncthreads();
    return shared_.progress.kept;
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
      shared_.threats = shared_.last_threats.count = 0;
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

  // Kept rows fill the result from the front, and the first stage's dropped ones pad it from the
  // back.
  __device__ void write_row(const Output& output, int64_t image, Rows kept, int32_t kept_before) {
    const int row = threadIdx.x;
    const int32_t position = first() + row;
    const int32_t rank = kept_before + __popcll(kept & rows_before(row));
    const int32_t slot = has(kept, row) ? rank : candidates_ - 1 - (position - rank);
    if (slot < output.max_kept && output.indices && (has(kept, row) || schedule_.stage == 0)) {
      output.keep(image, slot, has(kept, row) ? shared_.indices[row] : -1, position);
    }
    const bool is_listed = has(kept, row) && rank < output.max_kept;
    if (is_listed) image_.kept[rank] = position;
    if ((is_listed || schedule_.is_fast) && schedule_.uses_grid &&
        (has_readers() || schedule_.files_all)) {
      kept_grid().insert(position, tile_.box(row), tile_.class_id(row));
    }
  }

  const Rule& rule_;
  const Schedule& schedule_;
  PipelineStorage<Rule, Image>& shared_;
  Tile<Rule>& tile_;
  const Image& image_;
  int32_t candidates_;
  bool continues_;  // in a later stage
  int32_t number_;
  int32_t first_recent_;  // earlier tiles are settled
};

// One block's work on an image, from the ticket in `storage` on.
template <boxes::BoxRule Rule, class Image>
__device__ __forceinline__ void work_in_team(const Rule& given, const Schedule& schedule,
                                             PipelineStorage<Rule, Image>& storage,
                                             int32_t candidates, bool continues,
                                             const Output& output, int64_t image) {
  const Rule& rule =
      framed(given, threadIdx.x < candidates, [&] { return storage.image.box_at(threadIdx.x); });
  const auto tiles = static_cast<uint32_t>(ceil_div(candidates, kTileRows));
  for (;;) {
    __syncthreads();
    const uint32_t tile = storage.ticket;
    if (tile >= tiles) return;
    if (!TileWorker<Rule, Image>(rule, schedule, storage, candidates, continues, tile)
             .run(output, image))
      return;
    if (tiles <= schedule.team) return;  // the team has a block for every tile
    if (threadIdx.x == 0) storage.ticket = atomicAdd(&storage.image.state->next_tile, 1);
  }
}

// `suppressors` is filled with -1, for a later kernel.
template <boxes::BoxRule Rule>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_in_pipeline(const __grid_constant__ Rule rule,
                         const __grid_constant__ Candidates<typename Rule::Box> all,
                         const __grid_constant__ Schedule schedule,
                         const __grid_constant__ Output output,
                         const __grid_constant__ Output suppressors) {
  __shared__ PipelineStorage<Rule, Candidates<typename Rule::Box>> storage;
  const int64_t image = blockIdx.x / schedule.team;
  const int team_thread = blockIdx.x % schedule.team * blockDim.x + threadIdx.x;
  await_earlier_kernels();
  if (threadIdx.x == 0) storage.ticket = atomicAdd(&all.state[image].next_tile, 1);
  const int32_t total = all.count(image);
  if (threadIdx.x == kWarpSize) storage.image = all.of_image(image, total);
  const bool continues = total > schedule.stage_end;
  const int32_t end = schedule.stage == 0 ? min(total, schedule.stage_end)
                                          : all.state[image].ends[schedule.stage % 2];
  const int32_t candidates = continues ? decided_in_stage(end) : end;

  const int32_t most_kept = min(candidates, output.max_kept);
  if (schedule.stage == 0) {
    output.pad_from(image, most_kept, team_thread, schedule.team * blockDim.x);
    if (schedule.files_all) suppressors.pad_from(image, 0, team_thread, schedule.team * blockDim.x);
    if (most_kept == 0 && team_thread == 0) {
      output.counts.at<int32_t>(image) = 0;
      all.state[image].is_finished = true;
    }
  }
  if (most_kept == 0) return;
  work_in_team(rule, schedule, storage, candidates, continues, output, image);
}

}  // namespace cull::nms
