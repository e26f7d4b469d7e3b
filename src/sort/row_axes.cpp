#include <algorithm>
#include <cstdlib>
#include <span>

#include "sort/sort.h"

namespace cull::sort {
namespace {

// A block or a loop takes consecutive rows along the first axis, and needs about this many
// elements.
constexpr int64_t kShortestUsefulLine = 512;

bool continues(const RowAxis& inner, const RowAxis& outer) {
  return std::ranges::equal(inner.stride, outer.stride, [&](int64_t step, int64_t next) {
    return step * inner.size.value() == next;
  });
}

}  // namespace

void arrange_row_axes(Problem& problem) {
  if (problem.row_axis_count == 0) problem.row_axes[problem.row_axis_count++] = {Divisor(1), {}};
  std::span axes(problem.row_axes, problem.row_axis_count);
  std::ranges::sort(axes, {}, [](const RowAxis& axis) { return std::abs(axis.stride[kInput]); });

  size_t last = 0;
  for (const RowAxis& axis : axes.subspan(1)) {
    if (continues(axes[last], axis)) {
      axes[last].size = Divisor(axes[last].size.value() * axis.size.value());
    } else {
      axes[++last] = axis;
    }
  }
  axes = axes.first(last + 1);
  problem.row_axis_count = static_cast<int>(axes.size());

  if (int64_t{axes[0].size.value()} * problem.length < kShortestUsefulLine) {
    const auto longest =
        std::ranges::max_element(axes, {}, [](const RowAxis& axis) { return axis.size.value(); });
    std::rotate(axes.begin(), longest, longest + 1);
  }
}

}  // namespace cull::sort
