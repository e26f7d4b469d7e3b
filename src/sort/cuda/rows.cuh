// Stable sort of rows that are not empty, from a key source (see sort/key.h) into a sink, which has
//   place(row, rank, index)   called once for each element that is present
//   set_length(row, count)    called once for each row
#pragma once

#include <cmath>
#include <utility>

#include "core/cuda/device.cuh"
#include "sort/cuda/counting.cuh"
#include "sort/cuda/merge.cuh"

namespace cull::sort {

template <class Key>
class RowSorter {
 public:
  // Takes the same workspace for both strategies, so that it grows with rows and length.
  RowSorter(Carver& carver, int64_t rows, int64_t length) : rows_(rows), length_(length) {
    const int64_t runs_per_row = ceil_div(length, kFirstRunLength);
    for (Runs<Key>& runs : buffers_) {
      runs = {carver.take<Key>(rows * length), carver.take<int32_t>(rows * length),
              carver.take<int32_t>(rows * runs_per_row), kFirstRunLength,
              static_cast<int>(runs_per_row)};
    }
  }

  template <class Keys, class Sink>
  void sort(const CudaDevice& device, const Keys& keys, const Sink& sink,
            cudaStream_t stream) const {
    const int64_t pieces = device.multiprocessors() / rows_;
    if (length_ <= pieces * kLongestPiece) {
      launch(rank_by_counting<Keys, Sink>, rows_ * pieces, kCountingThreads, 0, stream, keys, sink,
             static_cast<int>(pieces), static_cast<int>(ceil_div(length_, pieces)));
    } else {
      merge(keys, sink, stream);
    }
  }

 private:
  template <class Keys, class Sink>
  void merge(const Keys& keys, const Sink& sink, cudaStream_t stream) const {
    Runs<Key> from = buffers_[0];
    Runs<Key> to = buffers_[1];
    launch(sort_runs<Keys>, rows_ * from.per_row, kRunThreads, 0, stream, keys, from, length_);
    const auto blocks_per_row = static_cast<int>(ceil_div(length_, kMergeThreads));
    do {
      const int ways = even_ways(from.per_row);
      to.length = from.length * ways;
      to.per_row = static_cast<int>(ceil_div(from.per_row, ways));
      launch(merge_runs<Key, Sink>, rows_ * blocks_per_row, kMergeThreads, 0, stream, from, to,
             ways, length_, blocks_per_row, sink);
      std::swap(from, to);
    } while (from.per_row > 1);
  }

  // The fewest ways that still finish in the fewest passes.
  static int even_ways(int runs) {
    int passes = 1;
    for (int64_t reach = kMaxMergeWays; reach < runs; reach *= kMaxMergeWays) ++passes;
    int ways = 1;
    while (std::pow(ways, passes) < runs) ++ways;
    return ways;
  }

  int64_t rows_;
  int64_t length_;
  Runs<Key> buffers_[2];
};

}  // namespace cull::sort
