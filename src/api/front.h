// The limits that the front ends of NMS share.
#pragma once

#include "api/entry.h"
#include "nms/nms.h"

namespace cull::front {

inline void check_list_limits(const Tensor& tensor, int64_t images, int64_t lists_per_image,
                              int64_t length) {
  if (std::max({images, lists_per_image, length}) > INT32_MAX ||
      images * lists_per_image > INT32_MAX ||
      images * lists_per_image * length > nms::kMaxBoxesInCall) {
    fail(CULL_UNSUPPORTED, tensor.name(), ": expected under 2^31 lists, of under 2^31 candidates, ",
         "and at most 2^34 in all, got shape ", to_string(tensor.shape()));
  }
}

}  // namespace cull::front
