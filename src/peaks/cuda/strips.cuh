// A strip is a few cells in line, which one thread tests. Neighbouring strips are close in memory.
#pragma once

#include <cstdlib>

#include "core/divisor.h"
#include "peaks/cuda/tuning.cuh"
#include "peaks/peaks.h"

namespace cull::peaks {

struct Strip {
  int32_t channel, across, along;  // of its first cell
};

class Strips {
 public:
  // One of a map's two axes.
  struct Axis {
    int32_t size;
    int32_t index_step;
    int64_t step;  // in bytes
  };

  // Takes a map that has cells.
  explicit Strips(const Problem& problem) : channel_cells_(problem.rows * problem.columns) {
    const Axis rows{problem.rows, problem.columns, problem.heat.stride[2]};
    const Axis columns{problem.columns, 1, problem.heat.stride[3]};
    // Only the sizes choose, since they fix the workspace.
    runs_down = in_plane(rows, columns) <= 2 * in_plane(columns, rows);
    along = runs_down ? rows : columns;
    across = runs_down ? columns : rows;
    channels_faster_ =
        problem.channels > 1 && std::abs(problem.heat.stride[1]) < std::abs(across.step);
    count = static_cast<int32_t>(problem.channels * in_plane(along, across));
    channels_ = Divisor(problem.channels);
    rows_ = Divisor(problem.rows);
    columns_ = Divisor(problem.columns);
    lines_ = Divisor(across.size);
    bands_ = Divisor(ceil_div(along.size, kStripCells));
  }

  // At least any image's count of groups that is no larger on any axis.
  static int64_t most_groups(const Problem& problem) {
    const Axis rows{problem.rows};
    const Axis columns{problem.columns};
    return ceil_div(problem.channels * lesser(in_plane(rows, columns), 2 * in_plane(columns, rows)),
                    kStripsInGroup);
  }

  [[nodiscard]] CULL_HOST_DEVICE uint32_t groups() const { return ceil_div(count, kStripsInGroup); }

  [[nodiscard]] __device__ Strip operator[](int32_t number) const {
    const int32_t fastest = channels_faster_ ? take_digit(number, channels_) : 0;
    const int32_t line = take_digit(number, lines_);
    const int32_t band = take_digit(number, bands_);
    return {number + fastest, line, band * kStripCells};
  }

  // The group that holds the cell of this index.
  [[nodiscard]] __device__ uint32_t group_of(int32_t index) const {
    const int32_t column = take_digit(index, columns_);
    const int32_t row = take_digit(index, rows_);
    const uint32_t band = (runs_down ? row : column) / kStripCells;
    const uint32_t in_plane = band * lines_.value() + (runs_down ? column : row);
    return (channels_faster_ ? in_plane * channels_.value() + index
                             : index * bands_.value() * lines_.value() + in_plane) /
           kStripsInGroup;
  }

  [[nodiscard]] __device__ const char* address(const Problem& problem, int64_t image,
                                               Strip strip) const {
    return problem.heat(image, strip.channel).address + strip.across * across.step +
           strip.along * along.step;
  }

  [[nodiscard]] __device__ int32_t index(Strip strip) const {
    return strip.channel * channel_cells_ + strip.across * across.index_step +
           strip.along * along.index_step;
  }

  Axis along, across;
  bool runs_down;
  int32_t count;  // in an image

 private:
  static int64_t in_plane(Axis along, Axis across) {
    return ceil_div(along.size, kStripCells) * across.size;
  }

  int32_t channel_cells_;
  bool channels_faster_;
  Divisor channels_, lines_, bands_, rows_, columns_;
};

}  // namespace cull::peaks
