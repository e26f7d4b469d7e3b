// detect's options, checked alone and in combination.
#pragma once

#include <cullkit/cullkit.h>

#include <algorithm>
#include <span>

namespace cull {

void check_detect_options(const cull_detect_options& options);

// The entries before the first 0.
inline size_t count_given(std::span<const double> values) {
  return std::ranges::find(values, 0) - values.begin();
}

inline bool has_grid(const cull_detect_options& options) {
  return options.decode >= CULL_DECODE_DISTANCES && options.decode <= CULL_DECODE_ANCHORS;
}

inline bool has_finished_rows(const cull_detect_options& options) {
  return options.decode >= CULL_DECODE_ROWS;
}

inline int32_t box_format_of(const cull_detect_options& options) {
  if (!has_finished_rows(options)) return options.box_format;
  return options.decode == CULL_DECODE_ROWS ? CULL_BOX_XYXY : CULL_BOX_CXCYWHR;
}

}  // namespace cull
