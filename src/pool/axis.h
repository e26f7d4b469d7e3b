// The windows along one spatial axis. Int is int64_t, or int32_t where every number here fits.
#pragma once

#include <cullkit/cullkit.h>

#include <cstdint>

#include "core/divisor.h"

namespace cull::pool {

template <class Int>
struct Window {
  Int first;    // the first input
  Int taps;     // how many inputs, a dilation apart
  Int counted;  // the axis's factor of an average's divisor
};

template <class Int>
struct Range {
  Int first;
  Int end;
};

template <class Int>
struct Axis {
  DivisorOf<Int> by_input{1}, by_output{1}, by_stride{1}, by_dilation{1};
  Int kernel = 1;  // if adaptive, no window is larger
  Int pad_begin = 0;
  Int pad_end = 0;
  // Set only if the windows are not evenly spaced. The stride is then rounded up.
  bool adaptive = false;
  bool counts_padding = false;

  [[nodiscard]] CULL_HOST_DEVICE Int input() const { return by_input.value(); }
  [[nodiscard]] CULL_HOST_DEVICE Int output() const { return by_output.value(); }
  [[nodiscard]] CULL_HOST_DEVICE Int stride() const { return by_stride.value(); }
  [[nodiscard]] CULL_HOST_DEVICE Int dilation() const { return by_dilation.value(); }
  [[nodiscard]] CULL_HOST_DEVICE Int span() const { return (kernel - 1) * dilation() + 1; }

  [[nodiscard]] CULL_HOST_DEVICE Window<Int> window(Int index) const {
    if (adaptive) {
      const Int first = by_output.divide(index * input());
      const Int end = by_output.divide((index + 1) * input() + output() - 1);
      return {first, end - first, end - first};
    }
    if (dilation() == 1) return undilated_window(index);
    const Int start = index * stride() - pad_begin;
    const Int skipped = taps_within(greater<Int>(-start, 0));
    const Int taps = lesser(kernel, taps_within(input() - start)) - skipped;
    const Int counted =
        counts_padding ? lesser(kernel, taps_within(input() + pad_end - start)) : taps;
    return {start + skipped * dilation(), taps, counted};
  }

  // The axis may be neither adaptive nor dilated.
  [[nodiscard]] CULL_HOST_DEVICE Window<Int> undilated_window(Int index) const {
    const Int start = index * stride() - pad_begin;
    const Int first = greater<Int>(start, 0);
    const Int taps = lesser(start + kernel, input()) - first;
    return {first, taps, counts_padding ? lesser(kernel, input() + pad_end - start) : taps};
  }

  // How many taps a stretch holds, if it starts with one.
  [[nodiscard]] CULL_HOST_DEVICE Int taps_within(Int length) const {
    return by_dilation.divide(length + dilation() - 1);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool holds(const Window<Int>& window, Int place) const {
    const Int offset = place - window.first;
    if (offset < 0) return false;
    const Int tap = by_dilation.divide(offset);
    return tap < window.taps && tap * dilation() == offset;
  }

  // The windows that reach an input from `first` to `last`. A dilated window may step over them.
  [[nodiscard]] CULL_HOST_DEVICE Range<Int> reaching(Int first, Int last) const {
    if (adaptive) {
      return {static_cast<Int>(by_input.divide(first * output())),
              static_cast<Int>(by_input.divide((last + 1) * output() + input() - 1))};
    }
    return reaching_evenly(first, last);
  }

  // The axis may not be adaptive.
  [[nodiscard]] CULL_HOST_DEVICE Range<Int> reaching_evenly(Int first, Int last) const {
    return {
        static_cast<Int>(by_stride.divide(greater<Int>(first + pad_begin - span() + stride(), 0))),
        lesser<Int>(output(), by_stride.divide(last + pad_begin) + 1)};
  }

  // Whether one window covers all of the axis.
  [[nodiscard]] bool is_whole() const {
    return output() == 1 && kernel == input() && pad_begin == 0 && dilation() == 1;
  }

  [[nodiscard]] bool slides(Int size, Int step) const {
    return !adaptive && kernel == size && stride() == step && dilation() == 1;
  }
};

// One window over all of an axis.
Axis<int64_t> whole_axis(int64_t size);

// The windows that checked options give a spatial axis. Fails if there is none, or an empty one.
Axis<int64_t> make_axis(const cull_pool_options& options, int axis, int64_t size);

}  // namespace cull::pool
