// Clears maps without gaps, and lets the next kernel run meanwhile, which a memset would not.
#pragma once

#include <algorithm>

#include "core/cuda/access.cuh"
#include "core/cuda/early.cuh"
#include "roi_align/cuda/offsets.cuh"
#include "roi_align/roi_align.h"

namespace cull::roi_align {

inline constexpr int kClearingThreads = 256;

CULL_HOST_DEVICE int64_t elements_of(const Problem& problem, const Level& level) {
  return int64_t{problem.images} * problem.channels * level.rows * level.columns;
}

// Whether every level is one aligned run of bytes. No output overlaps itself.
inline bool is_gapless(const Problem& problem) {
  return std::all_of(problem.levels, problem.levels + problem.level_count, [&](const Level& level) {
    return gapless_bytes(level.map, {problem.images, problem.channels, level.rows, level.columns}) >
               0 &&
           reinterpret_cast<uintptr_t>(level.map.data) % kVectorBytes == 0;
  });
}

static __global__ void __launch_bounds__(kClearingThreads)
    clear_maps(const __grid_constant__ Problem problem, int element_bytes) {
  let_next_kernel_start();
  const int thread = blockIdx.x * kClearingThreads + threadIdx.x;
#pragma unroll 1
  for (int32_t number = 0; number < problem.level_count; ++number) {
    auto* const vectors = reinterpret_cast<uint4*>(problem.levels[number].map.data);
    const int64_t bytes = elements_of(problem, problem.levels[number]) * element_bytes;
    const int64_t count = bytes / kVectorBytes;
#pragma unroll 1
    for (int64_t i = thread; i < count; i += gridDim.x * kClearingThreads) vectors[i] = {};
    if (thread < bytes % kVectorBytes) reinterpret_cast<char*>(vectors + count)[thread] = 0;
  }
}

}  // namespace cull::roi_align
