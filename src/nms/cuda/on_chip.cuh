// Greedy NMS of an image of up to 1024 boxes in one block, with a box in each thread's registers.
// At this size launches and trips to memory are the whole cost, so it is one launch, sort included,
// with no workspace. The first 64 boxes still alive form a tile; the tile is decided; its kept
// rows drop what they can of the rest; and so on.
#pragma once

#include "nms/cuda/output.cuh"
#include "nms/cuda/tile.cuh"
#include "nms/inputs.h"
#include "sort/cuda/block.cuh"

namespace cull::nms {

struct Inputs {
  View boxes;
  View classes;
  int32_t max_candidates;
  int sort_size;  // a power of two that holds the boxes; further threads only help with the tiles
};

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

template <class Shape, class Keys>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_on_chip(const __grid_constant__ Shape shape, const __grid_constant__ Keys keys,
                     const __grid_constant__ Inputs inputs, const __grid_constant__ Output output) {
  using Key = typename Keys::Key;
  extern __shared__ uint4 sort_storage[];
  __shared__ Tile<Shape> tile;
  __shared__ int warp_totals[kMaxThreads / kWarpSize];
  __shared__ Rows kept_rows;
  const int64_t image = blockIdx.x;
  const int thread = threadIdx.x;

  Key key = Keys::kLeftOut;
  if (thread < keys.length(image)) {
    // The boxes arrive during the sort.
    asm volatile("prefetch.global.L1 [%0];" ::"l"(&inputs.boxes.at<char>(image, thread)));
    key = keys.key(keys.score(image, thread));
    if (keys.masked_out(image, thread)) key = Keys::kLeftOut;
  }
  const auto [own_key, index] = sort::BlockSort<Key>::sort(key, inputs.sort_size, sort_storage);

  bool alive = own_key != Keys::kLeftOut && thread < inputs.max_candidates;
  typename Shape::Box box{};
  int64_t own_class = 0;
  if (alive) {
    box = shape.load(inputs.boxes, image, index);
    own_class = class_id(inputs.classes, image, index);
  }

  int32_t count = 0;
  while (count < output.max_kept) {
    const auto [row, remaining] = standing_among(alive, warp_totals);
    if (remaining == 0) break;
    const bool in_tile = alive && row < kTileRows;
    if (in_tile) tile.set_row(shape, row, box, own_class);
    if (thread >= remaining && thread < kTileRows) tile.clear_row(thread);
    __syncthreads();
    if (remaining > kTileRows) tile.build();
    const Rows rows = first_rows(min(remaining, kTileRows));
    tile.find_rivals(shape, rows);
    __syncthreads();
    if (thread < kWarpSize) {
      const Rows kept = tile.advance({rows, 0}, 0).kept;
      if (thread == 0) kept_rows = kept;
    }
    alive &= !in_tile;
    const Rows near = alive ? tile.near(shape, box) : 0;
    __syncthreads();

    const Rows kept = kept_rows;
    if (in_tile && has(kept, row)) {
      const int32_t slot = count + __popcll(kept & rows_before(row));
      if (slot < output.max_kept) output.indices.set_index(image, slot, index);
    }
    count = min(count + __popcll(kept), output.max_kept);
    if (remaining <= kTileRows) break;
    alive &= tile.template conflicts<true>(shape, box, own_class, near & kept) == 0;
  }
  if (thread == 0) output.counts.at<int32_t>(image) = count;
  output.pad_from(image, count, thread, blockDim.x);
}

}  // namespace cull::nms
