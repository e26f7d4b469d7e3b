// Stage 2 for a plain head. Boxes that NMS can read where they lie cost nothing here. Otherwise the
// candidates' are copied into rows in the workspace.
#pragma once

#include "core/cuda/items.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/detect.h"
#include "nms/cuda/segments.cuh"

namespace cull::detect {

// What decoding leaves in the workspace.
struct Decoded {
  float* rows = nullptr;  // by image and box; null if the head is read where it lies

  // The pipeline takes one box for each index, so it needs the best class's picked out. Rows of
  // float64 would pass the workspace's bound, and such heads stay in rounds.
  Decoded(Carver& carver, const Problem& problem, const nms::SegmentedNms& nms) {
    const Decoding& decoding = problem.decoding;
    if (decoding.box_for_each_class && nms.wants_pipeline() && decoding.dtype == Dtype::kFloat32) {
      rows = carver.take<float>(int64_t{problem.scoring.images} * problem.scoring.boxes *
                                decoding.columns());
    }
  }
};

static __global__ void __launch_bounds__(kThreads)
    copy_best_boxes(const __grid_constant__ nms::Segments segments, int columns, float* rows) {
  const nms::Problem& scored = segments.problem;
  for_each_item<kThreads>(int64_t{scored.images} * scored.boxes_per_image, [&](int64_t item) {
    const int64_t image = item / scored.boxes_per_image;
    const auto box = static_cast<int32_t>(item % scored.boxes_per_image);
    if (isnan(scored.scores.real<double>(image, box))) return;
    const View own = segments.boxes_of({box, scored.classes.at<int32_t>(image, box)}).numbers;
    for (int i = 0; i < columns; ++i) rows[item * columns + i] = own.real<float>(image, box, i);
  });
}

// Takes segments that have been scored.
inline void decode(const Decoded& decoded, nms::Segments& segments, cudaStream_t stream) {
  if (decoded.rows == nullptr) return;
  nms::Problem& problem = segments.problem;
  const int64_t count = problem.boxes_per_image;
  const int columns = boxes::columns_of(problem.options.box_format);
  launch(copy_best_boxes, blocks_for(problem.images * count, kThreads), kThreads, 0, stream,
         segments, columns, decoded.rows);
  problem.boxes = boxes::BoxTensor::of_rows(view_of(decoded.rows, count * columns, columns, 1),
                                            problem.options.box_format);
  segments.label_stride = 0;
}

}  // namespace cull::detect
