// The backward pass of max pooling into channels-first planes of some dozens or hundreds across.
// A warp holds a band of rows in shared memory, and adds each window's gradient at its index: one
// read of a window, however large. Windows that overlap take turns, so the order is fixed.
#pragma once

#include <optional>

#include "core/cuda/warp.cuh"
#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

inline constexpr int kBandsInBlock = kBlockSize / kWarpSize;

struct Bands {
  int count;
  Divisor in_plane, channels;
  int rows;
  int windows_in_step;  // one a lane, in row-major order
  int turns;            // lanes this far apart have windows that do not meet
};

template <class T>
__global__ void __launch_bounds__(kBlockSize)
    scatter_in_bands(const __grid_constant__ Slab slab, const __grid_constant__ Bands bands) {
  constexpr int kStepsInFlight = 4;
  extern __shared__ uint4 band_storage[];
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  const int lane = threadIdx.x % kWarpSize;
  const int warp = threadIdx.x / kWarpSize;
  int item = blockIdx.x * kBandsInBlock + warp;
  if (item >= bands.count) return;
  const int top = take_digit(item, bands.in_plane) * bands.rows;
  const int channel = take_digit(item, bands.channels);
  const int rows = lesser(bands.rows, height.input() - top);
  const int size = rows * width.input();
  auto* const sums = reinterpret_cast<RealOf<T>*>(band_storage) + warp * bands.rows * width.input();
  for (int i = lane; i < size; i += kWarpSize) sums[i] = 0;
  __syncwarp();

  const Range<int> reaching = height.reaching_evenly(top, top + rows - 1);
  const int end = reaching.end * width.output();
  const auto first_index =
      static_cast<uint32_t>(slab.first_index(item, channel) + top * width.input());
  char* const gradient_plane = slab.pooled.at(item, channel);
  char* const index_plane = slab.indices.at(item, channel);
  const int own_turn = lane < bands.windows_in_step ? lane % bands.turns : -1;
  for (int first = reaching.first * width.output(); first < end;
       first += kStepsInFlight * bands.windows_in_step) {
    T gradients[kStepsInFlight];
    uint32_t indices[kStepsInFlight];
#pragma unroll
    for (int i = 0; i < kStepsInFlight; ++i) {
      const int window = lesser(first + i * bands.windows_in_step + lane, end - 1);
      gradients[i] = load_aligned<T>(advance(gradient_plane, window, slab.pooled.stride[kWidth]));
      indices[i] =
          load_aligned<uint32_t>(advance(index_plane, window, slab.indices.stride[kWidth]));
    }
#pragma unroll
    for (int i = 0; i < kStepsInFlight; ++i) {
      const int place = static_cast<int>(indices[i] - first_index);
      const bool counts = first + i * bands.windows_in_step + lane < end && is_below(place, size);
      const int wanted_turn = counts ? own_turn : -1;
#pragma unroll 1
      for (int turn = 0; turn < bands.turns; ++turn) {
        if (turn == wanted_turn) sums[place] += static_cast<RealOf<T>>(gradients[i]);
        __syncwarp();
      }
    }
  }

  char* const target = slab.full.at(item, channel, 0, top);
#pragma unroll 4
  for (int i = lane; i < size; i += kWarpSize) {
    store_aligned(advance(target, i, slab.full.stride[kWidth]), static_cast<T>(sums[i]));
  }
}

// Whether each tensor, and the indices' numbering, steps through a flat plane by one stride.
inline bool has_flat_linear_planes(const Slab& slab) {
  const Axis<int>& depth = slab.axes[kDepth];
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  const auto is_linear = [](const int64_t (&steps)[kSpatialAxes], int rows, int columns) {
    return rows == 1 || steps[kHeight] == columns * steps[kWidth];
  };
  return depth.input() == 1 && depth.output() == 1 && slab.numbering.step[kWidth] == 1 &&
         is_linear(slab.numbering.step, height.input(), width.input()) &&
         is_linear(slab.full.stride, height.input(), width.input()) &&
         is_linear(slab.pooled.stride, height.output(), width.output()) &&
         is_linear(slab.indices.stride, height.output(), width.output());
}

// None if most lanes would idle, or most windows would be read for several bands.
template <class T>
std::optional<Bands> bands_of(const Slab& slab) {
  constexpr int kMostInBand = (48 << 10) / kBandsInBlock / sizeof(RealOf<T>);
  constexpr int kFewestInStep = 8;
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  if (slab.channels_last || height.adaptive || width.adaptive || !has_flat_linear_planes(slab)) {
    return {};
  }
  const auto turns = static_cast<int>(ceil_div(width.span(), width.stride()));
  // A step is a whole row of windows, or too short to come back under its own start.
  const int step = width.output() <= kWarpSize ? width.output()
                                               : std::min(kWarpSize, width.output() - turns + 1);
  const int most_rows = kMostInBand / width.input();
  if (step < kFewestInStep || most_rows < std::min(height.span(), height.input())) return {};
  const auto in_plane = static_cast<int>(ceil_div(height.input(), most_rows));
  return Bands{.count = slab.batch * slab.channels * in_plane,
               .in_plane = Divisor(in_plane),
               .channels = Divisor(slab.channels),
               .rows = static_cast<int>(ceil_div(height.input(), in_plane)),
               .windows_in_step = step,
               .turns = std::min(turns, step)};
}

template <class T>
void launch_scatter(const Slab& slab, const Bands& bands, cudaStream_t stream) {
  const size_t band_bytes = sizeof(RealOf<T>) * bands.rows * slab.axes[kWidth].input();
  launch(scatter_in_bands<T>, ceil_div(bands.count, kBandsInBlock), kBlockSize,
         kBandsInBlock * band_bytes, stream, slab, bands);
}

}  // namespace cull::pool
