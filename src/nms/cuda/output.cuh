#pragma once

#include "nms/nms.h"

namespace cull::nms {

// The part of a Problem that the kernels write through.
struct Output {
  View indices;
  View counts;
  int64_t slots;
  int32_t max_kept;
  View ranks;

  static Output of(const Problem& problem) {
    return {problem.indices, problem.counts, problem.slots, problem.max_kept, problem.ranks};
  }

  __device__ void keep(int64_t image, int32_t slot, int32_t index, int32_t rank) const {
    indices(image, slot).set_index(index);
    if (ranks) ranks.at<int32_t>(image, slot) = rank;
  }

  // Call from `threads` threads, numbered from 0.
  __device__ void pad_from(int64_t image, int64_t first_slot, int64_t thread, int threads) const {
    for (int64_t slot = first_slot + thread; slot < slots; slot += threads) {
      indices(image, slot).set_index(-1);
    }
  }
};

}  // namespace cull::nms
