// Serves float64, and taps too many for shared memory. A thread works out the taps of its own bin,
// for a few channels.
#pragma once

#include "core/cuda/floats.cuh"
#include "core/cuda/items.cuh"
#include "roi_align/cuda/tuning.cuh"
#include "roi_align/roi_align.h"

namespace cull::roi_align {

inline constexpr int kGeneralThreads = 128;
inline constexpr int kGeneralChannels = 8;

inline int64_t general_items(const Problem& problem) {
  return problem.regions * ceil_div(problem.channels, kGeneralChannels) * problem.bin_rows *
         problem.bin_columns;
}

template <class T, bool kIsMax>
__global__ void __launch_bounds__(kGeneralThreads)
    align_without_tables(const __grid_constant__ Problem problem, int64_t items) {
  using Real = RealOf<T>;
  using Fold = Reduction<kIsMax>;
  for_each_item<kGeneralThreads>(items, [&](int64_t item) {
    const int32_t bins = problem.bin_rows * problem.bin_columns;
    const int64_t groups = ceil_div(problem.channels, kGeneralChannels);
    const auto bin = static_cast<int32_t>(item % bins);
    const auto channel = static_cast<int32_t>(item / bins % groups * kGeneralChannels);
    const auto index = static_cast<int32_t>(item / bins / groups);
    const int32_t bin_row = bin / problem.bin_columns;
    const int32_t bin_column = bin % problem.bin_columns;
    const int channels = min(kGeneralChannels, problem.channels - channel);
    const Region<Real> region = problem.region<Real>(index);
    const ViewOf<4>& map = problem.levels[region.level].map;

    // Starts the sums at their first tap, as a bin without taps gives 0.
    const auto add = [](Real(&sums)[kGeneralChannels], bool& started, Real weight,
                        const auto& value) {
      for (int i = 0; i < kGeneralChannels; ++i) {
        sums[i] = Fold::add(started ? sums[i] : Fold::template start<Real>(true), weight, value(i));
      }
      started = true;
    };
    // Every column has the same rows, which are slow to work out in float64.
    constexpr int kListed = sizeof(Real) == 8 ? kMostListedRows : 1;
    __shared__ int32_t listed_rows[kListed][kGeneralThreads];
    __shared__ Real listed_weights[kListed][kGeneralThreads];
    int rows = kListed > 1 ? 0 : INT32_MAX;
    if constexpr (kListed > 1) {
      region.y.for_each_tap(bin_row, kIsMax, [&](int32_t row, Real down) {
        if (rows < kListed)
          listed_rows[rows][threadIdx.x] = row, listed_weights[rows][threadIdx.x] = down;
        ++rows;
      });
    }

    Real sums[kGeneralChannels] = {};
    bool has_columns = false;
    region.x.for_each_tap(bin_column, kIsMax, [&](int32_t column, Real across) {
      Real folded[kGeneralChannels] = {};
      bool has_rows = false;
      const auto add_row = [&](int32_t row, Real down) {
        const char* const cell = map(region.image, channel, row, column).address;
        add(folded, has_rows, down,
            [&](int i) { return widen(read<T>(cell + min(i, channels - 1) * map.stride[1])); });
      };
      if (rows > kListed) {
        region.y.for_each_tap(bin_row, kIsMax, add_row);
      } else {
#pragma unroll 2
        for (int i = 0; i < rows; ++i)
          add_row(listed_rows[i][threadIdx.x], listed_weights[i][threadIdx.x]);
      }
      add(sums, has_columns, across, [&](int i) { return folded[i]; });
    });
    for (int i = 0; i < kGeneralChannels; ++i) {
      if (i < channels)
        problem.bins.at<T>(index, channel + i, bin_row, bin_column) = narrow<T>(sums[i]);
    }
  });
}

}  // namespace cull::roi_align
