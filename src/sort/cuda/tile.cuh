// Merge sort on chip, for rows or runs that fit in shared memory: one read and one write of each
// element. A thread sorts a few words in registers, which is all that the shortest rows need.
// Longer rows take part of a warp, a warp or the whole block, and double their runs by merging.
// A block takes several rows, so it also reads and writes an inner axis in whole sectors.
#pragma once

#include "core/divisor.h"
#include "sort/cuda/merge_path.cuh"

namespace cull::sort {

inline constexpr int kMaxTileThreads = 1024;

// How a block's elements are numbered: along each row, or across the rows where that is the order
// of memory.
struct Walk {
  Divisor inner;  // the rows of a block if across, or else the elements of a row
  bool across;

  struct Place {
    uint32_t row;
    uint32_t element;
  };

  __device__ Place operator()(uint32_t item) const {
    const uint32_t outer = inner.divide(item);
    const uint32_t rest = item - outer * inner.value();
    return across ? Place{rest, outer} : Place{outer, rest};
  }
};

// Either several whole rows go to a block, or several runs of a row to a block each.
struct Tiling {
  uint32_t rows_in_line;
  Divisor blocks_per_line;
  uint32_t length;
  uint32_t wanted;  // leading ranks of each run that are stored
  uint32_t run_length;
  Divisor runs_per_row;
  uint32_t rows_per_block;
  Divisor threads_per_run;
  Walk in, out;
};

// Batcher's odd-even merge sort, for any size.
template <int kItems, class W>
__device__ __forceinline__ void sort_in_registers(W (&words)[kItems]) {
  constexpr int kLevels = 5;
  static_assert(kItems <= 1 << kLevels);
#pragma unroll
  for (int level = 0; level < kLevels; ++level) {
#pragma unroll
    for (int stage = 0; stage < kLevels; ++stage) {
      const int span = 1 << level;
      if (stage > level || span >= kItems) continue;
      const int gap = span >> stage;
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        const int j = i + gap;
        const bool starts_pair = ((i & gap) == 0) == (stage == 0);
        if (j >= kItems || !starts_pair || i / (2 * span) != j / (2 * span)) continue;
        const bool swap = words[j] < words[i];
        const W smaller = swap ? words[j] : words[i];
        words[j] = swap ? words[i] : words[j];
        words[i] = smaller;
      }
    }
  }
}

// Sorts `length` words at `run` with `threads` threads, of which this is number `thread`.
// Call from the whole block; a thread without a run passes active = false.
template <int kItems, class W>
__device__ __forceinline__ void sort_run(W* run, int length, int thread, int threads, bool active) {
  W own[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    own[i] = active && thread * kItems + i < length ? run[thread * kItems + i] : kPadding<W>;
  }
  sort_in_registers(own);
  for (int width = 1; width < threads; width *= 2) {
    const int pair = thread & -(2 * width);
    const int members = min(2 * width, threads - pair);
    const int member = thread - pair;
    W* const words = run + pair * kItems;
    __syncthreads();
    if (active) {
      const bool falls = member >= width;
      const int start = falls ? (members + width - member) * kItems - 1 : member * kItems;
      const int step = falls ? -1 : 1;
#pragma unroll
      for (int i = 0; i < kItems; ++i) words[start + i * step] = own[i];
    }
    __syncthreads();
    if (active && members > width) {
      merge_path(words, width * kItems, members * kItems, member * kItems, own);
    }
  }
  if (threads > 1) __syncthreads();
  if (active) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) run[thread * kItems + i] = own[i];
  }
}

// kItems is odd, so that threads' stretches start in different banks.
// Needs dynamic shared memory for kItems words a thread.
template <int kItems, class Source, class Sink>
__global__ void __launch_bounds__(kMaxTileThreads)
    sort_tiles(const __grid_constant__ Source source, const __grid_constant__ Sink sink,
               const __grid_constant__ Tiling tiling) {
  using W = WordOf<Source>;
  extern __shared__ uint4 tile_storage[];
  W* const words = reinterpret_cast<W*>(tile_storage);

  const uint32_t block = tiling.runs_per_row.divide(blockIdx.x);
  const uint32_t first = (blockIdx.x - block * tiling.runs_per_row.value()) * tiling.run_length;
  const uint32_t length = min(tiling.run_length, tiling.length - first);
  const uint32_t line = tiling.blocks_per_line.divide(block);
  const uint32_t in_line = (block - line * tiling.blocks_per_line.value()) * tiling.rows_per_block;
  const uint32_t first_row = line * tiling.rows_in_line + in_line;
  const uint32_t rows = min(tiling.rows_per_block, tiling.rows_in_line - in_line);
  const uint32_t pitch = tiling.threads_per_run.value() * kItems;

  if (tiling.rows_per_block == 1) {
    for_each_word<kItems>(source, first_row, first, length,
                          [&](uint32_t i, W word, int) { words[i] = word; });
  } else {
    const auto top = source.row(first_row);
    // The rows that a line's last block lacks repeat its last one, and are never stored.
    const auto row_at = [&](uint32_t row) { return source.later(top, min(row, rows - 1)); };
    constexpr int kInFlight = kItems < 9 ? kItems : 9;  // each item holds three registers
    struct Item {
      Walk::Place place;
      decltype(source.fetch(top, 0)) fetched;
    };
    for_each_fetched<kInFlight>(
        tiling.rows_per_block * length,
        [&](uint32_t item) {
          const Walk::Place place = tiling.in(item);
          return Item{place, source.fetch(row_at(place.row), place.element)};
        },
        [&](uint32_t, Item item, int) {
          const auto [row, element] = item.place;
          words[row * pitch + element] = source.word(row_at(row), item.fetched, element);
        });
  }
  __syncthreads();

  const uint32_t own_row = tiling.threads_per_run.divide(threadIdx.x);
  sort_run<kItems>(words + own_row * pitch, length,
                   threadIdx.x - own_row * tiling.threads_per_run.value(),
                   tiling.threads_per_run.value(), own_row < rows);
  __syncthreads();

  if (tiling.rows_per_block == 1) {
    const auto row = sink.row(first_row);
    for (uint32_t i = threadIdx.x; i < min(length, tiling.wanted); i += blockDim.x) {
      sink.store(row, first + i, words[i]);
    }
  } else {
    const auto top = sink.row(first_row);
    for (uint32_t item = threadIdx.x; item < tiling.rows_per_block * tiling.wanted;
         item += blockDim.x) {
      const auto [row, rank] = tiling.out(item);
      if (row < rows) sink.store(sink.later(top, row), rank, words[row * pitch + rank]);
    }
  }
}

}  // namespace cull::sort
