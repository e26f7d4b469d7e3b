// A candidate as one number, which is smaller the sooner it is visited.
#pragma once

#include "sort/cuda/word.cuh"

namespace cull::nms {

template <class Score>
using ScoreWord = sort::Word<sort::KeyOf<Score>>;

template <class Score>
__device__ __forceinline__ ScoreWord<Score> word_of(Score score, uint32_t index) {
  return sort::make_word(sort::descending_key(score), index);
}

}  // namespace cull::nms
