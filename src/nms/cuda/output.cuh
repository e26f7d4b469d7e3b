#pragma once

#include "core/view.h"

namespace cull::nms {

// The part of a Problem that the kernels write through.
struct Output {
  View indices;
  View counts;
  int64_t slots;
  int32_t max_kept;
  View ranks;

  __device__ void keep(int64_t image, int32_t slot, int32_t index, int32_t rank) const {
    indices.set_index(image, slot, index);
    if (ranks) ranks.at<int32_t>(image, slot) = rank;
  }

  // Call from `threads` threads, numbered from 0.
  __device__ void pad_from(int64_t image, int64_t first_slot, int64_t thread, int threads) const {
    for (int64_t slot = first_slot + thread; slot < slots; slot += threads) {
      indices.set_index(image, slot, -1);
    }
  }
};

}  // namespace cull::nms
