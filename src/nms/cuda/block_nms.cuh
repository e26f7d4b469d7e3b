// Greedy NMS among boxes that a block holds in its registers, one a thread in score order. The
// first 64 still alive form a tile; the tile is decided; its kept rows drop what they can of the
// rest; and so on.
#pragma once

#include "nms/cuda/tile.cuh"

namespace cull::nms {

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
};

// Goes on from `count` kept boxes and gives the new count. A kept box's thread calls keep(slot).
template <boxes::BoxRule Rule, class Keep>
__device__ __forceinline__ int32_t suppress_in_block(const Rule& rule, BlockStorage<Rule>& storage,
                                                     bool alive, const typename Rule::Box& box,
                                                     int64_t own_class, int32_t count,
                                                     int32_t max_kept, const Keep& keep) {
  auto& [tile, warp_totals, kept_rows] = storage;
  const int thread = threadIdx.x;
  while (count < max_kept) {
    const auto [row, remaining] = standing_among(alive, warp_totals);
    if (remaining == 0) break;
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
    }
    alive &= !in_tile;
    const Rows near = alive ? tile.near(rule, box) : 0;
    __syncthreads();

    const Rows kept = kept_rows;
    if (in_tile && has(kept, row)) {
      const int32_t slot = count + __popcll(kept & rows_before(row));
      if (slot < max_kept) keep(slot);
    }
    count = min(count + __popcll(kept), max_kept);
    if (remaining <= kTileRows) break;
    alive &= tile.template conflicts<true>(rule, box, own_class, near & kept) == 0;
  }
  return count;
}

}  // namespace cull::nms
