// Picks the shape of the blocks that sort rows, or runs of them, on chip (see tile.cuh).
#pragma once

#include <algorithm>
#include <bit>

#include "core/cuda/device.cuh"
#include "sort/cuda/tile.cuh"

namespace cull::sort {

// A caller whose runs are nearly always long need not compile the smaller sizes.
enum class TileSizes { kAll, kLargest };

template <class Key>
class TileSorter {
 public:
  TileSorter(const CudaDevice& device, int64_t rows)
      : device_(device), tuning_(device.tuning(kTunings)), rows_(rows) {}

  [[nodiscard]] int most_threads(int items) const {
    const auto fitting =
        static_cast<int>(device_.shared_bytes_per_block() / (items * sizeof(KeyedIndex<Key>)));
    return std::min(kMaxTileThreads, fitting / kWarpSize * kWarpSize);
  }

  [[nodiscard]] int64_t longest_run() const {
    return most_threads(kManyItems<Key>) * kManyItems<Key>;
  }

  template <TileSizes kSizes, RowSource Source, RowSink<typename Source::Key> Sink>
  void sort(const Source& source, const Sink& sink, int64_t length, int64_t run_length,
            int64_t wanted, Layout layout, cudaStream_t stream) const {
    // Relative time: a thread's entries cost their network and each round of merging, and a round
    // also costs a search. Threads are free until they fill the GPU.
    const auto cost = [&](int items) {
      const int64_t threads = ceil_div(run_length, items);
      if (threads > most_threads(items)) return INFINITY;
      const auto rounds = static_cast<float>(std::bit_width<uint64_t>(threads - 1));
      const float per_thread = items * (std::bit_width<unsigned>(items) / 2.0F + rounds) +
                               rounds * tuning_.search_in_entries;
      const int64_t busy =
          std::max<int64_t>(threads, rows_ * ceil_div(length, items) / device_.multiprocessors());
      return per_thread * std::max<int64_t>(busy, tuning_.free_threads);
    };
    const float few = cost(kFewItems);
    const float some = cost(kSomeItems<Key>);
    const float many = cost(kManyItems<Key>);
    const auto run = [&]<int kItems>() {
      launch_tiles<kItems>(source, sink, length, run_length, wanted, layout, stream);
    };
    // Only the choices for a huge k are split into runs, and one size serves those.
    if constexpr (kSizes == TileSizes::kAll && !std::is_same_v<Source, Sink>) {
      if (few <= some && few <= many) return run.template operator()<kFewItems>();
      if (some <= many) return run.template operator()<kSomeItems<Key>>();
    }
    run.template operator()<kManyItems<Key>>();
  }

 private:
  template <int kItems, RowSource Source, RowSink<typename Source::Key> Sink>
  void launch_tiles(const Source& source, const Sink& sink, int64_t length, int64_t run_length,
                    int64_t wanted, Layout layout, cudaStream_t stream) const {
    const int64_t threads_per_run = ceil_div(run_length, kItems);
    const int64_t runs_per_row = ceil_div(length, run_length);
    int64_t rows_per_block = 1;
    if (runs_per_row == 1) {
      // A row has a block to itself, whose loops are simpler, unless that would idle many lanes.
      const bool fills_warps =
          8 * threads_per_run >= 7 * ceil_div(threads_per_run, kWarpSize) * kWarpSize;
      if (!fills_warps)
        rows_per_block = std::max<int64_t>(1, tuning_.shared_tile_threads / threads_per_run);
      if (layout.source_across || layout.sink_across) {
        const int64_t fitting = std::bit_floor<uint64_t>(most_threads(kItems) / threads_per_run);
        rows_per_block = std::max(rows_per_block, std::min<int64_t>(tuning_.rows_across, fitting));
      }
      rows_per_block = std::min(
          {rows_per_block, layout.rows_in_line, ceil_div(rows_, device_.multiprocessors())});
    }
    const auto stored = static_cast<uint32_t>(runs_per_row == 1 ? wanted : run_length);
    const auto walk = [&](bool across, int64_t elements) {
      return Walk{Divisor(across ? rows_per_block : elements), across};
    };
    const int64_t blocks_per_line = ceil_div(layout.rows_in_line, rows_per_block);
    const Tiling tiling{static_cast<uint32_t>(layout.rows_in_line),
                        Divisor(blocks_per_line),
                        static_cast<uint32_t>(length),
                        stored,
                        static_cast<uint32_t>(run_length),
                        Divisor(runs_per_row),
                        static_cast<uint32_t>(rows_per_block),
                        Divisor(threads_per_run),
                        walk(layout.source_across, run_length),
                        walk(layout.sink_across, stored)};
    const int64_t threads = rows_per_block * threads_per_run;
    const auto kernel = sort_tiles<kItems, Source, Sink>;
    const size_t shared_bytes = threads * kItems * sizeof(KeyedIndex<Key>);
    device_.allow_shared_bytes(kernel, shared_bytes);
    launch(kernel, rows_ / layout.rows_in_line * blocks_per_line * runs_per_row,
           ceil_div(threads, kWarpSize) * kWarpSize, shared_bytes, stream, source, sink, tiling);
  }

  const CudaDevice& device_;
  const Tuning& tuning_;
  int64_t rows_;
};

}  // namespace cull::sort
