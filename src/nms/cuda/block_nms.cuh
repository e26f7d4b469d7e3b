// Greedy NMS among boxes that a block holds in its registers, one a thread in score order. The
// first 64 still alive form a tile; the tile is decided; its kept rows drop what they can of the
// rest; and so on. Classes make a tile drop few, and a sweep is then tried first.
#pragma once

#include <algorithm>

#include "core/cuda/bits.cuh"
#include "nms/cuda/bucket_sort.cuh"
#include "nms/cuda/class_filter.cuh"
#include "nms/cuda/sweep.cuh"
#include "nms/cuda/tile.cuh"
#include "sort/cuda/block.cuh"

namespace cull::nms {

// The threads that a BlockSort of that many keys takes.
__device__ __forceinline__ int sort_size_for(int count) {
  return 1 << bit_width(static_cast<uint32_t>(max(count, kMinThreads) - 1));
}

struct Standing {
  int ahead;  // threads before this one that are alive
  int total;
};

// Synchronises the block.
__device__ inline Standing standing_among(bool alive, int* warp_totals) {
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  const uint32_t lanes = __ballot_sync(kAllLanes, alive);
  if (lane == 0) warp_totals[warp] = __popc(lanes);
  __syncthreads();
  const int count = lane < blockDim.x / kWarpSize ? warp_totals[lane] : 0;
  return {warp_sum(lane < warp ? count : 0) + __popc(lanes & earlier_lanes()), warp_sum(count)};
}

template <boxes::BoxRule Rule>
struct BlockStorage {
  Tile<Rule> tile;
  int warp_totals[kMaxThreads / kWarpSize];
  Rows kept_rows;
  ClassFilter classes;
};

// The dynamic shared memory of a block that sorts and then suppresses.
template <boxes::BoxRule Rule, class Key, bool kMayHaveClasses = true>
class BlockMemory {
 public:
  static constexpr bool kIsUsual = std::is_same_v<Rule, Sweep::Rule>;
  static constexpr bool kMaySweep = kIsUsual && kMayHaveClasses;

  static size_t bytes(int threads) { return before_sort(threads) + threads * kSortBytes; }

  __device__ static char* start() {
    extern __shared__ uint4 block_memory[];
    return reinterpret_cast<char*>(block_memory);
  }
  __device__ static BlockStorage<Rule>& storage() {
    return *reinterpret_cast<BlockStorage<Rule>*>(start());
  }
  __device__ static char* for_sort() { return start() + before_sort(blockDim.x); }

  // Usual boxes are loaded before the sort, which hides the wait. Each thread then swaps its box
  // and class for those of the thread that brought its entry. Synchronises the block.
  __device__ __forceinline__ static void take_from(int source, typename Rule::Box& box,
                                                   int64_t& own_class) {
    auto* const boxes = reinterpret_cast<typename Rule::Box*>(start());
    auto* const classes = reinterpret_cast<int64_t*>(boxes + blockDim.x);
    boxes[threadIdx.x] = box;
    if (kMayHaveClasses) classes[threadIdx.x] = own_class;
    __syncthreads();
    box = boxes[source];
    if (kMayHaveClasses) own_class = classes[source];
    __syncthreads();
  }

 private:
  static constexpr uint32_t kSortBytes =
      std::max<size_t>({sort::BlockSort<Key>::shared_bytes(1), kBucketSortBytes,
                        kMaySweep ? Sweep::kFirstBytes : 0});

  CULL_HOST_DEVICE static uint32_t before_sort(int threads) {
    constexpr uint32_t kOfThread = kMaySweep  ? Sweep::kSecondBytes
                                   : kIsUsual ? sizeof(typename Rule::Box)
                                              : 0;
    return greater<uint32_t>(sizeof(BlockStorage<Rule>), threads * kOfThread);
  }
};

// Goes on from `count` kept boxes, and counts those that it keeps. Gives the box's slot, or -1.
template <class Memory, boxes::BoxRule Rule>
__device__ __forceinline__ int32_t suppress_in_block(const Rule& rule, bool has_classes, bool alive,
                                                     const typename Rule::Box& box,
                                                     int64_t own_class, int32_t& count,
                                                     int32_t max_kept) {
  auto& [tile, warp_totals, kept_rows, classes] = Memory::storage();
  const int thread = threadIdx.x;
  int32_t slot = -1;
  bool wants_sweep = has_classes, is_swept = false;
  while (count < max_kept) {
    const auto [row, remaining] = standing_among(alive, warp_totals);
    if (remaining == 0) break;
    if constexpr (Memory::kMaySweep) {
      if (is_swept) {
        if (alive) slot = count + row;
        count = min(count + remaining, max_kept);
        break;
      }
      if (wants_sweep && min(remaining, max_kept - count) > kLeastSwept) {
        is_swept =
            Sweep(rule, Memory::for_sort(), Memory::start(), remaining).run(alive, box, own_class);
        wants_sweep = false;
        continue;
      }
    }
    const bool in_tile = alive && row < kTileRows;
    if (in_tile) tile.set_row(rule, row, box, own_class);
    if (thread >= remaining && thread < kTileRows) tile.clear_row(thread);
    __syncthreads();
    if (remaining > kTileRows) tile.build();
    const Rows rows = first_rows(min(remaining, kTileRows));
    tile.find_rivals(rule, rows);
    __syncthreads();
    if (thread < kWarpSize) {
      const Rows kept = tile.advance({rows, 0}, 0).kept;
      if (thread == 0) kept_rows = kept;
    } else if (has_classes && thread < 2 * kWarpSize && remaining > kTileRows) {
      classes.build(tile);
    }
    alive &= !in_tile;
    const Rows near = alive ? tile.near(rule, box) : 0;
    __syncthreads();

    const Rows kept = kept_rows;
    if (in_tile && has(kept, row)) slot = count + __popcll(kept & rows_before(row));
    count = min(count + __popcll(kept), max_kept);
    if (remaining <= kTileRows) break;
    const Rows tested = has_classes ? near & kept & classes.alike(own_class) : near & kept;
    alive &= tile.template conflicts<true>(rule, box, own_class, tested) == 0;
  }
  return slot < max_kept ? slot : -1;
}

}  // namespace cull::nms
