// Most kernels count in 32 bits, and so take a huge tensor a slab of planes at a time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "pool/pool.h"

namespace cull::pool {

using Slab = ProblemOf<int32_t>;

// Leaves room for the threads and taps that overhang an end.
inline constexpr int64_t kMaxSlab = INT32_MAX - (1 << 16);

// The most threads that any kernel has for a plane. The result is kMaxSlab + 1 if that is more, or
// if an axis's own arithmetic would overflow.
inline int64_t plane_extent(const Problem& problem) {
  int64_t extent = 1;
  for (const Axis<int64_t>& axis : problem.axes) {
    const int64_t reach =
        axis.input() + axis.pad_begin + axis.pad_end + axis.stride() + axis.dilation();
    if (reach > kMaxSlab || axis.span() > kMaxSlab - reach) return kMaxSlab + 1;
    if (axis.adaptive && (axis.input() + 1) * (axis.output() + 1) > kMaxSlab) return kMaxSlab + 1;
    extent *= std::max(axis.input() + std::min<int64_t>(axis.pad_begin, 2), axis.output());
    if (extent > kMaxSlab) return kMaxSlab + 1;
  }
  return extent;
}

inline bool has_narrow(const Problem& problem, int64_t (*stride_of)(const Operand&)) {
  return std::ranges::all_of(
      std::array{&problem.full, &problem.pooled, &problem.indices},
      [&](const Operand* operand) { return std::abs(stride_of(*operand)) <= INT32_MAX; });
}

// In a slab, the strides of channels, rows and columns fit an int too.
inline bool fits_slabs(const Problem& problem) {
  return plane_extent(problem) <= kMaxSlab &&
         has_narrow(problem, [](const Operand& operand) { return operand.stride[kHeight]; }) &&
         has_narrow(problem, [](const Operand& operand) { return operand.stride[kWidth]; });
}

inline Axis<int32_t> narrowed(const Axis<int64_t>& axis) {
  return {.by_input = Divisor(axis.input()),
          .by_output = Divisor(axis.output()),
          .by_stride = Divisor(axis.stride()),
          .by_dilation = Divisor(axis.dilation()),
          .kernel = static_cast<int32_t>(axis.kernel),
          .pad_begin = static_cast<int32_t>(axis.pad_begin),
          .pad_end = static_cast<int32_t>(axis.pad_end),
          .adaptive = axis.adaptive,
          .counts_padding = axis.counts_padding};
}

inline bool has_lone_axis(const Slab& slab) {
  return slab.axes[kHeight].input() == 1 && slab.axes[kHeight].is_whole();
}

// Threads take several rows but one column, so a lone axis may do better as the height.
inline Slab with_lone_axis_upright(Slab slab) {
  if (!has_lone_axis(slab)) return slab;
  const auto turn = [](auto& per_axis) { std::swap(per_axis[kHeight], per_axis[kWidth]); };
  turn(slab.axes);
  turn(slab.numbering.step);
  for (Operand* operand : {&slab.full, &slab.pooled, &slab.indices}) turn(operand->stride);
  return slab;
}

inline bool is_flat(const Slab& slab) {
  return slab.axes[kDepth].input() == 1 && slab.axes[kDepth].output() == 1;
}

inline bool has_row_major_indices(const Slab& slab) {
  return slab.is_linear(slab.numbering.step, 1, Plane::kFull);
}

// The most windows that reach that many neighbouring inputs.
inline int windows_reaching(const Axis<int>& axis, int64_t inputs) {
  const int64_t most = axis.adaptive ? ceil_div(inputs * axis.output(), axis.input()) + 1
                                     : (inputs + axis.span() - 2) / axis.stride() + 1;
  return static_cast<int>(std::min<int64_t>(most, axis.output()));
}

// The most windows that reach one input.
inline int64_t windows_at_input(const Slab& slab) {
  int64_t windows = 1;
  for (const Axis<int>& axis : slab.axes) windows *= windows_reaching(axis, 1);
  return windows;
}

inline int64_t bytes_of_full(const Slab& slab) {
  return slab.full_plane() * slab.batch * slab.channels * size_of(slab.dtype);
}

// Whether `full`, whose elements never overlap, leaves no gaps from its first element on.
inline bool has_no_gaps(const Slab& slab) {
  const auto reach = [](int64_t size, int64_t stride) {
    return (size - 1) * std::max<int64_t>(stride, 0);
  };
  int64_t end = size_of(slab.dtype) + reach(slab.batch, slab.full.batch_stride) +
                reach(slab.channels, slab.full.channel_stride);
  bool rises = (slab.batch == 1 || slab.full.batch_stride > 0) &&
               (slab.channels == 1 || slab.full.channel_stride > 0);
  for (int i = 0; i < kSpatialAxes; ++i) {
    end += reach(slab.axes[i].input(), slab.full.stride[i]);
    rises &= slab.axes[i].input() == 1 || slab.full.stride[i] > 0;
  }
  return rises && end == bytes_of_full(slab);
}

inline bool can_gather_plainly(const Slab& slab) {
  return (!slab.average || slab.divisor != 0) &&
         std::ranges::all_of(slab.axes, [](const Axis<int>& axis) {
           return !axis.adaptive && axis.dilation() == 1;
         });
}

// The problem must pass fits_slabs.
template <class Body>
void for_each_slab(const Problem& problem, const Body& body) {
  const bool together =
      has_narrow(problem, [](const Operand& operand) { return operand.channel_stride; });
  const int64_t planes = together ? kMaxSlab / plane_extent(problem) : 1;
  const int64_t items = std::max<int64_t>(planes / problem.channels, 1);
  const int64_t channels = planes >= problem.channels ? planes : std::bit_floor<uint64_t>(planes);
  for (int64_t item = 0; item < problem.batch; item += items) {
    for (int64_t channel = 0; channel < problem.channels; channel += channels) {
      const auto shifted = [&](Operand operand) {
        if (operand) operand.data = operand.at(item, channel);
        return operand;
      };
      Slab slab{.full = shifted(problem.full),
                .pooled = shifted(problem.pooled),
                .indices = shifted(problem.indices),
                .batch = static_cast<int32_t>(std::min(items, problem.batch - item)),
                .channels = static_cast<int32_t>(std::min(channels, problem.channels - channel)),
                .numbering = problem.numbering,
                .divisor = problem.divisor,
                .dtype = problem.dtype,
                .average = problem.average,
                .int64_indices = problem.int64_indices,
                .channels_last = problem.channels_last};
      slab.numbering.origin = problem.first_index(item, channel);
      std::ranges::transform(problem.axes, slab.axes, narrowed);
      body(slab);
    }
  }
}

}  // namespace cull::pool
