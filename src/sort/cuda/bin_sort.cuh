// Sorts up to some thousands of entries in a block, given the range of their keys.
//
// The entries are dealt into even bins over that range, and each counts the lesser ones in its bin.
// They come in the order of their indices, so where the range is narrow their places split the
// ties. Keys that crowd a few bins all the same are merged instead.
#pragma once

#include "sort/cuda/histogram.cuh"
#include "sort/cuda/tile.cuh"

namespace cull::sort {

template <class Key>
struct KeyRange {
  Key least, greatest;
  bool ends_in_ties;  // whether many keys may be the greatest
};

// Call from the whole block, with an empty histogram and at most kFewItems entries a thread.
// `entries` has room for kFewItems more, and `spare` for twice the count. Returns where the result
// is after the next barrier.
template <class Key, class Entry>
__device__ __forceinline__ const Entry* sort_by_bins(Entry* entries, uint32_t count,
                                                     KeyRange<Key> range, Histogram& histogram,
                                                     Entry* spare) {
  // Ties at the end get the upper half of the bins.
  const int log_bins = Histogram::log_bins() - range.ends_in_ties;
  const int lacking_bits = log_bins - bit_width(range.greatest - range.least);
  const int key_shift = max(-lacking_bits, 0);
  const int place_bits = max(lacking_bits, 0);
  const auto leading_bits = [&](uint32_t place, int bits) {
    return place >> max(bit_width(count) - bits, 0);
  };
  const auto bin_of = [&](uint32_t i) {
    const Key key = key_of(entries[i]);
    if (range.ends_in_ties && key == range.greatest)
      return 1U << log_bins | leading_bits(i, log_bins);
    return static_cast<uint32_t>((key - range.least) >> key_shift) << place_bits |
           leading_bits(i, place_bits);
  };
  uint32_t* const bins = histogram.bins();
  const bool dealt = count > min(kMostInOneBin, blockDim.x);
  Entry* const by_bin = dealt ? spare + count : entries;
  if (dealt) {
    CULL_NO_UNROLL
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) histogram.count(bin_of(i));
    if (histogram.to_starts(kMostComparisons >> bit_width(count))) {
      const uint32_t threads = (count + kFewItems - 1) / kFewItems;
      sort_run<kFewItems>(entries, count, threadIdx.x, threads, threadIdx.x < threads);
      return entries;
    }
    CULL_NO_UNROLL
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
      by_bin[atomicAdd(&bins[bin_of(i)], 1)] = entries[i];
    }
    __syncthreads();
  }
  CULL_NO_UNROLL
  for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
    const Entry own = entries[i];
    const uint32_t bin = dealt ? bin_of(i) : 0;
    const uint32_t start = bin == 0 ? 0 : bins[bin - 1];
    const uint32_t end = dealt ? bins[bin] : count;
    uint32_t rank = start;
    CULL_NO_UNROLL
    for (uint32_t other = start; other < end; other += kQuad) {
#pragma unroll
      for (int j = 0; j < kQuad; ++j) rank += other + j < end && by_bin[other + j] < own;
    }
    spare[rank] = own;
  }
  return spare;
}

}  // namespace cull::sort
