// A checked pass of RoIAlign, how it reads a region, and the back ends that run it.
#pragma once

#include <cullkit/cullkit.h>

#include "core/device.h"
#include "core/view.h"
#include "core/workspace.h"
#include "roi_align/axis.h"

namespace cull::roi_align {

struct Level {
  ViewOf<4> map;  // [B, C, H, W]: the input, or its gradient
  int32_t rows = 0, columns = 0;
  double scale = 0;
  double least_root = 0;  // of the area of a region that takes this level
};

template <class Real>
struct Region {
  int32_t image, level;  // both 0 for a region that gives zeros
  Axis<Real> y, x;
};

// For a query, only the sizes, the options and the dtypes are set.
struct Problem {
  int32_t images = 0, channels = 0, regions = 0;
  int32_t bin_rows = 0, bin_columns = 0;
  int32_t samples = 0;  // of a bin on each axis, or 0 to adapt
  int32_t level_count = 0;
  int32_t per_image = 0;  // M for rois of [B, M, 4], and otherwise 0
  bool aligned = false, is_max = false;
  View rois;        // [K, 4] or [B, M, 4], with no stride in the first axis for the former
  View image_ids;   // [K], of any real type
  View image_ends;  // [B]
  View counts;      // [B]
  ViewOf<4> bins;   // [K, C, bin_rows, bin_columns]: the output, or its gradient
  Level levels[CULL_MAX_LEVELS];

  // Of one channel, in all images and levels.
  [[nodiscard]] int64_t cells() const {
    int64_t count = 0;
    for (const Level& level : levels) count += int64_t{images} * level.rows * level.columns;
    return count;
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Region<Real> region(int32_t index) const {
    const int32_t batch = per_image > 0 ? index / per_image : 0;
    const int32_t row = index - batch * per_image;
    Real corners[4] = {};
    read_corners(batch, row, corners);
    const int32_t image = per_image > 0 ? counted(batch, row) : image_of(index);
    const Real area = (corners[2] - corners[0]) * (corners[3] - corners[1]);
    int32_t level = 0;
    if (level_count > 1) {
      if (area < 0) return {};
      const Real root = square_root(area);
      CULL_NO_UNROLL
      while (level + 1 < level_count && root >= levels[level + 1].least_root) ++level;
    }
    const Level& chosen = levels[level];
    bool exists = image >= 0 && image < images && chosen.rows > 0 && chosen.columns > 0;
    for (Real& corner : corners) {
      corner = corner * static_cast<Real>(chosen.scale) - (aligned ? Real{0.5} : 0);
      exists = exists && magnitude(corner) <= kFarthestCorner;
    }
    if (!exists) return {};
    return {image, level, axis(corners[1], corners[3], bin_rows, chosen.rows),
            axis(corners[0], corners[2], bin_columns, chosen.columns)};
  }

 private:
  // Farther out, float32 cannot tell one sample from the next.
  static constexpr float kFarthestCorner = 0x1p22F;

  template <class Real>
  CULL_HOST_DEVICE void read_corners(int32_t batch, int32_t row, Real (&corners)[4]) const {
    if (rois.dtype == Dtype::kFloat32) {
      for (int i = 0; i < 4; ++i) corners[i] = rois.at<float>(batch, row, i);
      return;
    }
    CULL_NO_UNROLL
    for (int i = 0; i < 4; ++i) {
      corners[0] = corners[1], corners[1] = corners[2], corners[2] = corners[3];
      corners[3] = static_cast<Real>(rois.real<double>(batch, row, i));
    }
  }

  [[nodiscard]] CULL_HOST_DEVICE int32_t counted(int32_t image, int32_t row) const {
    return !counts || row < counts(image).count(per_image) ? image : -1;
  }

  [[nodiscard]] CULL_HOST_DEVICE int32_t image_of(int32_t index) const {
    if (image_ids) {
      const auto id = image_ids.real<double>(index);
      return id >= 0 && id < images ? static_cast<int32_t>(id) : -1;
    }
    int32_t low = 0;
    int32_t high = image_ends ? images : 0;
    CULL_NO_UNROLL
    while (low < high) {
      const int32_t middle = low + (high - low) / 2;
      if (image_ends(middle).count(regions) <= index) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Axis<Real> axis(Real start, Real end, int32_t count,
                                                 int32_t cells) const {
    const Real size = aligned ? end - start : greater(end - start, Real{1});
    const Real bin_size = size / static_cast<Real>(count);
    const auto adapted = static_cast<int32_t>(::ceil(greater(bin_size, Real{0})));
    return {start, bin_size, samples > 0 ? samples : adapted, cells};
  }
};

// The back ends take passes with at least one element of output.
struct Forward : Problem {};
struct Backward : Problem {};

void run_cpu(const Device& device, const Forward& problem);
void run_cpu(const Device& device, const Backward& problem);

size_t cuda_workspace_size(const Device& device, const Forward& problem);
size_t cuda_workspace_size(const Device& device, const Backward& problem);
void run_cuda(const Device& device, const Forward& problem, Workspace workspace, void* stream);
void run_cuda(const Device& device, const Backward& problem, Workspace workspace, void* stream);

}  // namespace cull::roi_align
