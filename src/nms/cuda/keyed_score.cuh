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

}  // namespace cull::nms
