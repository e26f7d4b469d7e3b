// A checked problem of pairwise overlaps, and the back ends that solve it.
#pragma once

#include "core/device.h"
#include "core/workspace.h"
#include "nms/shapes/shapes.h"

namespace cull::nms {

// Axis 0 of every view is the image. The back ends take no size of 0.
struct Pairs {
  Geometry geometry;
  int32_t images = 0, rows = 0, columns = 0;
  View row_boxes, column_boxes, overlaps;

  // Only DIoU is other than 0 for boxes apart.
  [[nodiscard]] CULL_SHARED bool skips_apart() const { return geometry.metric != CULL_METRIC_DIOU; }

  template <class Body>
  void with_shape(const Body& body) const {
    const Dtype wider = row_boxes.dtype == Dtype::kFloat64 ? row_boxes.dtype : column_boxes.dtype;
    with_measuring_shape(geometry, wider, body);
  }
};

void run_cpu(const Device& device, const Pairs& pairs);

inline size_t cuda_workspace_size(const Device& /*device*/, const Pairs& /*pairs*/) { return 0; }
void run_cuda(const Device& device, const Pairs& pairs, Workspace workspace, void* stream);

}  // namespace cull::nms
