// Stage 2 on the GPU. Boxes that NMS can read where they lie cost nothing here. Others are decoded
// into plain rows in the workspace, for the boxes that are candidates.
#pragma once

#include "core/cuda/items.cuh"
#include "detect/cuda/score.cuh"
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
    if (decoding.box_for_each_class && nms.wants_pipeline() &&
        real_dtype(decoding.boxes.dtype()) == Dtype::kFloat32) {
      rows = carver.take<float>(int64_t{problem.scoring.images} * problem.scoring.boxes *
                                decoding.columns());
    }
  }
};

static __global__ void __launch_bounds__(kThreads)
    decode_candidates(const __grid_constant__ Decoding decoding,
                      const __grid_constant__ nms::Problem scored, float* rows) {
  for_each_item<kThreads>(int64_t{scored.images} * scored.boxes_per_image, [&](int64_t item) {
    const int64_t image = item / scored.boxes_per_image;
    const auto box = static_cast<int32_t>(item % scored.boxes_per_image);
    if (isnan(scored.scores.real<double>(image, box))) return;
    decoding.decode(image, {box, scored.classes.at<int32_t>(image, box)},
                    rows + item * decoding.columns());
  });
}

// Gives `segments`, which have been scored, their boxes.
inline void decode(const Decoding& decoding, const Decoded& decoded, nms::Segments& segments,
                   cudaStream_t stream) {
  nms::Problem& problem = segments.problem;
  if (decoded.rows == nullptr) {
    problem.boxes = decoding.boxes;
    segments.label_stride = decoding.class_stride;
    return;
  }
  const int64_t count = problem.boxes_per_image;
  launch(decode_candidates, blocks_for(problem.images * count, kThreads), kThreads, 0, stream,
         decoding, problem, decoded.rows);
  problem.boxes = boxes::BoxTensor::of_rows(
      view_of(decoded.rows, count * decoding.columns(), decoding.columns(), 1), decoding.format);
}

}  // namespace cull::detect
