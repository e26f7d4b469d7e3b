// Rank by counting: a block sorts a small piece of a row, and then counts how many of the row's
// other keys fall into each gap between its own. Every block reads the whole row, but it is one
// launch that fills the GPU, so it wins while a multiprocessor's share of the batch is one piece.
#pragma once

#include <cub/block/block_scan.cuh>

#include "sort/cuda/block.cuh"

namespace cull::sort {

inline constexpr int kCountingThreads = 1024;
inline constexpr int kCountingGaps = 256;
inline constexpr int kLongestPiece = kCountingGaps - 1;

template <class Keys, class Sink>
__global__ void __launch_bounds__(kCountingThreads)
    rank_by_counting(const __grid_constant__ Keys source, const __grid_constant__ Sink sink,
                     int pieces_per_row, int piece_length) {
  using Key = typename Keys::Key;
  using Scan = cub::BlockScan<int, kCountingThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ alignas(16) char sort_storage[BlockSort<Key>::shared_bytes(kCountingGaps)];
  __shared__ typename Scan::TempStorage scan_storage;
  __shared__ Key piece[skewed(kCountingGaps)];
  __shared__ int in_gap[skewed(kCountingGaps)];

  const int64_t row = blockIdx.x / pieces_per_row;
  const int first = blockIdx.x % pieces_per_row * piece_length;
  const int length = source.length(row);
  const int end = min(first + piece_length, length);
  const int thread = threadIdx.x;

  source.with_row(row, [&](const auto& key_at) {
    const Key key = first + thread < end ? key_at(first + thread) : kAbsent<Key>;
    const int present = __syncthreads_count(key != kAbsent<Key>);
    if (present == 0 && first != 0) return;
    const auto own = BlockSort<Key>::sort(key, kCountingGaps, sort_storage);
    if (thread < kCountingGaps) {
      piece[skewed(thread)] = own.key;
      in_gap[skewed(thread)] = 0;
    }
    __syncthreads();

    constexpr int kInFlight = 4;
    for (int base = thread; base < length; base += kInFlight * kCountingThreads) {
      Key others[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        others[i] = key_at(min(base + i * kCountingThreads, length - 1));
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int index = base + i * kCountingThreads;
        if (others[i] == kAbsent<Key> || index >= length || (index >= first && index < end))
          continue;
        atomicAdd(&in_gap[count_under<kCountingGaps, true, Key>(piece, others[i] + (index >= end))],
                  1);
      }
    }
    __syncthreads();

    int others_before = 0;
    Scan(scan_storage)
        .InclusiveSum(thread < kCountingGaps ? in_gap[skewed(thread)] : 0, others_before);
    if (thread < present) sink.place(row, thread + others_before, first + own.source);
    if (first == 0 && thread == kCountingGaps) sink.set_length(row, present + others_before);
  });
}

}  // namespace cull::sort
