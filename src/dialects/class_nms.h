// A checked problem of NMS for each class, as ONNX and TVM pose it.
#pragma once

#include "dialects/dialects.h"

namespace cull::dialects {

struct ClassNms {
  nms::Segments segments;

  // Rows are numbered within a group: an image, or else the whole batch.
  bool by_image = false;
  int64_t rows = 0;  // of a group
  bool pads = true;  // every row is written, and there is room for all
  View selected, selected_scores, counts;

  [[nodiscard]] CULL_HOST_DEVICE int64_t groups() const {
    return by_image ? segments.problem.images : 1;
  }

  [[nodiscard]] CULL_HOST_DEVICE int64_t segments_in_group() const {
    return by_image ? segments.per_image : segments.count();
  }

  // Whether the unused rows of a group are one run of bytes, which are then all -1.
  [[nodiscard]] bool has_dense_rows() const {
    const int64_t bytes = size_of(selected.dtype);
    return selected.stride[2] == bytes && selected.stride[1] == bytes * (by_image ? 2 : 3);
  }

  // For an unused row, the image, label and box are all -1.
  CULL_HOST_DEVICE void write(int64_t group, int64_t row, int64_t image, int64_t label,
                              int64_t box) const {
    if (row >= rows) return;
    int column = 0;
    if (!by_image) selected(group, row, column++).set_integer(image);
    selected(group, row, column).set_integer(label);
    selected(group, row, column + 1).set_integer(box);
    if (!selected_scores) return;
    selected_scores(group, row)
        .set_real(box < 0 ? -1 : segments.problem.scores.real<double>(image, box, label));
  }
};

// The back ends take problems with at least one group.
void run_cpu(const Device& device, const ClassNms& problem);

size_t cuda_workspace_size(const Device& device, const ClassNms& problem);
void run_cuda(const Device& device, const ClassNms& problem, Workspace workspace, void* stream);

}  // namespace cull::dialects
