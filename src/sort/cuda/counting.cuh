// Rank by counting: an element's place is the number of keys before it. Quadratic, but it is one
// launch that spreads a single row over the whole GPU, so it wins on short rows and small batches.
#pragma once

#include "core/cuda/warp.cuh"
#include "sort/key.h"

namespace cull::sort {

inline constexpr int kCountingMaxThreads = 1024;

// A block ranks one warp's worth of elements, and its warps share out the row's keys.
// Needs dynamic shared memory for the row's keys, rounded up to whole warps.
template <class Keys, class Sink>
__global__ void __launch_bounds__(kCountingMaxThreads)
    rank_by_counting(const __grid_constant__ Keys source, const __grid_constant__ Sink sink,
                     int blocks_per_row) {
  using Key = typename Keys::Key;
  extern __shared__ uint4 row_storage[];
  __shared__ int ranks[kWarpSize];
  __shared__ int present_in_row;
  Key* const keys = reinterpret_cast<Key*>(row_storage);

  const int64_t row = blockIdx.x / blocks_per_row;
  const int own_group = blockIdx.x % blocks_per_row;
  const int length = source.length(row);
  const int groups = (length + kWarpSize - 1) / kWarpSize;
  const int thread = threadIdx.x;
  const int lane = thread % kWarpSize;
  if (own_group >= groups) {
    if (own_group == 0 && thread == 0) sink.set_length(row, 0);
    return;
  }

  int present = 0;
  source.with_row(row, [&](const auto& key_at) {
    constexpr int kInFlight = 4;
    for (int first = thread; first < groups * kWarpSize; first += kInFlight * blockDim.x) {
      Key loaded[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        loaded[i] = key_at(min(first + i * static_cast<int>(blockDim.x), length - 1));
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int index = first + i * blockDim.x;
        const Key key = index < length ? loaded[i] : kAbsent<Key>;
        if (index < groups * kWarpSize) keys[index] = key;
        present += key != kAbsent<Key>;
      }
    }
  });
  if (thread < kWarpSize) ranks[thread] = 0;
  if (thread == 0) present_in_row = 0;
  __syncthreads();

  const int index = own_group * kWarpSize + lane;
  const Key own = keys[index];
  if (own_group == 0) {
    present = warp_sum(present);
    if (lane == 0) atomicAdd(&present_in_row, present);
  }
  if (__any_sync(kAllLanes, own != kAbsent<Key>)) {
    int before = 0;
    for (int group = thread / kWarpSize; group < groups; group += blockDim.x / kWarpSize) {
      const Key bound = own + (group < own_group);  // equal keys count from earlier groups
#pragma unroll
      for (int i = 0; i < kWarpSize; ++i) before += keys[group * kWarpSize + i] < bound;
    }
    if (thread < kWarpSize) before += __popc(__match_any_sync(kAllLanes, own) & ((1U << lane) - 1));
    atomicAdd(&ranks[lane], before);
  }
  __syncthreads();

  if (thread < kWarpSize && own != kAbsent<Key>) sink.place(row, ranks[lane], index);
  if (own_group == 0 && thread == 0) sink.set_length(row, present_in_row);
}

}  // namespace cull::sort
