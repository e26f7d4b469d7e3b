// The end of another operator's top-k, in one block of the largest size: it chooses the groups with
// the best members, then the best of those members, and sorts them. For k up to the block's size.
#pragma once

#include "core/cuda/bits.cuh"
#include "sort/cuda/block.cuh"
#include "sort/cuda/select.cuh"

namespace cull::sort {

inline constexpr int kMostFinalists = kMaxSelectThreads;

// Lives in shared memory.
struct Finalists {
  using Entry = KeyedIndex<uint32_t>;
  using Select = BlockSelect<Entry, true>;

  Entry groups[kMostFinalists];
  Entry members[kMostFinalists];

  __device__ Select select(uint32_t k) { return {storage_, spare_.bins, k, kMostFinalists}; }

  // Gives each thread the member whose rank is the thread's number.
  __device__ __forceinline__ Entry sort_members(uint32_t count) {
    return sort(threadIdx.x < count ? members[threadIdx.x] : kPadding<Entry>, count);
  }

  // The same for the entries of the first `count` threads. The others bring padding.
  __device__ __forceinline__ Entry sort(Entry own, uint32_t count) {
    const int size = 1 << bit_width(max(count, 2 * kWarpSize) - 1);
    return BlockSort<Entry>::sort(own, size, spare_.for_sort).key;
  }

 private:
  Select::Storage storage_;
  union alignas(16) {
    uint32_t bins[kBinsPerThread * kMostFinalists];
    char for_sort[BlockSort<Entry>::shared_bytes(kMostFinalists)];
  } spare_;
};

}  // namespace cull::sort
