// Rank by counting: a block sorts a small piece of a row, and then counts how many of the row's
// other keys fall into each gap between its own. Every block reads the whole row, but one launch
// fills the GPU, so counting wins while a multiprocessor's share of the batch is one piece. The
// source must be roomy.
#pragma once

#include "core/cuda/early.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/block.cuh"
#include "sort/cuda/keyed_index.cuh"

namespace cull::sort {

inline constexpr int kLongestPiece = kCountingGaps - 1;

struct Pieces {
  uint32_t length;  // of a row
  uint32_t wanted;
  uint32_t per_row;
  uint32_t piece_length;
};

template <RowSource Source, RowSink<typename Source::Key> Sink>
__global__ void __launch_bounds__(kCountingThreads)
    rank_by_counting(const __grid_constant__ Source source, const __grid_constant__ Sink sink,
                     Pieces pieces) {
  // Keys alone are quicker to compare than entries.
  using Key = std::conditional_t<Source::kInIndexOrder, typename Source::Key, KeyedIndexOf<Source>>;
  const auto compared = [](KeyedIndexOf<Source> entry) -> Key {
    return Source::kInIndexOrder ? key_of(entry) : entry;
  };
  __shared__ alignas(16) char sort_storage[BlockSort<Key>::shared_bytes(kCountingGaps)];
  __shared__ Key piece[skewed(kCountingGaps)];
  __shared__ int in_gap[skewed(kCountingGaps)];

  const uint32_t row = blockIdx.x / pieces.per_row;
  const uint32_t first = blockIdx.x % pieces.per_row * pieces.piece_length;
  const uint32_t end = min(first + pieces.piece_length, pieces.length);
  const int thread = threadIdx.x;
  const bool has_element = first + thread < end;
  let_next_kernel_start();

  const Key key = has_element ? compared(load_entry(source, source.row(row), first + thread))
                              : kLastRoomyKey<Key>;
  const auto own = BlockSort<Key>::sort(key, kCountingGaps, sort_storage);
  if (thread < kCountingGaps) {
    piece[skewed(thread)] = own.key;
    in_gap[skewed(thread)] = 0;
  }
  __syncthreads();

  for_each_entry<kCountedInFlight>(
      source, row, 0, pieces.length, [&](uint32_t index, KeyedIndexOf<Source> entry, int) {
        if (index >= first && index < end) return;
        const Key bound =
            compared(entry) + (index >= end);  // equal keys of the piece precede later ones
        atomicAdd(&in_gap[count_under<kCountingGaps, true>(piece, bound)], 1);
      });
  __syncthreads();

  const int in_own_gap = thread < kCountingGaps ? in_gap[skewed(thread)] : 0;
  const uint32_t rank = thread + block_sums(in_own_gap).before + in_own_gap;
  if (has_element && rank < pieces.wanted) {
    KeyedIndexOf<Source> entry = own.key;
    if (Source::kInIndexOrder) entry = entry << 32 | (first + own.source);
    sink.store(sink.row(row), rank, entry);
  }
}

}  // namespace cull::sort
