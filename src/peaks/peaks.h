// A checked search for the peaks of heat maps, and the back ends that make it.
#pragma once

#include "core/device.h"
#include "core/view.h"
#include "core/workspace.h"

namespace cull::peaks {

// For a query, only the sizes and the heat's dtype are set.
struct Problem {
  int32_t images = 0, channels = 0, rows = 0, columns = 0;
  int32_t reach = 0;   // from a window's centre to its edge; at most the longer side
  int32_t most_k = 0;  // at most the cells of an image
  int32_t k = 0;       // at most that, and the slots
  double threshold = 0;
  int64_t slots = 0;
  ViewOf<4> heat;
  View out_scores, indices, counts;

  [[nodiscard]] CULL_HOST_DEVICE int32_t cells() const { return channels * rows * columns; }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real value_at(int64_t image, int32_t index) const {
    const int32_t line = index / columns;
    return heat.real<Real>(image, line / rows, line % rows, index % columns);
  }

  // Whether no cell within that distance of this one is higher, or NaN. read(row, column) gives a
  // cell of its channel.
  template <class Read>
  [[nodiscard]] CULL_HOST_DEVICE bool tops_window(const Read& read, int32_t row, int32_t column,
                                                  int32_t distance) const {
    const auto value = read(row, column);
    const int32_t last_row = row + lesser(distance, rows - 1 - row);
    const int32_t last_column = column + lesser(distance, columns - 1 - column);
    bool tops = true;
    for (int32_t y = greater(row - distance, 0); y <= last_row && tops; ++y) {
      for (int32_t x = greater(column - distance, 0); x <= last_column; ++x) {
        tops &= read(y, x) <= value;
      }
    }
    return tops;
  }

  // The index is -1 for an unused slot.
  template <class Real>
  CULL_HOST_DEVICE void write(int64_t image, int64_t slot, int32_t index) const {
    indices(image, slot).set_integer(index);
    if (out_scores) out_scores(image, slot).set_real(index < 0 ? 0 : value_at<Real>(image, index));
  }
};

// The back ends take problems with at least one image.
void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::peaks
