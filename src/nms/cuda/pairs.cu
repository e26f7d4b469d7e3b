// Pairwise overlaps on the GPU. A thread keeps one column's box, and walks down a block's rows.
#include <algorithm>

#include "core/cuda/device.cuh"
#include "nms/pairs.h"

namespace cull::nms {
namespace {

constexpr int kRows = 32;
constexpr int kColumns = 128;
constexpr int64_t kMostBlocks = 1 << 20;

template <class Shape>
__global__ void __launch_bounds__(kColumns)
    measure_pairs(const __grid_constant__ Shape shape, const __grid_constant__ Pairs pairs,
                  int64_t down, int64_t across) {
  __shared__ typename Shape::Box row_boxes[kRows];
  __shared__ Core row_cores[kRows];
  for (int64_t patch = blockIdx.x; patch < pairs.images * down * across; patch += gridDim.x) {
    const int64_t image = patch / across / down;
    const int64_t top = patch / across % down * kRows;
    const int64_t column = patch % across * kColumns + threadIdx.x;
    const auto rows = static_cast<int>(lesser<int64_t>(kRows, pairs.rows - top));
    __syncthreads();
    if (threadIdx.x < rows) {
      const auto box = shape.load(pairs.row_boxes, image, top + threadIdx.x);
      row_boxes[threadIdx.x] = box;
      row_cores[threadIdx.x] = shape.core(box);
    }
    __syncthreads();
    if (column >= pairs.columns) continue;
    const auto box = shape.load(pairs.column_boxes, image, column);
    const Core core = shape.core(box);
    for (int row = 0; row < rows; ++row) {
      const bool apart = pairs.skips_apart() && !core.touches(row_cores[row]);
      pairs.overlaps.set_real(image, top + row, column,
                              apart ? 0 : shape.overlap(row_boxes[row], box));
    }
  }
}

}  // namespace

void run_cuda(const Device& device, const Pairs& pairs, Workspace /*workspace*/, void* stream) {
  const DeviceScope scope(device);
  const int64_t down = ceil_div(pairs.rows, kRows);
  const int64_t across = ceil_div(pairs.columns, kColumns);
  pairs.with_shape([&]<class Shape>(const Shape& shape) {
    launch(measure_pairs<Shape>, std::min(pairs.images * down * across, kMostBlocks), kColumns, 0,
           static_cast<cudaStream_t>(stream), shape, pairs, down, across);
  });
}

}  // namespace cull::nms
