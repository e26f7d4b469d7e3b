// Serves averages of one or two samples a side, in float64 or where tables would not pay: in small
// jobs, and for regions with few outputs. A thread keeps the taps of its own bin in registers, and
// has all of a channel's loads in flight at once.
#pragma once

#include "core/cuda/floats.cuh"
#include "core/divisor.h"
#include "roi_align/cuda/tuning.cuh"
#include "roi_align/roi_align.h"

namespace cull::roi_align {

inline constexpr int kFewSamples = 2;
inline constexpr int kFewTaps = 2 * kFewSamples;

// An item is one bin of a group of channels.
struct FewTapsPlan {
  int32_t items, group_channels;
  Divisor bin_columns, bin_rows, groups;
};

template <class Real>
struct FewTaps {
  uint32_t offsets[kFewTaps] = {};  // in bytes
  Real weights[kFewTaps] = {};
  int count = 0;

  __device__ __forceinline__ FewTaps(const Axis<Real>& axis, int32_t bin, uint32_t step) {
    axis.for_each_tap(bin, false, [&](int32_t cell, Real weight) {
#pragma unroll
      for (int i = 0; i < kFewTaps; ++i) {
        offsets[i] = i == count ? cell * step : offsets[i];
        weights[i] = i == count ? weight : weights[i];
      }
      ++count;
    });
  }
};

template <class T>
__global__ void __launch_bounds__(kFewTapsThreads, resident_blocks(sizeof(T) == 8 ? 3 : 4))
    align_few_taps(const __grid_constant__ Problem problem, const FewTapsPlan plan) {
  using Real = RealOf<T>;
  auto index = static_cast<int32_t>(blockIdx.x * kFewTapsThreads + threadIdx.x);
  if (index >= plan.items) return;
  const int32_t column = take_digit(index, plan.bin_columns);
  const int32_t row = take_digit(index, plan.bin_rows);
  const int32_t channel = take_digit(index, plan.groups) * plan.group_channels;
  const Region<Real> region = problem.region<Real>(index);
  const ViewOf<4>& map = problem.levels[region.level].map;
  const FewTaps<Real> down(region.y, row, map.stride[2]), across(region.x, column, map.stride[3]);
  const char* plane = map(region.image, channel).address;
  const auto plane_step = static_cast<uint32_t>(map.stride[1]);
  char* out = problem.bins(index, channel, row, column).address;
#pragma unroll 1
  for (int left = min(plan.group_channels, problem.channels - channel); left > 0; --left) {
    // A spare tap adds 0 times 0, which changes no sum, as none is -0.
    T values[kFewTaps][kFewTaps];
#pragma unroll
    for (int x = 0; x < kFewTaps; ++x) {
      for (int y = 0; y < kFewTaps; ++y) {
        const bool exists = x < across.count && y < down.count;
        values[x][y] = exists ? read<T>(plane + (across.offsets[x] + down.offsets[y])) : T{};
      }
    }
    Real sum = 0;
#pragma unroll
    for (int x = 0; x < kFewTaps; ++x) {
      Real folded = 0;
      for (int y = 0; y < kFewTaps; ++y) folded += down.weights[y] * widen(values[x][y]);
      sum += across.weights[x] * folded;
    }
    *reinterpret_cast<T*>(out) = narrow<T>(sum);
    plane += plane_step, out += problem.bins.stride[1];
  }
}

}  // namespace cull::roi_align
