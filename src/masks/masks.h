// A checked call for instance masks, from prototypes or pasted, and the arithmetic that decides a
// pixel on both devices. Cells are what is resampled: a mix of prototypes, or a bordered small
// mask.
#pragma once

#include <cullkit/cullkit.h>

#include "core/device.h"
#include "core/view.h"
#include "core/workspace.h"

namespace cull::masks {

inline constexpr int64_t kMostChannels = 4096;

// The two cells that a pixel lies between, and the weight of the higher.
struct Between {
  int32_t low, high;
  float share;
};

CULL_HOST_DEVICE float blend(float low, float high, float share) {
  return (1 - share) * low + share * high;
}

// One axis of one mask.
struct Axis {
  int32_t first, end;  // the pixels that may be set
  int32_t cells;
  float shift, scale, offset, ratio;

  // It never falls as the pixel rises, or for a negative scale never rises.
  [[nodiscard]] CULL_HOST_DEVICE Between locate(int32_t pixel) const {
    const float exact = ((static_cast<float>(pixel) + shift) * scale + offset) * ratio - 0.5F;
    const float place = lesser(greater(exact, 0.F), static_cast<float>(cells - 1));
    const auto low = static_cast<int32_t>(place);
    const float share = place - static_cast<float>(low);
    return {low, low + static_cast<int32_t>(share > 0), share};
  }
};

struct Placement {
  Axis x, y;
};

// The numbers that place a mask. All but the last are pairs of x and y.
enum Number : uint8_t {
  kNearCorner = 0,
  kFarCorner = 2,
  kScale = 4,
  kOffset = 6,
  kClip = 8,
  kIsCounted = 10,
  kNumbers
};

// For a query, only the sizes are set.
struct Problem {
  int32_t images = 0, masks = 0, rows = 0, columns = 0;
  int32_t channels = 0, source_rows = 0, source_columns = 0;
  int32_t format = CULL_MASKS_DENSE;
  bool pasted = false;
  float threshold = 0;
  float ratios[2] = {};  // cells to a pixel of the network, along x and y
  float growth = 1;      // of a pasted mask's box
  ViewOf<4> source;      // [B, E, h, w] prototypes, or [B, M, h, w] small masks
  View coefficients, boxes, counts, scale, offset, clip;
  ViewOf<4> out;  // for labels, the masks' axis has no stride

  [[nodiscard]] CULL_HOST_DEVICE int32_t out_columns() const {
    return format == CULL_MASKS_BITS ? (columns + 7) / 8 : columns;
  }

  // Each number is read apart, so that a warp can read them all at once.
  [[nodiscard]] CULL_HOST_DEVICE float number(int32_t image, int32_t mask, int which) const {
    const View& tensor = which < kScale       ? boxes
                         : which < kOffset    ? scale
                         : which < kClip      ? offset
                         : which < kIsCounted ? clip
                                              : counts;
    if (!tensor) return which >= kClip ? INFINITY : (which < kOffset ? 1 : 0);
    const bool is_corner = which < kScale;
    const auto value = tensor.real<double>(image, is_corner ? mask : which % 2, which % 4);
    if (which == kIsCounted) return mask < value ? 1 : 0;
    // A bound is rounded up before it is narrowed, which could carry it across a pixel.
    const bool is_bound = which >= kClip || (is_corner && !pasted);
    return static_cast<float>(is_bound ? ::ceil(value) : value);
  }

  [[nodiscard]] CULL_HOST_DEVICE Placement place(const float* numbers) const {
    return {axis(numbers, 0), axis(numbers, 1)};
  }

  // `along` is 0 for x and 1 for y.
  [[nodiscard]] CULL_HOST_DEVICE Axis axis(const float* numbers, int along) const {
    const auto pixels = static_cast<float>(along == 0 ? columns : rows);
    Axis made{.first = 0,
              .end = 0,
              .cells = along == 0 ? source_columns : source_rows,
              .shift = 0.5F,
              .scale = numbers[kScale + along],
              .offset = numbers[kOffset + along],
              .ratio = ratios[along]};
    float first = numbers[kNearCorner + along];
    float end = numbers[kFarCorner + along];
    bool exists = numbers[kIsCounted] != 0;
    if (pasted) {
      const float centre = (end + first) * 0.5F;
      const float half = (end - first) * 0.5F * growth;
      first = ::truncf(centre - half);
      end = ::truncf(centre + half) + 1;
      made.cells += 2;
      made.shift -= first;
      made.ratio = static_cast<float>(made.cells) / (end - first);
      exists = exists && made.ratio > 0 && first < end;
      // The zeros around the box pass too, and are sampled from the border.
      if (threshold < 0) first = 0, end = pixels;
    }
    const float bound = numbers[kClip + along];
    exists = exists && magnitude(made.scale) < INFINITY && magnitude(made.offset) < INFINITY;
    if (exists && first < end && first < bound && first < pixels) {
      made.first = static_cast<int32_t>(greater(first, 0.F));
      made.end = static_cast<int32_t>(greater(lesser(lesser(end, bound), pixels), 0.F));
    }
    return made;
  }

  [[nodiscard]] CULL_HOST_DEVICE float bordered_cell(int32_t image, int32_t mask, int32_t row,
                                                     int32_t column) const {
    const bool is_inside = row > 0 && row <= source_rows && column > 0 && column <= source_columns;
    return is_inside ? source.real<float>(image, mask, row - 1, column - 1) : 0;
  }
};

// The back ends take problems with at least one element of output.
void run_cpu(const Device& device, const Problem& problem);

inline size_t cuda_workspace_size(const Device& /*device*/, const Problem& /*problem*/) {
  return 0;
}
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::masks
