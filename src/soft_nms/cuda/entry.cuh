// A candidate's score and index as one number, with a mark that does not change their order.
// Soft-NMS keeps boxes in the rising order of their last entries, since entries only rise.
#pragma once

#include "sort/cuda/keyed_index.cuh"

namespace cull::soft_nms {

template <class Score>
using EntryOf = sort::KeyedIndex<sort::KeyOf<Score>>;

// Behind every candidate's.
template <class Entry>
inline constexpr Entry kNoEntry = ~Entry{0};

template <class Score>
__device__ __forceinline__ EntryOf<Score> marked_entry(Score score, uint32_t index, bool mark) {
  return sort::make_entry(sort::descending_key(score), 2 * index + mark);
}

template <class Entry>
__device__ __forceinline__ bool is_marked(Entry entry) {
  return entry & 1;
}

template <class Entry>
__device__ __forceinline__ uint32_t index_in(Entry entry) {
  return sort::index_of(entry) / 2;
}

template <class Entry>
__device__ __forceinline__ Entry first_of(Entry a, Entry b) {
  return a < b ? a : b;
}

template <class Entry>
__device__ __forceinline__ int count_ahead(const Entry* entries, int count, Entry own) {
  int ahead = 0;
#pragma unroll 8
  for (int i = 0; i < count; ++i) ahead += entries[i] < own;
  return ahead;
}

}  // namespace cull::soft_nms
