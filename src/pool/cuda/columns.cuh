// The ways in which the separable kernel reduces one input column, within one slice, for each of
// kRows windows above one another.
#pragma once

#include "pool/cuda/grid.cuh"
#include "pool/cuda/reductions.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

template <WindowReduction Reduction, class Group>
struct InputColumn {
  const Slab& slab;
  const Group& channel_group;
  char* top;
  int top_position;

  [[nodiscard]] __device__ __forceinline__ int position(int row) const {
    return top_position + row * slab.axes[kWidth].input();
  }

  [[nodiscard]] __device__ __forceinline__ Reduction tap(int row) const {
    char* const address = advance(top, row, slab.full.stride[kHeight]);
    return Reduction::of(
        channel_group.template load<typename Reduction::Element>(slab.full, address),
        position(row));
  }
};

// Takes any one window, or several that are not dilated. A row is read once for all its windows.
template <int kWindows, int kLoadsInFlight>
struct AnyRows {
  static constexpr int kRows = kWindows;

  template <WindowReduction Reduction, class Group>
  static __device__ __forceinline__ void reduce(const InputColumn<Reduction, Group>& column,
                                                int first_window, Reduction (&reduced)[kRows]) {
    const Axis<int>& height = column.slab.axes[kHeight];
    Window<int> windows[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      windows[i] = height.window(lesser(first_window + i, height.output() - 1));
      reduced[i] = Reduction::before(column.position(windows[i].first));
    }
    const int top = windows[0].first;
    const int count = windows[kRows - 1].first + windows[kRows - 1].taps - top;
#pragma unroll 1
    for (int first = 0; first < count; first += kLoadsInFlight) {
      Reduction taps[kLoadsInFlight];
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
        taps[j] = column.tap(top + lesser(first + j, count - 1) * height.dilation());
      }
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const Reduction extended = joined(reduced[i], taps[j]);
          const bool counts = (kRows == 1 && Reduction::kRepeatable) ||
                              is_below(top + first + j - windows[i].first, windows[i].taps);
          reduced[i] = counts ? extended : reduced[i];
        }
      }
    }
  }
};

// Windows with a stride of 1 and at least kWindows rows. The rows that all the windows share are
// reduced once, and each window adds its few rows above and below.
template <int kWindows, int kLoadsInFlight>
struct SlidingRows {
  static constexpr int kRows = kWindows;

  static bool suits(const Axis<int>& height) {
    return height.kernel >= kRows && height.slides(height.kernel, 1);
  }

  template <WindowReduction Reduction, class Group>
  static __device__ __forceinline__ void reduce(const InputColumn<Reduction, Group>& column,
                                                int first_window, Reduction (&reduced)[kRows]) {
    const Axis<int>& height = column.slab.axes[kHeight];
    const auto tap = [&](int row, int nearest) {
      return unless_padding(row == nearest, column.tap(nearest));
    };
    const auto padded_tap = [&](int row) { return tap(row, clamp_to_axis(row, height.input())); };
    const int top = first_window - height.pad_begin;
    const int end = top + height.kernel;  // of the shared rows
    const int last = lesser(end, height.input()) - 1;
    const auto shared_tap = [&](int row) { return tap(row, lesser(greater(row, 0), last)); };
    Reduction above[kRows], below[kRows - 1];
#pragma unroll
    for (int i = 0; i < kRows; ++i) above[i] = padded_tap(top + i);
#pragma unroll
    for (int i = 0; i < kRows - 1; ++i) below[i] = padded_tap(end + i);

    // Sizes are mostly odd, so one more shared row is read with the edge rows.
    Reduction& shared = above[kRows - 1];
    shared.append(shared_tap(top + kRows));
#pragma unroll 1
    for (int first = greater(top + kRows + 1, 0); first <= last; first += kLoadsInFlight) {
      Reduction taps[kLoadsInFlight];
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) taps[j] = shared_tap(first + j);
#pragma unroll
      for (const Reduction& next : taps) shared.append(next);
    }
#pragma unroll
    for (int i = kRows - 2; i >= 0; --i) above[i].append(above[i + 1]);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      reduced[i] = above[i];
      if (i > 1) below[i - 1] = joined(below[i - 2], below[i - 1]);
      if (i > 0) reduced[i].append(below[i - 1]);
    }
  }
};

}  // namespace cull::pool
