// Checks of the kinds of option that several operators have.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "boxes/geometry.h"
#include "core/error.h"

namespace cull {

inline void check_cap(int64_t cap, const char* name) {
  if (cap < 0 && cap != CULL_NO_LIMIT) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected 0 or more, or CULL_NO_LIMIT, got ", cap);
  }
}

inline void check_not_negative(int64_t value, const char* name) {
  if (value < 0) fail(CULL_INVALID_ARGUMENT, name, ": expected 0 or more, got ", value);
}

// Of an image or a map that is resampled: float32 then holds each pixel's centre.
inline constexpr int64_t kLongestSide = 1 << 20;

// Below `least` is a mistake, and above `most` is past a limit.
inline void check_range(int64_t value, int64_t least, int64_t most, const char* name) {
  if (value >= least && value <= most) return;
  fail(value < least ? CULL_INVALID_ARGUMENT : CULL_UNSUPPORTED, name, ": expected ", least, " to ",
       most, ", got ", value);
}

inline void check_choice(int64_t value, int64_t last, const char* name, const char* expected) {
  if (value < 0 || value > last) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected ", expected, ", got ", value);
  }
}

inline void check_flag(int64_t value, const char* name) { check_choice(value, 1, name, "0 or 1"); }

inline void check_spatial_axes(int32_t count) {
  if (count < 1 || count > 3) {
    fail(CULL_INVALID_ARGUMENT, "spatial_axes: expected 1, 2 or 3, got ", count);
  }
}

// One entry of an option that has one for each spatial axis.
inline void check_axis_option(const int64_t* values, size_t axis, const char* name, int64_t least) {
  if (values[axis] >= least && values[axis] <= INT32_MAX) return;
  fail(values[axis] < least ? CULL_INVALID_ARGUMENT : CULL_UNSUPPORTED, name, ": expected ", least,
       " to 2^31 - 1 on spatial axis ", axis, ", got ", values[axis]);
}

inline void check_number(double value, const char* name) {
  if (std::isnan(value)) fail(CULL_INVALID_ARGUMENT, name, ": expected a number, got NaN");
}

inline void check_iou_threshold(double value) {
  if (std::isnan(value) || value < 0 || value > 1) {
    fail(CULL_INVALID_ARGUMENT, "iou_threshold: expected a number in [0, 1], got ", value);
  }
}

inline void check_sigma(double value, const char* name) {
  if (std::isnan(value) || value < 1e-30 || value > 1e30) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected a number from 1e-30 to 1e30, got ", value);
  }
}

// Decay would raise a negative score.
inline void check_score_floor(double value) {
  if (std::isnan(value) || value < 0) {
    fail(CULL_INVALID_ARGUMENT, "score_threshold: expected 0 or more, got ", value);
  }
}

inline void check_geometry(int32_t format, int32_t metric) {
  check_choice(format, CULL_BOX_LIDAR, "box_format", "a CULL_BOX_ constant");
  check_choice(metric, CULL_METRIC_PROBIOU, "metric", "a CULL_METRIC_ constant");
  if (metric == CULL_METRIC_DIOU && boxes::is_rotated(format)) {
    fail(CULL_UNSUPPORTED, "metric: expected IoU or IoS for rotated boxes, got DIoU");
  }
  if (metric == CULL_METRIC_PROBIOU && !boxes::is_rotated(format)) {
    fail(CULL_INVALID_ARGUMENT, "metric: expected a rotated box_format for ProbIoU, got upright");
  }
}

inline int32_t capped(int32_t count, int64_t cap) {
  return cap == CULL_NO_LIMIT ? count : static_cast<int32_t>(std::min<int64_t>(count, cap));
}

}  // namespace cull
