// Merges pairs of sorted runs across blocks, for rows too long or too few for a block each.
// A block finds where its stretch of the result starts and ends in both runs, and merges on chip.
#pragma once

#include "core/cuda/early.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/merge_path.cuh"

namespace cull::sort {

template <class Key>
inline constexpr int kMergeStretch = kMergeThreads * kMergeItems<Key>;

struct MergePass {
  int64_t length;
  int64_t run_length;
  int64_t wanted;  // leading ranks of each merged pair that are stored
  uint32_t pairs_per_row;
  uint32_t blocks_per_pair;
};

// How many of the `rank` smallest entries come from the left run. Call from a whole warp, which
// probes 32 places at a time.
template <class Entry>
__device__ uint32_t split_at(const Entry* left, uint32_t left_count, const Entry* right,
                             uint32_t right_count, uint32_t rank) {
  uint32_t low = rank - min(rank, right_count);
  uint32_t high = min(rank, left_count);
  while (low < high) {
    const uint32_t step = (high - low + kWarpSize - 1) / kWarpSize;
    const uint32_t probe = low + (threadIdx.x % kWarpSize + 1) * step - 1;
    const bool taken = probe < high && left[probe] < right[rank - 1 - probe];
    low += __popc(__ballot_sync(kAllLanes, taken)) * step;
    high = min(high, low + step - 1);
  }
  return low;
}

template <class Key, RowSink<Key> Sink>
__global__ void __launch_bounds__(kMergeThreads)
    merge_runs(KeyedRows<Key> runs, const __grid_constant__ Sink sink, MergePass pass) {
  using Entry = KeyedIndex<Key>;
  constexpr int kItems = kMergeItems<Key>;
  __shared__ Entry entries[kMergeStretch<Key>];
  __shared__ uint32_t splits[2];

  const uint32_t pair = blockIdx.x / pass.blocks_per_pair;
  const uint32_t row = pair / pass.pairs_per_row;
  const auto start = static_cast<uint32_t>(pair % pass.pairs_per_row * 2 * pass.run_length);
  const auto total = static_cast<uint32_t>(min(2 * pass.run_length, pass.length - start));
  const auto left_count = static_cast<uint32_t>(min(pass.run_length, int64_t{total}));
  const auto end = static_cast<uint32_t>(min(pass.wanted, int64_t{total}));
  const uint32_t first = blockIdx.x % pass.blocks_per_pair * kMergeStretch<Key>;
  await_earlier_kernels();
  if (first >= end) return;
  const uint32_t count = min(end - first, kMergeStretch<Key>);
  const Entry* const left = runs.row(row) + start;
  const Entry* const right = left + left_count;

  if (const int warp = threadIdx.x / kWarpSize; warp < 2) {
    const uint32_t split =
        split_at(left, left_count, right, total - left_count, first + warp * count);
    if (threadIdx.x % kWarpSize == 0) splits[warp] = split;
  }
  __syncthreads();

  // Padding goes between the rising and the falling run, where the largest entries belong.
  const uint32_t from_left = splits[1] - splits[0];
  const uint32_t rising = kMergeStretch<Key> - (count - from_left);
  Entry own[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const uint32_t at = i * kMergeThreads + threadIdx.x;
    const Entry* const source = at < rising
                                    ? left + splits[0] + at
                                    : right + (first - splits[0]) + (kMergeStretch<Key> - 1 - at);
    own[i] = at < from_left || at >= rising ? *source : kPadding<Entry>;
  }
#pragma unroll
  for (int i = 0; i < kItems; ++i) entries[i * kMergeThreads + threadIdx.x] = own[i];
  __syncthreads();
  merge_path(entries, rising, kMergeStretch<Key>, threadIdx.x * kItems, own);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kItems; ++i) entries[threadIdx.x * kItems + i] = own[i];
  __syncthreads();

  const auto target = sink.row(row);
  for (uint32_t i = threadIdx.x; i < count; i += kMergeThreads) {
    sink.store(target, start + first + i, entries[i]);
  }
}

}  // namespace cull::sort
