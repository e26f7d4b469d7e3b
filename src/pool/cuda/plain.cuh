// A thread for each window of a flat plane. The short code starts soonest, and suits windows that
// share few inputs.
#pragma once

#include "pool/cuda/compact.cuh"
#include "pool/cuda/reductions.cuh"

namespace cull::pool {

// A sum has the bits that the kernel for a larger slab would give.
struct TapOrder {
  bool rows_first;           // each row is reduced, and then the rows; otherwise the columns
  bool keeps_negative_zero;  // unless there is padding to add
};

// A tap that changes no result, not even a sum of -0.
template <WindowReduction Reduction>
__device__ __forceinline__ typename Reduction::Taps neutral_tap() {
  using T = typename Reduction::Element;
  return {Reduction::kRepeatable ? lowest<T>() : static_cast<T>(-0.0F)};
}

// A window's taps along one axis, with the step from each to the next.
struct TapWalk {
  int taps, bytes, positions;
};

template <WindowReduction Reduction>
__device__ __forceinline__ typename Reduction::Taps tap_if(bool wanted, const char* address) {
  return wanted ? load_aligned<typename Reduction::Taps>(address) : neutral_tap<Reduction>();
}

template <WindowReduction Reduction>
__device__ __forceinline__ void append_lines(Reduction& reduced, const char* data, int offset,
                                             const TapWalk& outer, const TapWalk& inner) {
#pragma unroll 1
  for (int left = outer.taps; left > 0; --left, offset += outer.bytes) {
    Reduction line = Reduction::of(neutral_tap<Reduction>(), 0);
#pragma unroll 1
    for (int first = 0; first < inner.taps; first += kPlainLoadsInFlight) {
      typename Reduction::Taps taps[kPlainLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kPlainLoadsInFlight; ++i) {
        taps[i] = tap_if<Reduction>(i == 0 || first + i < inner.taps,
                                    data + (offset + (first + i) * inner.bytes));
      }
#pragma unroll
      for (const auto& tap : taps) line.append(Reduction::of(tap, 0));
    }
    reduced.append(line);
  }
}

// The loads in flight run on from one row into the next.
template <WindowReduction Reduction>
__device__ __forceinline__ Reduction reduce_in_row_major_order(const char* data, int offset,
                                                               int position, const TapWalk& down,
                                                               const TapWalk& across) {
  const int bytes_to_next_row = down.bytes - (across.taps - 1) * across.bytes;
  const int positions_to_next_row = down.positions - (across.taps - 1) * across.positions;
  Reduction reduced = Reduction::before(position);
  int left_in_row = across.taps;
#pragma unroll 1
  for (int left = down.taps * across.taps; left > 0; left -= kPlainLoadsInFlight) {
    Reduction taps[kPlainLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kPlainLoadsInFlight; ++i) {
      taps[i] = Reduction::of(tap_if<Reduction>(i == 0 || i < left, data + offset), position);
      const bool ends_row = --left_in_row == 0;
      left_in_row = ends_row ? across.taps : left_in_row;
      offset += ends_row ? bytes_to_next_row : across.bytes;
      position += ends_row ? positions_to_next_row : across.positions;
    }
#pragma unroll
    for (const Reduction& tap : taps) reduced.append(tap);
  }
  return reduced;
}

// `slices` counts the plane and any padding around it.
template <WindowReduction Reduction>
__global__ void __launch_bounds__(kBlockSize)
    pool_plainly(int windows, int slices, TapOrder order, const __grid_constant__ Compact problem) {
  using Real = RealOf<typename Reduction::Element>;
  if (thread_number() >= windows) return;
  const Axis<int>&height = problem.axes[kHeight], &width = problem.axes[kWidth];
  const Spot at = problem.spot<Plane::kPooled, false>(thread_number());
  const Window<int> rows = height.window(at.along[kHeight]);
  const Window<int> columns = width.window(at.along[kWidth]);
  const Steps& bytes = problem.full.bytes;
  const TapWalk down{rows.taps, height.dilation() * bytes.along[kHeight],
                     height.dilation() * width.input()};
  const TapWalk across{columns.taps, width.dilation() * bytes.along[kWidth], width.dilation()};
  const int offset = bytes.to({at.item, at.channel, {0, rows.first, columns.first}});

  Reduction reduced;
  if constexpr (Reduction::kIndexed) {
    reduced = reduce_in_row_major_order<Reduction>(
        problem.full.data, offset, rows.first * width.input() + columns.first, down, across);
  } else {
    const bool is_padded = rows.taps < height.kernel || columns.taps < width.kernel;
    reduced = order.keeps_negative_zero && !is_padded ? Reduction::of(neutral_tap<Reduction>(), 0)
                                                      : Reduction::before(0);
    append_lines(reduced, problem.full.data, offset, order.rows_first ? down : across,
                 order.rows_first ? across : down);
  }

  const Real divisor = problem.divisor != 0
                           ? static_cast<Real>(problem.divisor)
                           : static_cast<Real>(slices) * static_cast<Real>(rows.counted) *
                                 static_cast<Real>(columns.counted);
  store_aligned(problem.pooled.data + problem.pooled.bytes.to(at), reduced.values(divisor));
  if constexpr (Reduction::kIndexed) {
    const int64_t index = problem.first_index_of(at) + reduced.position[0];
    char* const address = problem.indices.data + problem.indices.bytes.to(at);
    problem.int64_indices ? store_aligned(address, index)
                          : store_aligned(address, static_cast<int32_t>(index));
  }
}

// Gives false if the slab, which must be flat, is not compact.
template <WindowReduction Reduction>
bool try_plain(const Slab& slab, TapOrder order, cudaStream_t stream) {
  const std::optional<Compact> problem = compacted(slab);
  if (!problem) return false;
  const auto windows = static_cast<int>(problem->planes * slab.pooled_plane());
  launch(pool_plainly<Reduction>, ceil_div(windows, kBlockSize), kBlockSize, 0, stream, windows,
         slab.axes[kDepth].window(0).counted, order, *problem);
  return true;
}

}  // namespace cull::pool
