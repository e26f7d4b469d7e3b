// A candidate's score and index as one entry. NMS visits the smallest entry first.
#pragma once

#include "sort/cuda/keyed_index.cuh"

namespace cull::nms {

template <class Score>
using KeyedScore = sort::KeyedIndex<sort::KeyOf<Score>>;

template <class Score>
__device__ __forceinline__ KeyedScore<Score> entry_of(Score score, uint32_t index) {
  return sort::make_entry(sort::descending_key(score), index);
}

// A list of entries in memory leaves out the unused quarter of each wide one.
template <class Score>
inline constexpr int kEntryBytes = sizeof(Score) + sizeof(uint32_t);

template <class Score>
__device__ __forceinline__ void store_entry(char* list, int64_t place, KeyedScore<Score> entry) {
  char* const address = list + place * kEntryBytes<Score>;
  if constexpr (sizeof(Score) == 4) {
    *reinterpret_cast<uint64_t*>(address) = entry;
  } else {
    *reinterpret_cast<uint3*>(address) = {static_cast<uint32_t>(entry),
                                          static_cast<uint32_t>(entry >> 32),
                                          static_cast<uint32_t>(entry >> 64)};
  }
}

template <class Score>
__device__ __forceinline__ KeyedScore<Score> read_entry(const char* list, int64_t place) {
  const char* const address = list + place * kEntryBytes<Score>;
  if constexpr (sizeof(Score) == 4) {
    return *reinterpret_cast<const uint64_t*>(address);
  } else {
    const uint3 words = *reinterpret_cast<const uint3*>(address);
    return sort::make_entry(uint64_t{words.z} << 32 | words.y, words.x);
  }
}

}  // namespace cull::nms
