// A problem in the fewest numbers, for kernels whose threads do so little that finding their place
// would be most of it. Its tensors are each under 2 GB.
#pragma once

#include <optional>

#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

struct Spot {
  int item, channel, along[kSpatialAxes];
};

struct Steps {
  int item, channel, along[kSpatialAxes];

  [[nodiscard]] __device__ __forceinline__ int to(const Spot& at) const {
    return at.item * item + at.channel * channel + at.along[kDepth] * along[kDepth] +
           at.along[kHeight] * along[kHeight] + at.along[kWidth] * along[kWidth];
  }
};

struct CompactOperand {
  char* data;
  Steps bytes;
};

struct Compact {
  CompactOperand full, pooled;
  int planes;
  Divisor inner_channels, outer_channels;  // one of them is 1
  double divisor;
  Axis<int> axes[kSpatialAxes];
  CompactOperand indices;
  int64_t first_index, item_index_step, channel_index_step;
  bool int64_indices;

  template <Plane kPlane, bool kDeep>
  [[nodiscard]] __device__ __forceinline__ Spot spot(int number) const {
    Spot at{};
    at.channel = take_digit(number, inner_channels);
#pragma unroll
    for (int i = kWidth; i >= (kDeep ? kDepth : kHeight); --i) {
      at.along[i] =
          take_digit(number, kPlane == Plane::kFull ? axes[i].by_input : axes[i].by_output);
    }
    at.channel += take_digit(number, outer_channels);
    at.item = number;
    return at;
  }

  [[nodiscard]] __device__ __forceinline__ int64_t first_index_of(const Spot& at) const {
    return first_index + at.item * item_index_step + at.channel * channel_index_step;
  }
};

inline std::optional<Compact> compacted(const Slab& slab) {
  const bool last = slab.channels_last;
  bool fits = !slab.indices || has_row_major_indices(slab);
  const auto compact = [&](const Operand& operand, Plane plane) {
    int64_t reach = 0;
    const auto step = [&](int size, int64_t stride) {
      reach += (size - 1) * std::min<int64_t>(std::abs(stride), INT32_MAX);
      return static_cast<int>(stride);
    };
    CompactOperand made{operand.data,
                        {.item = step(slab.batch, operand.batch_stride),
                         .channel = step(slab.channels, operand.channel_stride)}};
    for (int i = 0; i < kSpatialAxes; ++i) {
      const Axis<int>& axis = slab.axes[i];
      made.bytes.along[i] =
          step(plane == Plane::kFull ? axis.input() : axis.output(), operand.stride[i]);
    }
    fits &= reach < INT32_MAX;
    return made;
  };
  const Numbering& numbering = slab.numbering;
  const Compact made{.full = compact(slab.full, Plane::kFull),
                     .pooled = compact(slab.pooled, Plane::kPooled),
                     .planes = slab.batch * slab.channels,
                     .inner_channels = Divisor(last ? slab.channels : 1),
                     .outer_channels = Divisor(last ? 1 : slab.channels),
                     .divisor = slab.divisor,
                     .axes = {slab.axes[kDepth], slab.axes[kHeight], slab.axes[kWidth]},
                     .indices = compact(slab.indices, Plane::kPooled),
                     .first_index = numbering.origin,
                     .item_index_step = numbering.batch_step,
                     .channel_index_step = numbering.channel_step,
                     .int64_indices = slab.int64_indices};
  return fits ? std::optional(made) : std::nullopt;
}

}  // namespace cull::pool
