// Blocks sort runs on chip; then each element finds its place among several runs at once, by
// binary search. Serves any length and batch. Absent keys cost nothing after the first kernel.
#pragma once

#include <cub/block/block_radix_sort.cuh>

#include "core/cuda/warp.cuh"
#include "sort/key.h"

namespace cull::sort {

inline constexpr int kRunThreads = 512;
inline constexpr int kRunItems = 4;
inline constexpr int kFirstRunLength = kRunThreads * kRunItems;
inline constexpr int kMergeThreads = 256;
inline constexpr int kMaxMergeWays = 16;

// Each row holds `per_row` sorted runs, `length` apart. A run's absent elements are not stored.
template <class Key>
struct Runs {
  Key* keys;
  int32_t* indices;
  int32_t* counts;
  int64_t length;
  int per_row;
};

template <class Keys>
__global__ void __launch_bounds__(kRunThreads)
    sort_runs(const __grid_constant__ Keys source, Runs<typename Keys::Key> runs,
              int64_t row_length) {
  using Key = typename Keys::Key;
  using BlockSort = cub::BlockRadixSort<Key, kRunThreads, kRunItems, int32_t>;
  __shared__ typename BlockSort::TempStorage storage;

  const int64_t row = blockIdx.x / runs.per_row;
  const int32_t first = blockIdx.x % runs.per_row * kFirstRunLength;
  const int32_t length = source.length(row);
  Key keys[kRunItems];
  int32_t indices[kRunItems];
  source.with_row(row, [&](const auto& key_at) {
#pragma unroll
    for (int i = 0; i < kRunItems; ++i) {
      indices[i] = first + threadIdx.x * kRunItems + i;
      keys[i] = indices[i] < length ? key_at(indices[i]) : kAbsent<Key>;
    }
  });
  int present = 0;
#pragma unroll
  for (const Key key : keys) present += __syncthreads_count(key != kAbsent<Key>);
  if (threadIdx.x == 0) runs.counts[blockIdx.x] = present;
  if (present == 0) return;

  BlockSort(storage).SortBlockedToStriped(keys, indices);
#pragma unroll
  for (int i = 0; i < kRunItems; ++i) {
    const int rank = i * kRunThreads + threadIdx.x;
    if (rank < present) {
      runs.keys[row * row_length + first + rank] = keys[i];
      runs.indices[row * row_length + first + rank] = indices[i];
    }
  }
}

// Merges each `ways` runs of `from` into one of `to`, or into the sink if that leaves one a row.
template <class Key, class Sink>
__global__ void __launch_bounds__(kMergeThreads)
    merge_runs(Runs<Key> from, Runs<Key> to, int ways, int64_t row_length, int blocks_per_row,
               const __grid_constant__ Sink sink) {
  const int64_t row = blockIdx.x / blocks_per_row;
  const uint32_t position = blockIdx.x % blocks_per_row * kMergeThreads + threadIdx.x;
  const auto run_length = static_cast<uint32_t>(from.length);
  const int own_run = position / run_length;
  const int first_run = own_run / ways * ways;
  const int end_run = min(first_run + ways, from.per_row);
  const int32_t* __restrict__ const counts = from.counts + row * from.per_row;
  const Key* __restrict__ const keys = from.keys + row * row_length;

  if (position == first_run * run_length) {
    int32_t total = 0;
    for (int run = first_run; run < end_run; ++run) total += counts[run];
    if (to.per_row == 1) {
      sink.set_length(row, total);
    } else {
      to.counts[row * to.per_row + first_run / ways] = total;
    }
  }
  uint32_t rank = position - own_run * run_length;
  if (rank >= static_cast<uint32_t>(counts[own_run])) return;
  const Key key = keys[position];
  const int32_t index = from.indices[row * row_length + position];

  // Several searches advance together, so that their loads overlap.
  constexpr int kTogether = 8;
  for (int base = first_run; base < end_run; base += kTogether) {
    uint32_t cursor[kTogether];
    uint32_t end[kTogether];
    uint32_t longest = 1;
#pragma unroll
    for (int i = 0; i < kTogether; ++i) {
      const int run = base + i;
      const uint32_t count = run < end_run && run != own_run ? counts[run] : 0;
      cursor[i] = count == 0 ? 0 : run * run_length;
      end[i] = cursor[i] + count;
      rank -= cursor[i];
      longest = max(longest, count);
    }
    for (uint32_t step = 0x80000000U >> __clz(longest); step != 0; step /= 2) {
#pragma unroll
      for (int i = 0; i < kTogether; ++i) {
        const Key bound = key + (base + i < own_run);  // equal keys count from earlier runs
        const uint32_t ahead = cursor[i] + step;
        const Key seen = ahead <= end[i] ? __ldg(keys + ahead - 1) : kAbsent<Key>;
        if (seen < bound) cursor[i] = ahead;
      }
    }
#pragma unroll
    for (int i = 0; i < kTogether; ++i) rank += cursor[i];
  }

  if (to.per_row == 1) {
    sink.place(row, rank, index);
  } else {
    const int64_t target = row * row_length + first_run * from.length + rank;
    to.keys[target] = key;
    to.indices[target] = index;
  }
}

}  // namespace cull::sort
