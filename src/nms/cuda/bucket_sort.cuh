// Sorts one entry a thread by dealing them into a bucket a thread, which takes half the work of
// merging. Scores may be spread evenly or crowd towards 0, so the buckets follow both their values
// and their keys.
#pragma once

#include "core/cuda/warp.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "nms/cuda/tuning.cuh"

namespace cull::nms {

// Of shared memory, for each thread.
inline constexpr size_t kBucketSortBytes = sizeof(KeyedScore<float>) + 2 * sizeof(int);

// Call from the whole block; a thread without an entry brings padding. Gives each thread the entry
// of its rank and the thread that brought it. Gives false, with nothing changed, if too many scores
// are alike.
__device__ __forceinline__ bool sort_by_buckets(KeyedScore<float>& entry, int& source,
                                                void* shared) {
  using Entry = KeyedScore<float>;
  __shared__ uint2 ranges[kWarpSize];
  Entry* const dealt = static_cast<Entry*>(shared);
  int* const buckets = reinterpret_cast<int*>(dealt + blockDim.x);
  int* const by_rank = buckets + blockDim.x;
  const int lane = threadIdx.x % kWarpSize;
  const bool exists = entry != sort::kPadding<Entry>;
  const uint32_t key = sort::key_of(entry);

  uint2 range{warp_min(key), warp_min(exists ? ~key : UINT32_MAX)};
  if (lane == 0) ranges[threadIdx.x / kWarpSize] = range;
  buckets[threadIdx.x] = 0;
  by_rank[threadIdx.x] = -1;
  __syncthreads();
  int bucket = 0, place = 0;
  if (__any_sync(kAllLanes, exists)) {
    if (lane < blockDim.x / kWarpSize) range = ranges[lane];
    const uint32_t low = warp_min(range.x), high = ~warp_min(range.y);
    const float best = sort::of_descending_key<float>(low);
    // Saturating turns the NaN of an empty or endless range into 0.
    const float by_key = __saturatef((key - low) * __fdividef(1, high - low));
    const float by_value = __saturatef((best - sort::of_descending_key<float>(key)) *
                                       __fdividef(1, best - sort::of_descending_key<float>(high)));
    bucket = static_cast<int>((by_key + by_value) * (blockDim.x / 2 - 1));
    if (exists) place = atomicAdd(&buckets[bucket], 1);
  }
  if (__syncthreads_or(place >= kMostInBucket)) return false;

  const int own = buckets[threadIdx.x];
  buckets[threadIdx.x] = block_sums(own).before | own << 16;
  __syncthreads();
  const int start = buckets[bucket] & 0xffff;
  const int count = exists ? buckets[bucket] >> 16 : 0;
  if (exists) dealt[start + place] = entry;
  __syncthreads();
  int rank = start;
#pragma unroll 2
  for (int i = start; i < start + count; ++i) rank += dealt[i] < entry;
  if (exists) by_rank[rank] = (start + place) << 16 | threadIdx.x;
  __syncthreads();
  const int found = by_rank[threadIdx.x];
  entry = found < 0 ? sort::kPadding<Entry> : dealt[found >> 16];
  source = found & (blockDim.x - 1);
  return true;
}

}  // namespace cull::nms
