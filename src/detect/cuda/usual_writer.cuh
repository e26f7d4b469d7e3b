// For the usual detector, the kernels of NMS also write the outputs (see nms::SegmentJob). As in
// usual.cuh, they have no code for any other.
#pragma once

#include "detect/cuda/writer.cuh"
#include "nms/cuda/on_chip_types.cuh"

namespace cull::detect {

struct UsualWriter : Writer {
  static constexpr bool kWrites = true;

  static bool serves(const Problem& problem) {
    const nms::Segments& segments = problem.suppressing;
    const nms::Problem& engine = segments.problem;
    const Writing& writing = problem.writing;
    const Dtype numbers = engine.boxes.numbers.dtype;
    return boxes::is_upright_iou(engine.geometry()) && !engine.is_fast() &&
           nms::on_chip_score_dtype(engine) == Dtype::kFloat32 && engine.scores.holds<float>() &&
           (numbers == Dtype::kFloat32 || numbers == Dtype::kFloat16 ||
            numbers == Dtype::kBfloat16) &&
           segments.label_stride == 0 && problem.extras.wanted() == 0 &&
           writing.out_boxes.holds<float>() && writing.out_scores.holds<float>();
  }

  [[nodiscard]] __device__ __forceinline__ UsualWriter known() const {
    UsualWriter own = *this;
    nms::Problem& engine = own.segments.problem;
    engine.options.suppression = CULL_SUPPRESSION_GREEDY;
    engine.scores.dtype = Dtype::kFloat32;
    engine.scores.stride[1] = sizeof(float);
    engine.classes.dtype = engine.valid_counts.dtype = Dtype::kInt32;
    own.segments.per_image = 1;
    own.segments.label_stride = 0;
    own.segments.live.any = own.writing.rotated = false;
    own.writing.out_boxes.dtype = own.writing.out_scores.dtype = Dtype::kFloat32;
    return own;
  }

  __device__ __forceinline__ void keep(int64_t image, int32_t slot, nms::Candidate found,
                                       uint32_t key, const boxes::Upright<float>::Box& box) const {
    float score = sort::of_descending_key<float>(key);
    if (score == 0) score = scores.of<float>(image, found);  // a key has lost its sign
    Row<float> row{{box.x1, box.y1, box.x2, box.y2}};
    if (!writing.clip_first) row = writing.frame.to_image(image, false, row);
    writing.store(image, slot, found, score, row);
  }

  __device__ __forceinline__ void keep(int64_t image, int32_t slot, int32_t index) const {
    write<float, float>(image, slot, index);
  }

  __device__ __forceinline__ void finish(int64_t image, int32_t count, int thread,
                                         int threads) const {
    if (thread == 0) writing.counts.at<int32_t>(image) = count;
    CULL_NO_UNROLL
    for (int64_t slot = count + thread; slot < writing.slots; slot += threads) {
      writing.store(image, slot, no_candidate(), 0.0F, Row<float>{});
    }
  }
};

}  // namespace cull::detect
