// Soft-NMS's tuning (see core/cuda/tuning.cuh).
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

// TEMP
#include <cstdio>
__shared__ long long prof_[16];
#define PROFILE_FIELD int profile;
#define PROFILE_START if (threadIdx.x == 0) { for (int i = 0; i < 15; ++i) prof_[i] = 0; prof_[15] = clock64(); }
#define PROFILE_SYNC if (shape_.profile) __syncthreads()
#define TICK(i) if (PROF && threadIdx.x == 0) { long long n_ = clock64(); prof_[i] += n_ - prof_[15]; prof_[15] = n_; }
#define PROF 0
#define COUNT(i, n) if (PROF && threadIdx.x == 0) prof_[i] += (n)
#define PROFILE_END if (PROF && shape.profile && threadIdx.x == 0 && blockIdx.x == 0) { long long r = prof_[11]; printf("   rounds %lld rows %lld steps %lld seq %lld | load %lld per round: wait %lld elect %lld box %lld pairs %lld link %lld single %lld steps %lld kept %lld decay %lld nominate %lld\n", r, prof_[12]/r, prof_[13], prof_[14], prof_[1], prof_[0]/r, prof_[2]/r, prof_[3]/r, prof_[4]/r, prof_[9]/r, prof_[10]/r, prof_[5]/r, prof_[6]/r, prof_[7]/r, prof_[8]/r); }
inline int knob(const char* name, int otherwise) { const char* v = getenv(name); return v && *v ? atoi(v) : otherwise; }
// END

namespace cull::soft_nms {

// team.cuh
inline constexpr int kWindowRows = 256;
inline constexpr int kMostNeighbours = 32;  // of a row, for it to be decided beside others
inline constexpr int kBytesOfWeights = 12 << 10;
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

  // A window's expected rows. In a small image, more of them would mostly be each other's neighbours.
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
                                               .narrow_rows = 150, .wide_rows = 215, .boxes_for_wide_windows = 16384}}};

}  // namespace cull::soft_nms
