// The limits of every operator that poses its problem as segments.
#pragma once

#include "api/entry.h"
#include "nms/nms.h"

namespace cull {

inline void check_segment_limits(const Tensor& tensor, int64_t images, int64_t segments_per_image,
                                 int64_t length) {
  if (std::max({images, segments_per_image, length}) > INT32_MAX ||
      images * segments_per_image > INT32_MAX ||
      images * segments_per_image * length > nms::kMaxBoxesInCall) {
    fail(CULL_UNSUPPORTED, tensor.name(), ": expected under 2^31 lists, of under 2^31 candidates, ",
         "and at most 2^34 in all, got shape ", to_string(tensor.shape()));
  }
}

}  // namespace cull
