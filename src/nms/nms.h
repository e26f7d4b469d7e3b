// A checked NMS problem, and the back ends that solve it.
#pragma once

#include <cullkit/cullkit.h>

#include <cstddef>
#include <cstdint>

#include "boxes/box_rule.h"
#include "core/device.h"
#include "core/view.h"
#include "core/workspace.h"

namespace cull::nms {

// Keeps every launch within a grid's 2^31 - 1 blocks.
inline constexpr int64_t kMaxBoxesInCall = int64_t{1} << 34;

// Axis 0 of every view is the image. For a query, only the sizes and two dtypes are set.
struct Problem {
  cull_nms_options options{};
  int32_t images = 0;
  int32_t boxes_per_image = 0;
  int32_t max_candidates = 0;  // at most boxes_per_image
  int32_t max_kept = 0;        // at most max_candidates and the length of a row of indices
  int64_t slots = 0;           // how far a row of indices is padded
  boxes::BoxTensor boxes;
  View scores, classes, valid_counts, valid_mask;
  View indices, counts;
  View ranks;  // optional int32, like indices: each kept box's place among the candidates
  View suppressors;
  bool wants_suppressors = false;  // known to a query too

  [[nodiscard]] CULL_HOST_DEVICE bool is_fast() const {
    return options.suppression == CULL_SUPPRESSION_FAST;
  }

  [[nodiscard]] CULL_HOST_DEVICE boxes::Geometry geometry() const { return geometry(options); }

  [[nodiscard]] CULL_HOST_DEVICE boxes::Geometry geometry(const cull_nms_options& of_run) const {
    return {of_run.box_format, of_run.metric, of_run.iou_threshold, of_run.iou_inclusive != 0};
  }
};

void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::nms
