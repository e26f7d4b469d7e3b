// Merge sort on chip, for rows or runs that fit in shared memory: one read and one write of each
// element. A thread sorts a few entries in registers, which is all that the shortest rows need.
// Longer rows take part of a warp, a warp or the whole block, and double their runs by merging.
// A block takes several rows, so an inner axis is read and written in whole sectors too.
#pragma once

#include "core/cuda/warp.cuh"
#include "core/divisor.h"
#include "sort/cuda/merge_path.cuh"

namespace cull::sort {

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
template <int kItems, class Entry>
__device__ __forceinline__ void sort_in_registers(Entry (&entries)[kItems]) {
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
        const bool swap = entries[j] < entries[i];
        const Entry smaller = swap ? entries[j] : entries[i];
        entries[j] = swap ? entries[i] : entries[j];
        entries[i] = smaller;
      }
    }
  }
}

// Sorts `length` entries at `run` with `threads` threads, among which the caller is `thread`.
// Call from the whole block; a thread without a run passes active = false.
template <int kItems, class Entry>
__device__ __forceinline__ void sort_run(Entry* run, int length, int thread, int threads,
                                         bool active) {
  Entry own[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    own[i] = active && thread * kItems + i < length ? run[thread * kItems + i] : kPadding<Entry>;
  }
  sort_in_registers(own);
  for (int width = 1; width < threads; width *= 2) {
    const int pair = thread & -(2 * width);
    const int members = min(2 * width, threads - pair);
    const int member = thread - pair;
    Entry* const entries = run + pair * kItems;
    __syncthreads();
    if (active) {
      const bool falls = member >= width;
      const int start = falls ? (members + width - member) * kItems - 1 : member * kItems;
      const int step = falls ? -1 : 1;
#pragma unroll
      for (int i = 0; i < kItems; ++i) entries[start + i * step] = own[i];
    }
    __syncthreads();
    if (active && members > width) {
      merge_path(entries, width * kItems, members * kItems, member * kItems, own);
    }
  }
  if (threads > 1) __syncthreads();
  if (active) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) run[thread * kItems + i] = own[i];
  }
}

// Needs dynamic shared memory for kItems entries a thread.
template <int kItems, RowSource Source, RowSink<typename Source::Key> Sink>
__global__ void __launch_bounds__(kMaxTileThreads)
    sort_tiles(const __grid_constant__ Source source, const __grid_constant__ Sink sink,
               const __grid_constant__ Tiling tiling) {
  using Entry = KeyedIndexOf<Source>;
  extern __shared__ uint4 tile_storage[];
  Entry* const entries = reinterpret_cast<Entry*>(tile_storage);

  const uint32_t block = tiling.runs_per_row.divide(blockIdx.x);
  const uint32_t first = (blockIdx.x - block * tiling.runs_per_row.value()) * tiling.run_length;
  const uint32_t length = min(tiling.run_length, tiling.length - first);
  const uint32_t line = tiling.blocks_per_line.divide(block);
  const uint32_t in_line = (block - line * tiling.blocks_per_line.value()) * tiling.rows_per_block;
  const uint32_t first_row = line * tiling.rows_in_line + in_line;
  const uint32_t rows = min(tiling.rows_per_block, tiling.rows_in_line - in_line);
  const uint32_t pitch = tiling.threads_per_run.value() * kItems;

  if (tiling.rows_per_block == 1) {
    for_each_entry<kItems>(source, first_row, first, length,
                           [&](uint32_t i, Entry entry, int) { entries[i] = entry; });
  } else {
    const auto top = source.row(first_row);
    // The rows that a line's last block lacks repeat its last one, and are never stored.
    const auto row_at = [&](uint32_t row) { return source.later(top, min(row, rows - 1)); };
    constexpr int kInFlight = kItems < kMostPlacesInFlight ? kItems : kMostPlacesInFlight;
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
          entries[row * pitch + element] = source.entry(row_at(row), item.fetched, element);
        });
  }
  __syncthreads();

  const uint32_t own_row = tiling.threads_per_run.divide(threadIdx.x);
  sort_run<kItems>(entries + own_row * pitch, length,
                   threadIdx.x - own_row * tiling.threads_per_run.value(),
                   tiling.threads_per_run.value(), own_row < rows);
  __syncthreads();

  if (tiling.rows_per_block == 1) {
    const auto row = sink.row(first_row);
    for (uint32_t i = threadIdx.x; i < min(length, tiling.wanted); i += blockDim.x) {
      sink.store(row, first + i, entries[i]);
    }
  } else {
    const auto top = sink.row(first_row);
    for (uint32_t item = threadIdx.x; item < tiling.rows_per_block * tiling.wanted;
         item += blockDim.x) {
      const auto [row, rank] = tiling.out(item);
      if (row < rows) sink.store(sink.later(top, row), rank, entries[row * pitch + rank]);
    }
  }
}

}  // namespace cull::sort
