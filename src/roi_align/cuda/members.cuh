// What the forward kernels know of a region. Many regions are first ordered by place, so that those
// that run together read the same cells. No result depends on the order, so a count of coarse
// places by atomics will do.
#pragma once

#include "core/cuda/device.cuh"
#include "core/cuda/warp.cuh"
#include "roi_align/roi_align.h"

namespace cull::roi_align {

inline constexpr int kEnrollingThreads = 1024;
inline constexpr int kEnrolledByABlock = 2 * kEnrollingThreads;

// What a kernel needs of a region while it folds.
struct alignas(16) Source {
  char* image;  // in its level's map
  char* out;
  uint32_t channel_step, row_step, column_step;  // in bytes
  int32_t first_column;  // or -1 if it skips columns, as its taps are fewer than those they span
};

struct Member {
  Source source;
  Axis<float> y, x;
};

struct Members {
  Members(const CudaDevice& /*gpu*/, Carver& carver, const Problem& problem)
      : all(carver.take<Member>(problem.regions)), order(carver.take<int32_t>(problem.regions)) {}

  Member* all;
  int32_t* order;
};

__device__ __forceinline__ Member enrolled(const Problem& problem, int32_t index,
                                           const Region<float>& region) {
  const ViewOf<4>& map = problem.levels[region.level].map;
  const Span columns = region.x.span(0, problem.bin_columns - 1);
  const bool skips =
      problem.samples > 0 && columns.size() > 2 * problem.samples * problem.bin_columns;
  const auto step = [&](int axis) { return static_cast<uint32_t>(map.stride[axis]); };
  const Source source{
      map(region.image).address, problem.bins(index).address, step(1), step(2), step(3),
      skips ? -1 : columns.first};
  return {source, region.y, region.x};
}

// Without an order, each block reads its own regions.
__device__ __forceinline__ Member member_at(const Problem& problem, const Members& members,
                                            int32_t place) {
  if (members.order != nullptr) return members.all[members.order[place]];
  return enrolled(problem, place, problem.region<float>(place));
}

// 4 bits of the map's number, and then the centre's place on a Z curve through 16 x 16 squares.
__device__ __forceinline__ int coarse_place(const Problem& problem, const Region<float>& region) {
  const auto spread = [](const Axis<float>& axis, int32_t bins) {
    const float centre = axis.start + axis.bin_size * static_cast<float>(bins) * 0.5F;
    const int square = min(static_cast<int>(16 * __saturatef(__fdividef(centre, axis.cells))), 15);
    const int pairs = (square | square << 2) & 0x33;
    return (pairs | pairs << 1) & 0x55;
  };
  const uint32_t map = static_cast<uint32_t>(region.image) * problem.level_count + region.level;
  return map % 16 << 8 | spread(region.y, problem.bin_rows) << 1 |
         spread(region.x, problem.bin_columns);
}

// A block orders its own stretch, since an image's regions mostly come together.
static __global__ void __launch_bounds__(kEnrollingThreads, 1)
    enrol_regions(const __grid_constant__ Problem problem, const Members members) {
  __shared__ int4 starts[kEnrollingThreads];
  __shared__ int2 ranked[kEnrolledByABlock];
  int* const counts = &starts[0].x;
  starts[threadIdx.x] = {};
  __syncthreads();
  const int32_t first = blockIdx.x * kEnrolledByABlock;
  const int size = min(kEnrolledByABlock, problem.regions - first);
#pragma unroll 1
  for (int i = threadIdx.x; i < size; i += kEnrollingThreads) {
    const Region<float> region = problem.region<float>(first + i);
    members.all[first + i] = enrolled(problem, first + i, region);
    const int place = coarse_place(problem, region);
    ranked[i] = {place, atomicAdd(counts + place, 1)};
  }
  __syncthreads();
  const int4 own = starts[threadIdx.x];
  const int before = block_sums(own.x + own.y + own.z + own.w).before;
  starts[threadIdx.x] = {before, before + own.x, before + own.x + own.y,
                         before + own.x + own.y + own.z};
  __syncthreads();
  for (int i = threadIdx.x; i < size; i += kEnrollingThreads) {
    members.order[first + counts[ranked[i].x] + ranked[i].y] = first + i;
  }
}

}  // namespace cull::roi_align
