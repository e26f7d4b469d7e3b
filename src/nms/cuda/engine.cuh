// Greedy NMS as a pipeline of tiles, for any number of boxes, in one launch and linear memory.
//
// A team of blocks works on each image. A block takes the next tile of sorted candidates and
//   1. drops the rows that a kept box of a settled tile drops, through the grid or a scan;
//   2. works out which rows each candidate of a recent tile, still in a team-mate's hands, would
//      drop;
//   3. decides its rows as those candidates' verdicts arrive, and publishes its own at once;
//   4. counts the boxes kept before it, writes its part of the result and files its kept boxes.
// Waiting is as deep as the scene's real dependencies, and verdicts are final, so timing cannot
// change the result. Tiles are claimed by ticket and wait only for earlier ones, which running
// blocks hold: the team need not be resident together.
#pragma once

#include "nms/cuda/candidates.cuh"
#include "nms/cuda/kept_grid.cuh"
#include "nms/cuda/row_filter.cuh"

namespace cull::nms {

inline constexpr int kMinEngineThreads = kTileRows;
inline constexpr int kMaxEngineThreads = 1024;

// A thread watches this many recent candidates, in registers. That bounds the size of a team.
inline constexpr int kWatchedPerThread = 8;

struct Schedule {
  int team;            // blocks for each image
  int32_t scan_up_to;  // kept boxes; beyond that the grid is quicker
  bool uses_grid;      // false if no tile can come after so many
};

struct Output {
  View indices;
  View counts;
  int64_t slots;
  int32_t max_kept;
};

// A set of rows in shared memory that many threads add to.
struct alignas(8) SharedRows {
  uint32_t half[2];

  [[nodiscard]] __device__ Rows get() const { return Rows{half[1]} << 32 | half[0]; }

  __device__ void add(Rows rows) {
    if (static_cast<uint32_t>(rows) != 0) atomicOr(&half[0], static_cast<uint32_t>(rows));
    if (rows >> 32 != 0) atomicOr(&half[1], static_cast<uint32_t>(rows >> 32));
  }

  // Call from the whole warp.
  __device__ void add_from_warp(Rows rows) {
    if (!__any_sync(kAllLanes, rows != 0)) return;
    const uint32_t low = warp_or(static_cast<uint32_t>(rows));
    const uint32_t high = warp_or(static_cast<uint32_t>(rows >> 32));
    if (threadIdx.x % kWarpSize == 0) add(Rows{high} << 32 | low);
  }
};

template <class Box>
struct TileStorage {
  RowFilter filter;
  Box boxes[kTileRows];
  int64_t classes[kTileRows];
  int32_t indices[kTileRows];
  SharedRows better_rivals[kTileRows];  // the earlier rows that would drop each row

  Candidates<Box> image;
  grid::LevelSet levels[2];
  uint32_t ticket;
  int32_t settled_kept;
  int32_t recent_kept;

  // Each step has its own sets, so that it can add while slow threads still read the last step's.
  SharedRows dropped_in_grid, needs_scan, dropped_in_scan, dropped_by_recent, waiting;
  Rows open, kept;
};

template <class Shape>
class TileWorker {
 public:
  using Box = typename Shape::Box;

  __device__ TileWorker(const Shape& shape, const Schedule& schedule, TileStorage<Box>& storage,
                        int32_t candidates, int32_t tile)
      : shape_(shape),
        schedule_(schedule),
        shared_(storage),
        image_(storage.image),
        candidates_(candidates),
        tile_(tile),
        first_recent_(max(0, tile - (schedule.team - 1))) {}

  // Returns false once the image's output is full. A block then takes no more tickets, so at most
  // a team's worth are abandoned, and none of those is old enough for another to wait on it.
  __device__ bool run(const Output& output, int64_t image) {
    load_rows();
    await_settled_tiles();
    __syncthreads();
    if (shared_.settled_kept >= output.max_kept) return false;

    const Rows alive = survivors_of_settled_tiles();
    if (threadIdx.x < 2) publish(threadIdx.x, 0, static_cast<uint32_t>(alive >> 32 * threadIdx.x));
    const Rows kept = alive == 0 ? 0 : decide(alive);
    const int32_t kept_before = count_kept_before();
    const int32_t kept_through = kept_before + __popcll(kept);

    if (threadIdx.x < rows()) write_row(output, image, kept, kept_before);
    const bool full = kept_through >= output.max_kept;
    if (threadIdx.x == 0 && kept_before < output.max_kept && (full || is_last())) {
      output.counts.at<int32_t>(image) = min(kept_through, output.max_kept);
    }
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1 && has_readers()) {
      live(image_.kept_through[tile_]).store(kept_through, cuda::memory_order_release);
    }
    return !full;
  }

