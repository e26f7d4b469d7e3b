#include "dialects/class_nms.h"

#include <cstring>
#include <span>

#include "nms/cpu/segments.h"

namespace cull::dialects {
namespace {

// Writes a segment's boxes from `row` on.
void write(const ClassNms& problem, int64_t group, int64_t row, int64_t segment,
           std::span<const int32_t> boxes) {
  const int64_t image = segment / problem.segments.per_image,
                label = segment % problem.segments.per_image;
  const View rows = problem.selected;  // a copy, which the stores cannot alias
  if (rows.dtype != Dtype::kInt64 || problem.by_image || problem.selected_scores ||
      row + std::ssize(boxes) > problem.rows) {
    for (const int32_t box : boxes) problem.write(group, row++, image, label, box);
    return;
  }
  for (const int32_t box : boxes) {
    rows.at<int64_t>(group, row, 0) = image;
    rows.at<int64_t>(group, row, 1) = label;
    rows.at<int64_t>(group, row++, 2) = box;
  }
}

// Most rows are usually unused.
void pad(const ClassNms& problem, int64_t group, int64_t row) {
  const View& rows = problem.selected;
  if (problem.has_dense_rows() && !problem.selected_scores && row < problem.rows) {
    std::memset(&rows.at<char>(group, row), -1, (problem.rows - row) * rows.stride[1]);
    return;
  }
  for (; row < problem.rows; ++row) problem.write(group, row, -1, -1, -1);
}

}  // namespace

void run_cpu(const Device& device, const ClassNms& problem) {
  const nms::SegmentedNms found(device, problem.segments);
  const nms::Kept& kept = found.kept;
  for (int64_t group = 0, segment = 0; group < problem.groups(); ++group) {
    int64_t row = 0;
    for (; segment < (group + 1) * problem.segments_in_group(); ++segment) {
      const std::span<const int32_t> boxes(kept.indices + segment * kept.pitch,
                                           kept.counts[segment]);
      write(problem, group, row, segment, boxes);
      row += std::ssize(boxes);
    }
    problem.counts(group).set_integer(row);
    if (problem.pads) pad(problem, group, row);
  }
}

}  // namespace cull::dialects
