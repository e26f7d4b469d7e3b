// A checked problem of pairwise overlaps, and the back ends that solve it.
#pragma once

#include "boxes/rules.h"
#include "core/device.h"
#include "core/workspace.h"

namespace cull::overlap {

// Axis 0 of every view is the image. The back ends take no size of 0.
struct Problem {
  boxes::Geometry geometry;
  int32_t images = 0, rows = 0, columns = 0;
  boxes::BoxTensor row_boxes, column_boxes;
  View overlaps;

  // Only DIoU is other than 0 for boxes apart.
  [[nodiscard]] CULL_HOST_DEVICE bool skips_apart() const {
    return geometry.metric != CULL_METRIC_DIOU;
  }

  template <class Body>
  void with_rule(const Body& body) const {
    const bool rows_are_wide = real_dtype(row_boxes.dtype()) == Dtype::kFloat64;
    boxes::with_measuring_rule(geometry, (rows_are_wide ? row_boxes : column_boxes).dtype(), body);
  }
};

void run_cpu(const Device& device, const Problem& pairs);

inline size_t cuda_workspace_size(const Device& /*device*/, const Problem& /*pairs*/) { return 0; }
void run_cuda(const Device& device, const Problem& pairs, Workspace workspace, void* stream);

}  // namespace cull::overlap
