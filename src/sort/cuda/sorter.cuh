// Picks the strategy that sorts rows from a source into a sink (see keyed_index.cuh).
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "core/cuda/device.cuh"
#include "sort/cuda/counting.cuh"
#include "sort/cuda/merge.cuh"
#include "sort/cuda/radix.cuh"
#include "sort/cuda/tile_sorter.cuh"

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
  template <TileSizes kSizes = TileSizes::kAll, RowSource Source,
            RowSink<typename Source::Key> Sink>
  void sort(const Source& source, const Sink& sink, int64_t length, int64_t wanted, Layout layout,
            cudaStream_t stream) const {
    if (would_count(source, length)) return by_counting(source, sink, length, wanted, stream);
    if constexpr (Source::kInIndexOrder) {
      if (length >= tuning_.radix_from * std::min<int64_t>(rows_, 2)) {
        return by_radix(source, sink, length, wanted, stream);
      }
    }
    if (runs_for(length) == 1) {
      return tiles().template sort<kSizes>(source, sink, length, length, wanted, layout, stream);
    }
    const Runs last = sort_halves<kSizes>(source, length, stream);
    merge(last.entries, sink, length, last.length, wanted, stream);
  }

  // The same into the workspace, by merging, for rows over kNeverSplitUpTo. The source may read
  // from `spare`, which has room for an entry of each element.
  template <RowSource Source>
  KeyedRows<Key> sort_in_workspace(const Source& source, int64_t length, int64_t wanted,
                                   cudaStream_t stream) const {
    const Runs last = sort_halves<TileSizes::kAll>(source, length, stream);
    if (last.length == length) return last.entries;
    merge(last.entries, last.spare, length, last.length, wanted, stream);
    return last.spare;
  }

  [[nodiscard]] void* spare() const { return buffers_[1]; }

 private:
  struct Runs {
    KeyedRows<Key> entries, spare;
    int64_t length;
  };

  // Leaves at most two runs in a row.
  template <TileSizes kSizes, RowSource Source>
  Runs sort_halves(const Source& source, int64_t length, cudaStream_t stream) const {
    Runs runs{{buffers_[0], length}, {buffers_[1], length}, ceil_div(length, runs_for(length))};
    tiles().template sort<kSizes>(source, runs.entries, length, runs.length, length, {rows_},
                                  stream);
    for (; 2 * runs.length < length; runs.length *= 2, std::swap(runs.entries, runs.spare)) {
      merge(runs.entries, runs.spare, length, runs.length, length, stream);
    }
    return runs;
  }

  [[nodiscard]] TileSorter<Key> tiles() const { return {device_, rows_}; }
  [[nodiscard]] int64_t pieces_per_row() const { return device_.multiprocessors() / rows_; }

  // The count of runs is a power of two, so that every pass of merging has even work.
  [[nodiscard]] int64_t runs_for(int64_t length) const {
    constexpr int kItems = kManyItems<Key>;
    int64_t runs = 1;
    if (length > tiles().longest_run()) {
      const int64_t longest = std::min(tuning_.run_threads, tiles().most_threads(kItems)) * kItems;
      runs = std::bit_ceil<uint64_t>(ceil_div(length, longest));
    }
    while (2 * runs * rows_ <= device_.multiprocessors() &&
           length > runs * tuning_.split_when_idle_over)
      runs *= 2;
    return runs;
  }

  template <RowSink<Key> Sink>
  void merge(KeyedRows<Key> runs, const Sink& sink, int64_t length, int64_t run_length,
             int64_t wanted, cudaStream_t stream) const {
    const MergePass pass{
        length, run_length, wanted, static_cast<uint32_t>(ceil_div(length, 2 * run_length)),
        static_cast<uint32_t>(ceil_div(std::min(wanted, 2 * run_length), kMergeStretch<Key>))};
    launch_early(device_, merge_runs<Key, Sink>, rows_ * pass.pairs_per_row * pass.blocks_per_pair,
                 kMergeThreads, 0, stream, runs, sink, pass);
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
