#include "front/class_nms.h"

#include "front/cpu/lists.h"

namespace cull::front {

void run_cpu(const Device& device, const ClassNms& problem) {
  const KeptLists found(device, problem.lists);
  const nms::Kept& kept = found.kept;
  const int32_t labels = problem.lists.per_image;
  for (int64_t group = 0, list = 0; group < problem.groups(); ++group) {
    int64_t row = 0;
    for (; list < (group + 1) * problem.lists_in_group(); ++list) {
      for (int32_t i = 0; i < kept.counts[list]; ++i) {
        problem.write(group, row++, list / labels, list % labels,
                      kept.indices[list * kept.pitch + i]);
      }
    }
    problem.counts.set_integer(group, 0, 0, row);
    for (; row < problem.rows; ++row) problem.write(group, row, -1, -1, -1);
  }
}

}  // namespace cull::front
