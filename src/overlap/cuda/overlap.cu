// Pairwise overlaps on the GPU. A thread keeps one column's box, and walks down a block's rows.
#include <algorithm>

#include "core/cuda/device.cuh"
#include "overlap/cuda/tuning.cuh"
#include "overlap/overlap.h"

namespace cull::overlap {
namespace {

template <boxes::MeasuringRule Rule>
__global__ void __launch_bounds__(kPatchColumns)
    measure_pairs(const __grid_constant__ Rule rule, const __grid_constant__ Problem pairs,
                  int64_t down, int64_t across) {
  __shared__ typename Rule::Box row_boxes[kPatchRows];
  __shared__ boxes::SearchRect row_rects[kPatchRows];
  for (int64_t patch = blockIdx.x; patch < pairs.images * down * across; patch += gridDim.x) {
    const int64_t image = patch / across / down;
    const int64_t top = patch / across % down * kPatchRows;
    const int64_t column = patch % across * kPatchColumns + threadIdx.x;
    const auto rows = static_cast<int>(lesser<int64_t>(kPatchRows, pairs.rows - top));
    __syncthreads();
    if (threadIdx.x < rows) {
      const auto box = rule.load(pairs.row_boxes, image, top + threadIdx.x);
      row_boxes[threadIdx.x] = box;
      row_rects[threadIdx.x] = rule.search_rect(box);
    }
    __syncthreads();
    if (column >= pairs.columns) continue;
    const auto box = rule.load(pairs.column_boxes, image, column);
    const boxes::SearchRect rect = rule.search_rect(box);
    Element result = pairs.overlaps(image, top, column);
    for (int row = 0; row < rows; ++row, result.address += pairs.overlaps.stride[1]) {
      const bool apart = pairs.skips_apart() && !rect.touches(row_rects[row]);
      result.set_real(apart ? 0 : rule.overlap(row_boxes[row], box));
    }
  }
}

}  // namespace

void run_cuda(const Device& device, const Problem& pairs, Workspace /*workspace*/, void* stream) {
  const DeviceScope scope(device);
  const Tuning& tuning = static_cast<const CudaDevice&>(device).tuning(kTunings);
  const int64_t down = ceil_div(pairs.rows, kPatchRows);
  const int64_t across = ceil_div(pairs.columns, kPatchColumns);
  pairs.with_rule([&]<class Rule>(const Rule& rule) {
    launch(measure_pairs<Rule>, std::min(pairs.images * down * across, tuning.most_blocks),
           kPatchColumns, 0, static_cast<cudaStream_t>(stream), rule, pairs, down, across);
  });
}

}  // namespace cull::overlap
