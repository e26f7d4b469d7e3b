// Picks the strategy that sorts rows from a source into a sink (see keyed_index.cuh).
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "core/cuda/device.cuh"
#include "sort/cuda/counting.cuh"
#include "sort/cuda/merge.cuh"
#include "sort/cuda/radix.cuh"
#include "sort/cuda/tile.cuh"

namespace cull::sort {

// Rows up to this length always go to one block, and need no workspace.
inline constexpr int64_t kNeverSplitUpTo = 2048;

template <class Key>
class Sorter {
 public:
  // Takes workspace for any rows up to this length, whichever strategy they get.
  Sorter(const CudaDevice& device, Carver& carver, int64_t rows, int64_t longest)
      : device_(device), tuning_(device.tuning(kTunings)), rows_(rows) {
    if (longest <= kNeverSplitUpTo) return;
    for (KeyedIndex<Key>*& buffer : buffers_)
      buffer = carver.take<KeyedIndex<Key>>(rows * longest + kWarpSize);
    if (longest >= tuning_.radix_from && rows > 0) {
      radix_bytes_ = radix_scratch_bytes<Key>(longest);
      radix_scratch_ = carver.take<char>(radix_bytes_);
    }
  }

  // Counting needs no workspace, and is over before selection would have begun.
  template <RowSource Source>
  [[nodiscard]] bool would_count(const Source& source, int64_t length) const {
    return length >= tuning_.counting_from && length <= pieces_per_row() * kLongestPiece &&
           source.roomy();
  }

  // Stores the first `wanted` ranks of each row, at least one.
  template <RowSource Source, RowSink<typename Source::Key> Sink>
  void sort(const Source& source, const Sink& sink, int64_t length, int64_t wanted, Layout layout,
            cudaStream_t stream) const {
    if (would_count(source, length)) return by_counting(source, sink, length, wanted, stream);
    if constexpr (Source::kInIndexOrder) {
      if (length >= tuning_.radix_from * std::min<int64_t>(rows_, 2)) {
        return by_radix(source, sink, length, wanted, stream);
      }
    }
    const int64_t runs = runs_for(length);
    if (runs == 1) return on_chip(source, sink, length, length, wanted, layout, stream);

    int64_t run_length = ceil_div(length, runs);
    KeyedRows<Key> from{buffers_[0], length};
    KeyedRows<Key> to{buffers_[1], length};
    on_chip(source, from, length, run_length, wanted, {rows_}, stream);
    for (; 2 * run_length < length; run_length *= 2, std::swap(from, to)) {
      merge(from, to, length, run_length, length, stream);
    }
    merge(from, sink, length, run_length, wanted, stream);
  }

 private:
  [[nodiscard]] int64_t pieces_per_row() const { return device_.multiprocessors() / rows_; }

  [[nodiscard]] int most_threads(int items) const {
    const auto fitting =
        static_cast<int>(device_.shared_bytes_per_block() / (items * sizeof(KeyedIndex<Key>)));
    return std::min(kMaxTileThreads, fitting / kWarpSize * kWarpSize);
  }

  // The count of runs is a power of two, so that every pass of merging has even work.
  [[nodiscard]] int64_t runs_for(int64_t length) const {
    constexpr int kItems = kManyItems<Key>;
    int64_t runs = 1;
    if (length > most_threads(kItems) * kItems) {
      const int64_t longest = std::min(tuning_.run_threads, most_threads(kItems)) * kItems;
      runs = std::bit_ceil<uint64_t>(ceil_div(length, longest));
    }
    while (2 * runs * rows_ <= device_.multiprocessors() &&
           length > runs * tuning_.split_when_idle_over)
      runs *= 2;
    return runs;
  }

  template <RowSource Source, RowSink<typename Source::Key> Sink>
  void on_chip(const Source& source, const Sink& sink, int64_t length, int64_t run_length,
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
    if constexpr (!std::is_same_v<Source, Sink>) {
      if (few <= some && few <= many) return run.template operator()<kFewItems>();
      if (some <= many) return run.template operator()<kSomeItems<Key>>();
    }
    run.template operator()<kManyItems<Key>>();
  }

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

  template <RowSink<Key> Sink>
  void merge(KeyedRows<Key> runs, const Sink& sink, int64_t length, int64_t run_length,
             int64_t wanted, cudaStream_t stream) const {
    const MergePass pass{
        length, run_length, wanted, static_cast<uint32_t>(ceil_div(length, 2 * run_length)),
        static_cast<uint32_t>(ceil_div(std::min(wanted, 2 * run_length), kMergeStretch<Key>))};
    launch(merge_runs<Key, Sink>, rows_ * pass.pairs_per_row * pass.blocks_per_pair, kMergeThreads,
           0, stream, runs, sink, pass);
  }

  template <RowSource Source, RowSink<typename Source::Key> Sink>
  void by_counting(const Source& source, const Sink& sink, uint32_t length, uint32_t wanted,
                   cudaStream_t stream) const {
    const auto piece_length = static_cast<uint32_t>(ceil_div(length, pieces_per_row()));
    const Pieces pieces{length, wanted, static_cast<uint32_t>(ceil_div(length, piece_length)),
                        piece_length};
    launch(rank_by_counting<Source, Sink>, rows_ * pieces.per_row, kCountingThreads, 0, stream,
           source, sink, pieces);
  }

  template <RowSource Source, RowSink<typename Source::Key> Sink>
  void by_radix(const Source& source, const Sink& sink, uint32_t length, uint32_t wanted,
                cudaStream_t stream) const {
    const auto pairs_in = [&](KeyedIndex<Key>* buffer) {
      auto* const keys = reinterpret_cast<Key*>(buffer);
      return Pairs<Key>{
          keys, reinterpret_cast<uint32_t*>(keys + ceil_div(length, kWarpSize) * kWarpSize)};
    };
    for (uint32_t row = 0; row < rows_; ++row) {
      launch(read_pairs<Source>, ceil_div(length, kPairStretch), kPairThreads, 0, stream, source,
             row, length, pairs_in(buffers_[0]));
      const Pairs<Key> sorted = radix_sort(pairs_in(buffers_[0]), pairs_in(buffers_[1]), length,
                                           source.key_bits(), radix_scratch_, radix_bytes_, stream);
      launch(write_pairs<Key, Sink>, ceil_div(wanted, kPairStretch), kPairThreads, 0, stream,
             sorted, sink, row, wanted);
    }
  }

  const CudaDevice& device_;
  const Tuning& tuning_;
  int64_t rows_;
  KeyedIndex<Key>* buffers_[2] = {};
  char* radix_scratch_ = nullptr;
  size_t radix_bytes_ = 0;
};

}  // namespace cull::sort
