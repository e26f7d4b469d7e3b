// Soft-NMS's tuning (see core/cuda/tuning.cuh).
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::soft_nms {

// window.cuh
inline constexpr int kWindowRows = 256;
inline constexpr int kMostNeighbours = 32;  // of a row, for it to be decided beside others
inline constexpr int kBytesOfWeights = 12 << 10;
inline constexpr int kStepsBetweenReviews = 8;
inline constexpr int kKeptInTurnMeanwhile = 20;  // by one warp, in the time of those steps
inline constexpr int kMostKeptWithoutSteps = 12;

// team.cuh
inline constexpr int kTeamThreads = 512;
inline constexpr int kTeamWarps = kTeamThreads / 32;
inline constexpr int kMostParts = 128;
inline constexpr int kNomineesOfAThread = 2;

struct Tuning {
  // A lone block's size: a power of two from 64 to 1024.
  int threads_if_few_images;  // while each image has a multiprocessor to itself
  int threads_if_many_images;

  // An image gets a team from this many boxes, for each time that the teams fill the GPU.
  int32_t boxes_for_a_team;
  int least_parts;
  int32_t boxes_in_a_part;  // at most, while there are multiprocessors for more parts

  // A window's expected rows. In a small image, more of them would mostly be each other's
  // neighbours.
  int narrow_rows, wide_rows;
  int32_t boxes_for_wide_windows;
};

inline constexpr Tuned<Tuning> kTunings[] = {{90,
                                              "H100",
                                              {.threads_if_few_images = 1024,
                                               .threads_if_many_images = 256,
                                               .boxes_for_a_team = 4096,
                                               .least_parts = 8,
                                               .boxes_in_a_part = 128,
                                               .narrow_rows = 150,
                                               .wide_rows = 215,
                                               .boxes_for_wide_windows = 16384}}};

}  // namespace cull::soft_nms
