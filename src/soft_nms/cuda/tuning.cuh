// Soft-NMS's tuning (see core/cuda/tuning.cuh).
#pragma once

#include "core/cuda/tuning.cuh"

namespace cull::soft_nms {

// A block's size: a power of two from 64 to 1024.
struct Tuning {
  int threads_if_few_images;  // while each image has a multiprocessor to itself
  int threads_if_many_images;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90, "H200", {.threads_if_few_images = 1024, .threads_if_many_images = 256}},
};

}  // namespace cull::soft_nms
