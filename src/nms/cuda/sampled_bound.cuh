// Guesses from a sample where a list's best entries end.
#pragma once

#include "core/cuda/bits.cuh"
#include "core/cuda/warp.cuh"
#include "nms/cuda/segment_list.cuh"

namespace cull::nms {

// The key of that rank among the warp's, from 1 on.
__device__ __forceinline__ uint32_t key_of_rank(uint32_t key, int rank) {
  uint32_t least = 0;
  CULL_NO_UNROLL
  for (int passed = 0; passed < rank;) {
    least = warp_min(key);
    passed += __popc(__ballot_sync(kAllLanes, key == least));
    if (key == least) key = UINT32_MAX;
  }
  return least;
}

// Gives a bound that about `wanted` of the entries from `begin` on are under, or padding. Each warp
// guesses from the best of its threads' samples, at least `least_rank` of which should be under the
// bound, and the middle guess is taken. Call from the whole block.
template <class Score>
__device__ __forceinline__ KeyedScore<Score> sampled_bound(const SegmentList<Score>& list,
                                                           KeyedScore<Score> begin, int wanted,
                                                           int least_rank) {
  using Entry = KeyedScore<Score>;
  __shared__ uint32_t guesses[kWarpSize];
  const int shift = list.has_entries && !list.is_wide() ? 32 : 8 * sizeof(Score);
  const float share = __fdividef(wanted, list.length);
  const auto samples = static_cast<uint32_t>(__fdividef(least_rank, kWarpSize * share)) + 1;
  const float rank = kWarpSize * (1 - __powf(1 - share, samples)) + 0.8F;
  // One sample from each stretch of the list.
  const float stretch = __fdividef(list.length, samples * blockDim.x);
  uint32_t best = UINT32_MAX;
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < samples * blockDim.x; i += blockDim.x) {
    const uint32_t spread =
        i - threadIdx.x + (__brev(threadIdx.x) >> (leading_zeros(blockDim.x) + 1));
    const auto place = static_cast<uint32_t>((spread + (i * 0x9e3779b9U) * 0x1p-32F) * stretch);
    const Entry entry = list.entry(min(place, list.length - 1));
    if (entry >= begin) best = min(best, static_cast<uint32_t>(entry >> shift));
  }
  best = key_of_rank(best, min(static_cast<int>(rank), kWarpSize));
  const int lane = threadIdx.x % kWarpSize;
  const int warps = blockDim.x / kWarpSize;
  if (lane == 0) guesses[threadIdx.x / kWarpSize] = best;
  __syncthreads();
  best = lane < warps ? guesses[lane] : UINT32_MAX;
  // Each warp asks whether its own guess is the middle one.
  const uint32_t own = guesses[threadIdx.x / kWarpSize];
  const bool is_middle = __popc(__ballot_sync(kAllLanes, best < own)) < warps / 2 &&
                         __popc(__ballot_sync(kAllLanes, best <= own)) >= warps / 2;
  __shared__ uint32_t middle;
  if (is_middle && lane == 0) atomicExch(&middle, own);
  __syncthreads();
  return middle == UINT32_MAX ? sort::kPadding<Entry> : static_cast<Entry>(middle + 1) << shift;
}

}  // namespace cull::nms