 private:
  [[nodiscard]] __device__ int32_t first() const { return tile_ * kTileRows; }
  [[nodiscard]] __device__ int rows() const { return min(candidates_ - first(), kTileRows); }
  [[nodiscard]] __device__ bool is_last() const { return candidates_ - first() <= kTileRows; }

  // Whether some later tile will count this one as settled.
  [[nodiscard]] __device__ bool has_readers() const {
    return candidates_ - first() > schedule_.team * kTileRows;
  }

  [[nodiscard]] __device__ KeptGrid<Shape> kept_grid() const {
    return {shape_, image_, candidates_, shared_.levels};
  }

  __device__ void load_rows() {
    const int row = threadIdx.x;
    if (row >= kTileRows) return;
    Core core = Core::nowhere();
    if (row < rows()) {
      const Box box = image_.boxes[first() + row];
      const int64_t class_id = image_.class_at(first() + row);
      const int32_t index = image_.indices[first() + row];
      shared_.boxes[row] = box;
      shared_.classes[row] = class_id;
      shared_.indices[row] = index;
      core = shape_.core(box);
    }
    shared_.filter.set_row(row, core);
    shared_.better_rivals[row] = {};
    if (row == 0) {
      shared_.dropped_in_grid = shared_.needs_scan = shared_.dropped_in_scan = {};
      shared_.dropped_by_recent = shared_.waiting = {};
      shared_.recent_kept = 0;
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
    if (!schedule_.uses_grid) return;
    __syncthreads();
    if (age < 2)
      shared_.levels[age] = live(image_.state->levels[age]).load(cuda::memory_order_relaxed);
  }

  // Those of the given rows that this box would drop.
  [[nodiscard]] __device__ __forceinline__ Rows victims(const Box& box, int64_t class_id,
                                                        Rows among) const {
    Rows victims = 0;
    for (Rows rest = shared_.filter.touching(shape_.core(box)) & among; rest != 0;
         rest &= rest - 1) {
      const int row = lowest_bit(rest);
      if (shared_.classes[row] == class_id && shape_.drops(box, shared_.boxes[row])) {
        victims |= Rows{1} << row;
      }
    }
    return victims;
  }

  __device__ Rows survivors_of_settled_tiles() {
    const int32_t settled_kept = shared_.settled_kept;
    const bool by_grid = settled_kept > schedule_.scan_up_to;
    shared_.filter.build();
    if (by_grid) search_grid(settled_kept);
    __syncthreads();

    const Rows alive = ~Rows{0} >> (kTileRows - rows()) & ~shared_.dropped_in_grid.get();
    const Rows to_scan = by_grid ? alive & shared_.needs_scan.get() : alive;
    if (settled_kept == 0 || to_scan == 0) return alive;
    Rows dropped = 0;
    for (uint32_t i = threadIdx.x; i < settled_kept; i += blockDim.x) {
      const int32_t position = image_.kept[i];
      dropped |= victims(image_.boxes[position], image_.class_at(position), to_scan & ~dropped);
    }
    shared_.dropped_in_scan.add_from_warp(dropped);
    __syncthreads();
    return alive & ~shared_.dropped_in_scan.get();
  }

  __device__ void search_grid(int32_t settled_kept) {
    // A row may spend about as long in the grid as the scan that would replace it.
    constexpr int kLeastStepsPerRow = 512;
    constexpr int kScannedPerStep = 32;
    const int lanes = blockDim.x / kTileRows;
    const int row = threadIdx.x / lanes;
    Finding finding = Finding::kClear;
    if (row < rows()) {
      finding =
          kept_grid().search(shared_.boxes[row], shared_.classes[row], threadIdx.x % lanes, lanes,
                             (kLeastStepsPerRow + settled_kept / kScannedPerStep) / lanes);
    }
    shared_.dropped_in_grid.add_from_warp(Rows{finding == Finding::kDropped} << row);
    shared_.needs_scan.add_from_warp(Rows{finding == Finding::kGaveUp} << row);
  }

  __device__ void publish(int half, uint32_t kept, uint32_t open) const {
    live(image_.verdicts[tile_ * 2 + half])
        .store({kept, ~(kept | open)}, cuda::memory_order_relaxed);
  }

  [[nodiscard]] __device__ Verdicts verdicts_around(int32_t position) const {
    return live(image_.verdicts[position / kWarpSize]).load(cuda::memory_order_relaxed);
  }

  // Several threads share each row, a slice of the earlier rows each.
  __device__ void find_better_rivals(Rows alive) {
    const int row = threadIdx.x % kTileRows;
    if ((alive >> row & 1) == 0) return;
    const int width = kTileRows * kTileRows / blockDim.x;
    const Rows slice = ~Rows{0} >> (kTileRows - width) << (threadIdx.x / kTileRows * width);
    const Rows earlier = alive & slice & ((Rows{1} << row) - 1);
    // The overlap test is symmetric.
    if (earlier != 0) {
      shared_.better_rivals[row].add(victims(shared_.boxes[row], shared_.classes[row], earlier));
    }
  }

  [[nodiscard]] __device__ int32_t watched(int slot) const {
    return first_recent_ * kTileRows + slot * blockDim.x + threadIdx.x;
  }

  // Returns the kept rows.
  __device__ Rows decide(Rows alive) {
    const uint32_t own_bit = 1U << threadIdx.x % kWarpSize;
    const int recent = (tile_ - first_recent_) * kTileRows;
    find_better_rivals(alive);
    Rows threats[kWatchedPerThread];
#pragma unroll
    for (int slot = 0; slot < kWatchedPerThread; ++slot) {
      threats[slot] = 0;
      if (slot * blockDim.x + threadIdx.x >= recent) continue;
      const Box box = image_.boxes[watched(slot)];
      const int64_t class_id = image_.class_at(watched(slot));
      const bool dropped = (verdicts_around(watched(slot)).dropped & own_bit) != 0;
      threats[slot] = victims(box, class_id, dropped ? 0 : alive);
    }

    Rows open = alive;
    Rows kept = 0;
    do {
      Verdicts seen[kWatchedPerThread];
#pragma unroll
      for (int slot = 0; slot < kWatchedPerThread; ++slot) {
        threats[slot] &= open;
        seen[slot] = threats[slot] == 0 ? Verdicts{} : verdicts_around(watched(slot));
      }
      Rows dropped = 0;
      Rows waiting = 0;
#pragma unroll
      for (int slot = 0; slot < kWatchedPerThread; ++slot) {
        if ((seen[slot].kept & own_bit) != 0) dropped |= threats[slot];
        if (((seen[slot].kept | seen[slot].dropped) & own_bit) != 0) threats[slot] = 0;
        waiting |= threats[slot];
      }
      shared_.dropped_by_recent.add_from_warp(dropped);
      shared_.waiting.add_from_warp(waiting);
      __syncthreads();
      if (threadIdx.x < kWarpSize) advance(open, kept);
      __syncthreads();
      open = shared_.open;
      kept = shared_.kept;
    } while (open != 0);
    return kept;
  }

  // One warp decides every row that no longer waits, directly or through a rival, on another tile.
  __device__ void advance(Rows open, Rows kept) {
    const int lane = threadIdx.x;
    const Rows still_open = open & ~shared_.dropped_by_recent.get();
    const Rows waiting = shared_.waiting.get();
    const uint32_t low_rivals = shared_.better_rivals[lane].half[0];
    const SharedRows high_rivals = shared_.better_rivals[kWarpSize + lane];

    auto low_open = static_cast<uint32_t>(still_open);
    auto low_kept = static_cast<uint32_t>(kept);
    advance_half(low_rivals, static_cast<uint32_t>(waiting), low_open, low_kept);
    if (lane == 0 && low_open != static_cast<uint32_t>(open)) publish(0, low_kept, low_open);

    auto high_open = static_cast<uint32_t>(still_open >> 32);
    auto high_kept = static_cast<uint32_t>(kept >> 32);
    high_open &= ~__ballot_sync(kAllLanes, (high_rivals.half[0] & low_kept) != 0);
    const uint32_t behind_low = __ballot_sync(kAllLanes, (high_rivals.half[0] & low_open) != 0);
    advance_half(high_rivals.half[1], static_cast<uint32_t>(waiting >> 32) | behind_low, high_open,
                 high_kept);
    __syncwarp();
    if (lane == 0) {
      if (high_open != static_cast<uint32_t>(open >> 32)) publish(1, high_kept, high_open);
      shared_.open = Rows{high_open} << 32 | low_open;
      shared_.kept = Rows{high_kept} << 32 | low_kept;
      shared_.waiting = {};
    }
  }

  // A lane for each row. No open row has a kept rival, before or after.
  __device__ static void advance_half(uint32_t rivals, uint32_t waiting, uint32_t& open,
                                      uint32_t& kept) {
    for (;;) {
      const uint32_t safe = __ballot_sync(kAllLanes, (rivals & open) == 0) & open & ~waiting;
      if (safe == 0) return;
      kept |= safe;
      open &= ~safe & __ballot_sync(kAllLanes, (rivals & safe) == 0);
    }
  }

  __device__ int32_t count_kept_before() {
    const int words = (tile_ - first_recent_) * (kTileRows / kWarpSize);
    int kept = 0;
    if (threadIdx.x < words) {
      Verdicts seen;
      do {
        seen = verdicts_around(first_recent_ * kTileRows + threadIdx.x * kWarpSize);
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
    const int32_t rank = kept_before + __popcll(kept & ((Rows{1} << row) - 1));
    const bool is_kept = (kept >> row & 1) != 0;
    const int32_t slot = is_kept ? rank : candidates_ - 1 - (position - rank);
    if (slot < output.max_kept) {
      output.indices.set_index(image, slot, is_kept ? shared_.indices[row] : -1);
    }
    if (!is_kept || !has_readers()) return;
    image_.kept[rank] = position;
    if (schedule_.uses_grid) kept_grid().insert(position, shared_.boxes[row], shared_.classes[row]);
  }

  const Shape& shape_;
  const Schedule& schedule_;
  TileStorage<Box>& shared_;
  const Candidates<Box>& image_;
  int32_t candidates_;
  int32_t tile_;
  int32_t first_recent_;  // earlier tiles are settled
};

// The block size is a power of two, at least team - 1 tiles over kWatchedPerThread.
template <class Shape>
__global__ void __launch_bounds__(kMaxEngineThreads)
    suppress(const __grid_constant__ Shape shape,
             const __grid_constant__ Candidates<typename Shape::Box> all,
             const __grid_constant__ Schedule schedule, const __grid_constant__ Output output) {
  __shared__ TileStorage<typename Shape::Box> storage;
  const int64_t image = blockIdx.x / schedule.team;
  const int64_t team_thread = blockIdx.x % schedule.team * blockDim.x + threadIdx.x;
  ImageState& state = all.state[image];
  const int32_t candidates = state.candidates;
  if (threadIdx.x == 0) {
    storage.ticket = atomicAdd(&state.next_tile, 1);
    storage.image = all.of_image(image);
  }

  const int32_t most_kept = min(candidates, output.max_kept);
  for (int64_t slot = most_kept + team_thread; slot < output.slots;
       slot += schedule.team * blockDim.x) {
    output.indices.set_index(image, slot, -1);
  }
  if (most_kept == 0) {
    if (team_thread == 0) output.counts.at<int32_t>(image) = 0;
    return;
  }

  const auto tiles = static_cast<uint32_t>(ceil_div(candidates, kTileRows));
  for (;;) {
    __syncthreads();
    const uint32_t tile = storage.ticket;
    if (tile >= tiles) return;
    if (!TileWorker<Shape>(shape, schedule, storage, candidates, tile).run(output, image)) return;
    if (tiles <= schedule.team) return;  // the team has a block for every tile
    if (threadIdx.x == 0) storage.ticket = atomicAdd(&state.next_tile, 1);
  }
}

}  // namespace cull::nms
