#include "dialects/class_nms.h"

#include <cstring>

#include "nms/cpu/segments.h"

namespace cull::dialects {
namespace {

// Most rows are usually unused.
void pad(const ClassNms& problem, int64_t group, int64_t row) {
  const View& rows = problem.selected;
  const int64_t bytes = size_of(rows.dtype);
  const bool dense =
      rows.stride[2] == bytes && rows.stride[1] == bytes * (problem.by_image ? 2 : 3);
  if (dense && !problem.selected_scores && row < problem.rows) {
    std::memset(&rows.at<char>(group, row), -1, (problem.rows - row) * rows.stride[1]);
    return;
  }
  for (; row < problem.rows; ++row) problem.write(group, row, -1, -1, -1);
}

}  // namespace

void run_cpu(const Device& device, const ClassNms& problem) {
  const nms::SegmentedNms found(device, problem.segments);
  const nms::Kept& kept = found.kept;
  const int32_t labels = problem.segments.per_image;
  for (int64_t group = 0, segment = 0; group < problem.groups(); ++group) {
    int64_t row = 0;
    for (; segment < (group + 1) * problem.segments_in_group(); ++segment) {
      for (int32_t i = 0; i < kept.counts[segment]; ++i) {
        problem.write(group, row++, segment / labels, segment % labels,
                      kept.indices[segment * kept.pitch + i]);
      }
    }
    problem.counts(group).set_integer(row);
    if (problem.pads) pad(problem, group, row);
  }
}

}  // namespace cull::dialects
