// A checked sort or top-k problem, and the back ends that solve it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/device.h"
#include "core/divisor.h"
#include "core/view.h"
#include "core/workspace.h"

namespace cull::sort {

// Keeps every launch within a grid's 2^31 - 1 blocks.
inline constexpr int64_t kMaxElements = int64_t{1} << 34;

// The tensors of a problem.
enum Operand { kInput, kValidCounts, kValues, kIndices, kOperands };

// A row is the elements along the sorted axis. Rows are numbered by the other axes.
struct RowAxis {
  Divisor size;
  int64_t stride[kOperands];  // in bytes
};

struct Problem {
  // Axes of size 1 are left out, so more than this would make 2^31 rows or more.
  static constexpr int kMaxRowAxes = 31;

  int32_t rows = 0;
  int32_t length = 0;
  int32_t k = 0;  // how many of each row are written
  bool descending = false;
  View operands[kOperands];  // axis 0 is the sorted one; for a query, only the input's dtype is set
  int row_axis_count = 0;
  RowAxis row_axes[kMaxRowAxes];  // the fastest first; a lone row has one of size 1

  [[nodiscard]] bool empty() const { return rows == 0 || k == 0; }

  // One tensor's part of a row.
  [[nodiscard]] CULL_HOST_DEVICE View row_of(Operand operand, uint32_t row) const {
    View view = operands[operand];
    int axis = 0;
    CULL_NO_UNROLL
    for (; axis < row_axis_count - 1; ++axis) {
      const uint32_t rest = row_axes[axis].size.divide(row);
      view.data += (row - rest * row_axes[axis].size.value()) * row_axes[axis].stride[operand];
      row = rest;
    }
    view.data += row * row_axes[axis].stride[operand];
    return view;
  }

  // How many leading elements of a row are sorted, given its part of kValidCounts.
  [[nodiscard]] CULL_HOST_DEVICE int32_t valid_length(const View& row) const {
    return operands[kValidCounts] ? row(0).count(length) : length;
  }
};

// The rising order of rows that lie one after another, as rows of k indices.
inline Problem of_plain_rows(const View& keys, int32_t rows, int32_t length, int32_t k,
                             int32_t* indices) {
  Problem made;
  made.rows = rows, made.length = length, made.k = k;
  made.operands[kInput] = keys;
  made.operands[kIndices] = view_of(indices, 1);
  RowAxis& axis = made.row_axes[made.row_axis_count++];
  axis = {Divisor(greater(rows, 1)), {}};
  axis.stride[kInput] = length * keys.stride[0];
  axis.stride[kIndices] = k * int64_t{sizeof *indices};
  return made;
}

// Takes row axes in any order. Joins the axes that are one run of memory, and puts first the one
// that a block or a loop should walk along.
void arrange_row_axes(Problem& problem);

// The runs take problems that are not empty.
void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::sort
