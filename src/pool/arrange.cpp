// Rewrites a problem into an equal one with fewer axes.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "pool/pool.h"

namespace cull::pool {
namespace {

std::array<Operand*, 3> operands_of(Problem& problem) {
  return {&problem.full, &problem.pooled, &problem.indices};
}

// Moves the axes outside `axis` one place inwards.
void remove_axis(Problem& problem, int axis) {
  const auto remove = [axis](auto& entries, const auto& filler) {
    std::shift_right(entries, entries + axis + 1, 1);
    entries[0] = filler;
  };
  remove(problem.axes, whole_axis(1));
  remove(problem.numbering.step, 0);
  for (Operand* operand : operands_of(problem)) remove(operand->stride, 0);
}

void number_positions(Problem& problem) {
  int64_t step = 1;
  for (int i = 0; i < kSpatialAxes; ++i) {
    const int axis = problem.numbering.column_major ? i : kWidth - i;
    problem.numbering.step[axis] = step;
    step *= problem.axes[axis].input();
  }
}

// Only the windows at the ends of an axis can be cut short.
double common_divisor(const Problem& problem) {
  double divisor = 1;
  for (const Axis<int64_t>& axis : problem.axes) {
    if (axis.adaptive || axis.window(0).counted < axis.kernel ||
        axis.window(axis.output() - 1).counted < axis.kernel) {
      return 0;
    }
    divisor *= static_cast<double>(axis.kernel);
  }
  return divisor;
}

void join_batch_and_channels(Problem& problem) {
  for (Operand* operand : operands_of(problem)) {
    if (problem.channels == 1) operand->channel_stride = operand->batch_stride;
    if (problem.batch > 1 && operand->batch_stride != operand->channel_stride * problem.channels) {
      return;
    }
  }
  problem.channels *= problem.batch;
  problem.batch = 1;
}

}  // namespace

void arrange(Problem& problem) {
  number_positions(problem);
  if (problem.average && problem.divisor == 0) problem.divisor = common_divisor(problem);
  for (int axis = 0; axis < kSpatialAxes; ++axis) {
    if (problem.axes[axis].input() == 1 && problem.axes[axis].is_whole()) {
      remove_axis(problem, axis);
    }
  }
  const Operand& full = problem.full;
  problem.channels_last =
      problem.channels > 1 && std::abs(full.channel_stride) < std::abs(full.stride[kWidth]);
  if (!problem.channels_last) join_batch_and_channels(problem);
}

Problem with_whole_axes_joined(Problem problem) {
  const Axis<int64_t>& outer = problem.axes[kHeight];
  Axis<int64_t>& inner = problem.axes[kWidth];
  while (!problem.numbering.column_major && outer.is_whole() && inner.is_whole() &&
         problem.full.stride[kHeight] == problem.full.stride[kWidth] * inner.input() &&
         outer.input() > 1) {
    inner = whole_axis(outer.input() * inner.input());
    remove_axis(problem, kHeight);
  }
  return problem;
}

}  // namespace cull::pool
