// Up to 64 candidates in score order, in shared memory, and greedy NMS among them.
// The block's size must be a power of two, from 64 up.
#pragma once

#include "boxes/box_rule.h"
#include "core/cuda/bits.cuh"
#include "nms/cuda/row_filter.cuh"
#include "nms/cuda/tuning.cuh"

namespace cull::nms {

inline constexpr int kMinThreads = kTileRows;

// Rows that are in neither set are dropped.
struct Progress {
  Rows open;
  Rows kept;
};

template <boxes::BoxRule Rule>
class Tile {
 public:
  using Box = typename Rule::Box;

  // Set or clear every row, and synchronise the block. For `near`, build and synchronise again.
  __device__ void set_row(const Rule& rule, int row, const Box& box, int64_t class_id) {
    boxes_[row] = box;
    classes_[row] = class_id;
    set_rect(row, rule.search_rect(box));
  }
  __device__ void clear_row(int row) { set_rect(row, boxes::SearchRect::nowhere()); }
  __device__ void build() { filter_.build(); }

  [[nodiscard]] __device__ const Box& box(int row) const { return boxes_[row]; }
  [[nodiscard]] __device__ int64_t class_id(int row) const { return classes_[row]; }

  // The rows whose search rectangles touch the box's, which include all its conflicts.
  [[nodiscard]] __device__ __forceinline__ Rows near(const Rule& rule, const Box& box) const {
    return filter_.touching(rule.search_rect(box));
  }

  // Of `rows`, the ones in conflict with the box: of its class, and close enough that the better of
  // the two would drop the other. With kAnyOne, only the first that is found.
  template <bool kAnyOne = false>
  [[nodiscard]] __device__ __forceinline__ Rows conflicts(const Rule& rule, const Box& box,
                                                          int64_t class_id, Rows rows) const {
    Rows found = 0;
    while (rows != 0 && !(kAnyOne && found != 0)) {
      const int row = kTileRows - 1 - leading_zeros(static_cast<long long>(rows));
      rows ^= Rows{1} << row;
      const bool same_class = classes_[row] == class_id;
      if (rule.drops(box, boxes_[row]) && same_class) found |= Rows{1} << row;
    }
    return found;
  }

  // Finds each live row's rivals: the earlier rows in conflict with it. Call from the whole block,
  // and synchronise before advancing. The threads that share a row take turns at the earlier ones.
  __device__ void find_rivals(const Rule& rule, Rows alive) {
    // The first half of a large block may still be building, so only the second half works.
    const int first_thread = blockDim.x > RowFilter::kBuildingThreads ? blockDim.x / 2 : 0;
    const int thread = threadIdx.x - first_thread;
    const int row = threadIdx.x % kTileRows;
    if (thread < 0 || !has(alive, row)) return;
    const boxes::SearchRect own = rects_[row];
    const int sharers = (blockDim.x - first_thread) / kTileRows;
    uint32_t near[2] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (half * kWarpSize > row) break;
#pragma unroll 2
      for (int other = thread / kTileRows; other < kWarpSize; other += sharers) {
        if (own.touches(rects_[half * kWarpSize + other])) near[half] |= 1U << other;
      }
    }
    const Rows earlier = join(near[0], near[1]) & alive & rows_before(row);
    if (earlier != 0) rivals_[row].add(conflicts(rule, Box(boxes_[row]), classes_[row], earlier));
  }

  // Decides every open row that is not waiting, and has no rival that is. No open row may have a
  // kept rival. Call from one whole warp.
  [[nodiscard]] __device__ Progress advance(Progress before, Rows waiting) const {
    const int lane = threadIdx.x % kWarpSize;
    const Rows high_rivals = rivals_[kWarpSize + lane].get();
    const uint32_t across = low(high_rivals);
    uint32_t open[] = {low(before.open), high(before.open)};
    uint32_t kept[] = {low(before.kept), high(before.kept)};
    advance_half(rivals_[lane].half[0], low(waiting), open[0], kept[0]);
    open[1] &= lanes_clear_of(across, kept[0]);
    advance_half(high(high_rivals), high(waiting) | ~lanes_clear_of(across, open[0]), open[1],
                 kept[1]);
    return {join(open[0], open[1]), join(kept[0], kept[1])};
  }

  // The rows that have no rival. Call from whole warps.
  [[nodiscard]] __device__ Rows unrivalled() const {
    const int lane = threadIdx.x % kWarpSize;
    return join(__ballot_sync(kAllLanes, rivals_[lane].get() == 0),
                __ballot_sync(kAllLanes, rivals_[kWarpSize + lane].get() == 0));
  }

 private:
  __device__ void set_rect(int row, boxes::SearchRect rect) {
    rects_[row] = rect;
    rivals_[row] = {};
    filter_.set_row(row, rect);
  }

  __device__ static uint32_t lanes_clear_of(uint32_t rivals, uint32_t rows) {
    return __ballot_sync(kAllLanes, (rivals & rows) == 0);
  }

  // A lane for each row. A branch costs more than a step, so the loop takes two steps at a time.
  __device__ static void advance_half(uint32_t rivals, uint32_t waiting, uint32_t& open,
                                      uint32_t& kept) {
    uint32_t safe = 0;
    do {
#pragma unroll
      for (int step = 0; step < 2; ++step) {
        safe = lanes_clear_of(rivals, open) & open & ~waiting;
        kept |= safe;
        open &= ~safe & lanes_clear_of(rivals, safe);
      }
    } while (safe != 0 && open != 0);
  }

  RowFilter filter_;
  Box boxes_[kTileRows];
  int64_t classes_[kTileRows];
  boxes::SearchRect rects_[kTileRows];
  SharedRows rivals_[kTileRows];
};

}  // namespace cull::nms
