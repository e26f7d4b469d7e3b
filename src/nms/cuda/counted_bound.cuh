// A block finds where the best few of some entries end, by counting them in ever finer bins.
#pragma once

#include "core/cuda/bits.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/keyed_index.cuh"

namespace cull::nms {

// Gives every thread the block's least.
template <class Entry>
__device__ __forceinline__ Entry least_in_block(Entry entry) {
  __shared__ Entry of_warp[kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
  entry = wide_warp_min(entry);
  if (lane == 0) of_warp[threadIdx.x / kWarpSize] = entry;
  __syncthreads();
  if (lane < blockDim.x / kWarpSize) entry = of_warp[lane];
  entry = wide_warp_min(entry);
  __syncthreads();
  return entry;
}

// Of more than `room` entries, from `least` to `room` are under the result.
// for_each(use) gives each thread's share. `bins` has an int for each thread.
template <class Entry, class ForEach>
__device__ __forceinline__ Entry counted_bound(const ForEach& for_each, int least, int room,
                                               int* bins) {
  __shared__ int crowded_bin, before_crowded;
  Entry low = sort::kPadding<Entry>, high = 0;
  for_each([&](Entry entry) {
    low = entry < low ? entry : low;
    high = entry > high ? entry : high;
  });
  low = least_in_block(low);
  high = ~least_in_block<Entry>(~high);
  for (int under = 0; under < least;) {
    const int shift = max(bit_width(high - low) - (__ffs(blockDim.x) - 1), 0);
    bins[threadIdx.x] = 0;
    __syncthreads();
    for_each([&](Entry entry) {
      if (entry - low <= high - low) atomicAdd(&bins[(entry - low) >> shift], 1);
    });
    __syncthreads();
    const int own = bins[threadIdx.x];
    const int before = under + block_sums(own).before;
    if (before <= room && before + own > room) crowded_bin = threadIdx.x, before_crowded = before;
    __syncthreads();
    under = before_crowded;
    low += static_cast<Entry>(crowded_bin) << shift;
    if ((high - low) >> shift != 0) high = low + ((Entry{1} << shift) - 1);
  }
  return low;
}

}  // namespace cull::nms
