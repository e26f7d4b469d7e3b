// Stable sort of one key a thread within a block, for the lowest latency: a warp ranks its keys by
// counting, and then each key finds its place among four runs at a time by binary search.
// For keys up to kLastRoomyKey.
#pragma once

#include "core/cuda/search.cuh"
#include "sort/key.h"

namespace cull::sort {

template <class Key>
class BlockSort {
 public:
  struct Sorted {
    Key key;
    int source;  // the thread that brought it
  };

  CULL_HOST_DEVICE static constexpr size_t shared_bytes(int size) {
    return 2 * static_cast<size_t>(size) * (sizeof(Key) + sizeof(uint16_t));
  }

  // Call from the whole block. Its first `size` threads take part: a power of two from 64 to 1024.
  __device__ static Sorted sort(Key key, int size, void* shared) {
    Sorted own{key, static_cast<int>(threadIdx.x)};
    auto* const keys = static_cast<Key*>(shared);
    int rank = 0;
    if (threadIdx.x < size) {
      keys[size + threadIdx.x] = own.key;
      __syncwarp();
      rank = rank_in_warp(own.key, keys + size + threadIdx.x / kWarpSize * kWarpSize);
    }
    merge<kWarpSize>(own, rank, size, 0, keys, reinterpret_cast<uint16_t*>(keys + 2 * size));
    return own;
  }

 private:
  static constexpr int kWays = 4;
  static constexpr int kLargestSize = 1024;

  __device__ static int rank_in_warp(Key key, const Key* keys) {
    const auto* const aligned = static_cast<const Key*>(__builtin_assume_aligned(keys, 16));
    int rank = 0;
#pragma unroll
    for (int i = 0; i < kWarpSize; ++i) rank += aligned[i] < key;
    // Matching is slow, and needed only if two lanes have the same rank.
    if (warp_or(1U << rank) == kAllLanes) return rank;
    return rank + __popc(__match_any_sync(kAllLanes, rank) & earlier_lanes());
  }

  // Moves each key to its rank in a run of kRun. Passes alternate between the halves of the
  // storage, so each needs one barrier.
  template <int kRun>
  __device__ static void merge(Sorted& own, int rank, int size, int half, Key* keys,
                               uint16_t* sources) {
    const int place = threadIdx.x;
    const int own_start = place & -kRun;
    if (place < size) {
      keys[half + own_start + rank] = own.key;
      sources[half + own_start + rank] = static_cast<uint16_t>(own.source);
    }
    __syncthreads();
    if (place < size) own = {keys[half + place], sources[half + place]};
    if constexpr (kRun < kLargestSize) {
      if (kRun >= size) return;
      const auto rank_in = [&](int start) {
        const Key* const run = keys + half + start;
        const Key bound = own.key + (start < own_start);  // equal keys count from earlier runs
        return run[kRun - 1] < bound ? kRun : count_under<kRun>(run, bound);
      };
      if (place < size) {
        rank = place - own_start + rank_in(own_start ^ kRun);
        if (2 * kRun < size) rank += rank_in(own_start ^ 2 * kRun) + rank_in(own_start ^ 3 * kRun);
      }
      merge<kRun * kWays>(own, rank, size, half ^ size, keys, sources);
    }
  }
};

}  // namespace cull::sort
