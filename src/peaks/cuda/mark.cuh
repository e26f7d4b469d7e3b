// The one pass over the map. It notes which cells are peaks, and the best of each group of strips.
#pragma once

#include "core/cuda/warp.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "peaks/cuda/strips.cuh"

namespace cull::peaks {

struct Marks {
  uint16_t* masks = nullptr;               // by image and strip: a bit for each cell
  nms::KeyedScore<float>* best = nullptr;  // by image and group
  char* negated = nullptr;                 // or in place of those two, a Ranking's rows
};

template <class Real>
__device__ __forceinline__ Real greater_or_nan(Real a, Real b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Real) == 4) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return a > b || isnan(a) ? a : b;
}

// Reads a strip's cells, and gives a bit for each that tops the cells beside it. Past an edge of
// the map, the cell at the edge is read again.
template <class T>
__device__ __forceinline__ uint32_t test_strip(const Problem& problem, const Strips& strips,
                                               const char* address, Strip strip, RealOf<T> least,
                                               RealOf<T> (&cells)[kStripCells]) {
  using Real = RealOf<T>;
  const int64_t before = strip.across > 0 ? -strips.across.step : 0;
  const int64_t after = strip.across + 1 < strips.across.size ? strips.across.step : 0;
  const int32_t remaining = strips.along.size - strip.along;
  const auto read = [](const char* at) {
    return static_cast<Real>(*reinterpret_cast<const T*>(at));
  };
  // A step that depends on a condition would make the compiler wait for each load in turn.
  const auto line = [&](int i) {
    return address + (i < 0 ? -min(strip.along, 1) : min(i, remaining - 1)) * strips.along.step;
  };
  Real lines[kStripCells + 2];  // the highest of three cells across
#pragma unroll
  for (int i = -1; i <= kStripCells; ++i) lines[i + 1] = read(line(i));
#pragma unroll
  for (int i = -1; i <= kStripCells; ++i) {
    if (i >= 0 && i < kStripCells) cells[i] = lines[i + 1];
    lines[i + 1] =
        greater_or_nan(greater_or_nan(read(line(i) + before), read(line(i) + after)), lines[i + 1]);
  }
  uint32_t mask = 0;
#pragma unroll
  for (int i = 0; i < kStripCells; ++i) {
    const Real window = greater_or_nan(greater_or_nan(lines[i], lines[i + 2]), lines[i + 1]);
    if (cells[i] >= (problem.reach > 0 ? greater_or_nan(window, least) : least)) mask |= 1U << i;
  }
  return mask & ((1U << min(remaining, kStripCells)) - 1);
}

template <class T>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 8 ? 2 : kMarkingBlocks)
    mark_peaks(const __grid_constant__ Problem problem, const __grid_constant__ Strips strips,
               const RealOf<T> least, const Marks marks) {
  using Real = RealOf<T>;
  const int64_t item = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  const int64_t per_image = int64_t{strips.groups()} * kStripsInGroup;
  const int64_t image = item / per_image;
  const int64_t number = item - image * per_image;
  const bool exists = image < problem.images && number < strips.count;
  const Strip strip = strips[exists ? number : 0];
  Real cells[kStripCells];
  uint32_t mask = test_strip<T>(problem, strips, strips.address(problem, exists ? image : 0, strip),
                                strip, least, cells);
  if (!exists) mask = 0;

  for (uint32_t rest = problem.reach > 1 ? mask : 0; rest != 0; rest &= rest - 1) {
    const int i = lowest_bit(rest);
    const int32_t row = strips.runs_down ? strip.along + i : strip.across;
    const int32_t column = strips.runs_down ? strip.across : strip.along + i;
    const auto read = [&](int32_t y, int32_t x) {
      return static_cast<Real>(problem.heat.at<T>(image, strip.channel, y, x));
    };
    if (!problem.tops_window(read, row, column, problem.reach)) mask ^= 1U << i;
  }

  const int32_t first_index = strips.index(strip);
  if (sizeof(Real) == 8 || marks.negated != nullptr) {
    Real* const own =
        reinterpret_cast<Real*>(marks.negated) + image * problem.cells() + first_index;
#pragma unroll
    for (int i = 0; i < kStripCells; ++i) {
      if (!exists || i >= strips.along.size - strip.along) break;
      own[int64_t{i} * strips.along.index_step] = (mask >> i & 1) != 0 ? -cells[i] : NAN;
    }
    return;
  }
  float top = -INFINITY;
  int top_cell = -1;
#pragma unroll
  for (int i = kStripCells - 1; i >= 0; --i) {
    if ((mask >> i & 1) != 0 && cells[i] >= top) top = cells[i], top_cell = i;
  }
  auto best = top_cell < 0 ? sort::kPadding<nms::KeyedScore<float>>
                           : nms::entry_of(top, first_index + top_cell * strips.along.index_step);
#pragma unroll
  for (int step = 1; step < kStripsInGroup; step *= 2) {
    best = min(best, __shfl_xor_sync(kAllLanes, best, step));
  }
  if (image >= problem.images) return;
  marks.masks[item] = mask;
  if (threadIdx.x % kStripsInGroup == 0) marks.best[item / kStripsInGroup] = best;
}

}  // namespace cull::peaks
