// A checked problem of NMS for each class, as ONNX and TVM pose it.
#pragma once

#include "nms/lists.h"

namespace cull::front {

struct ClassNms {
  nms::Lists lists;

  // Rows are numbered within a group: an image, or else the whole batch.
  bool by_image = false;
  int64_t rows = 0;  // of a group
  View selected, selected_scores, counts;

  [[nodiscard]] CULL_SHARED int64_t groups() const { return by_image ? lists.problem.images : 1; }

  [[nodiscard]] CULL_SHARED int64_t lists_in_group() const {
    return by_image ? lists.per_image : lists.count();
  }

  // For an unused row, all three are -1.
  CULL_SHARED void write(int64_t group, int64_t row, int64_t image, int64_t label,
                         int64_t box) const {
    int column = 0;
    if (!by_image) selected.set_integer(group, row, column++, image);
    selected.set_integer(group, row, column, label);
    selected.set_integer(group, row, column + 1, box);
    if (!selected_scores) return;
    selected_scores.set_real(group, row, 0,
                             box < 0 ? -1 : lists.problem.scores.real<double>(image, box, label));
  }
};

// The back ends take problems with at least one group.
void run_cpu(const Device& device, const ClassNms& problem);

size_t cuda_workspace_size(const Device& device, const ClassNms& problem);
void run_cuda(const Device& device, const ClassNms& problem, Workspace workspace, void* stream);

}  // namespace cull::front
