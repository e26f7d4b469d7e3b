#include "pool/axis.h"

#include <algorithm>

#include "core/error.h"

namespace cull::pool {
namespace {

template <class... Parts>
[[noreturn]] void refuse(cull_status status, int axis, int64_t size, const Parts&... parts) {
  fail(status, "spatial axis ", axis, ", of size ", size, ": expected ", parts...);
}

Axis<int64_t> adaptive_axis(int axis, int64_t size, int64_t output) {
  if (size > INT64_MAX / 2 / output) {
    refuse(CULL_UNSUPPORTED, axis, size, "size * output_size under 2^62, got an output_size of ",
           output);
  }
  const int64_t stride = ceil_div(size, output);
  const bool uneven = size % output != 0;
  return {.by_input = WideDivisor(size),
          .by_output = WideDivisor(output),
          .by_stride = WideDivisor(stride),
          .kernel = std::min(size, stride + (uneven ? 1 : 0)),
          .adaptive = uneven};
}

// Sets the padding and the number of windows, which may come out as 0 or less.
int64_t pad_and_count(const cull_pool_options& options, int axis, Axis<int64_t>& made) {
  const int64_t size = made.input();
  const int64_t stride = made.stride();
  if (options.auto_pad == CULL_PAD_SAME_UPPER || options.auto_pad == CULL_PAD_SAME_LOWER) {
    const int64_t windows = ceil_div(size, stride);
    const int64_t total = std::max<int64_t>((windows - 1) * stride + made.span() - size, 0);
    made.pad_begin = (options.auto_pad == CULL_PAD_SAME_UPPER ? total : total + 1) / 2;
    made.pad_end = total - made.pad_begin;
    return windows;
  }
  made.pad_begin = options.pad_begin[axis];
  made.pad_end = options.pad_end[axis];
  const bool overhang = options.ceil_mode != 0 && options.auto_pad == CULL_PAD_EXPLICIT;
  const int64_t room =
      size + made.pad_begin + made.pad_end - made.span() + (overhang ? stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / stride;
  return overhang && last * stride >= size + made.pad_begin ? last : last + 1;
}

// A window without input, or -1.
int64_t find_empty_window(const Axis<int64_t>& axis) {
  const int64_t last = axis.output() - 1;
  if (last * axis.stride() - axis.pad_begin >= axis.input()) return last;
  // Only a dilation longer than the axis can step over every input. Which input a window then meets
  // repeats within as many windows as there are inputs.
  const int64_t suspects = axis.dilation() > axis.input() ? std::min(axis.input(), last) : 0;
  for (int64_t index = 0; index <= suspects; ++index) {
    if (axis.window(index).taps <= 0) return index;
  }
  return -1;
}

}  // namespace

Axis<int64_t> whole_axis(int64_t size) {
  return {.by_input = WideDivisor(size), .by_stride = WideDivisor(size), .kernel = size};
}

Axis<int64_t> make_axis(const cull_pool_options& options, int axis, int64_t size) {
  if (size == 0) refuse(CULL_INVALID_ARGUMENT, axis, size, "at least one element to pool");
  if (options.adaptive != 0) return adaptive_axis(axis, size, options.output_size[axis]);

  const int64_t kernel = options.kernel[axis];
  Axis<int64_t> made{
      .by_input = WideDivisor(size),
      .by_stride = WideDivisor(options.stride[axis] == 0 ? kernel : options.stride[axis]),
      .by_dilation = WideDivisor(kernel == 1 ? 1 : options.dilation[axis]),
      .kernel = kernel,
      .counts_padding = options.count_include_pad != 0};
  const int64_t windows = pad_and_count(options, axis, made);
  if (windows <= 0) {
    refuse(CULL_INVALID_ARGUMENT, axis, size, "room for a window that spans ", made.span(),
           ", got ", size + made.pad_begin + made.pad_end, " with the padding");
  }
  made.by_output = WideDivisor(windows);
  if (const int64_t empty = find_empty_window(made); empty >= 0) {
    refuse(CULL_INVALID_ARGUMENT, axis, size, "input in every window, got only padding in window ",
           empty);
  }
  return made;
}

}  // namespace cull::pool
