// The tensors that greedy NMS and Soft-NMS share, checked in the order that the queries and the run
// need them.
#pragma once

#include "api/boxes.h"
#include "api/entry.h"

namespace cull {

template <class Tensors>
class ScoredBoxes {
 public:
  [[nodiscard]] std::vector<int64_t> output_shape() const {
    return boxes_.batch_and({greedy.max_kept});
  }

 protected:
  ScoredBoxes(const cull_nms_options& options, const Tensors* tensors)
      : given(entry::read_tensors(tensors)),
        boxes_("boxes", given.boxes, options.box_format),
        scores_("scores", given.scores, kReals),
        classes_("classes", given.classes, kNumbers),
        valid_counts_("valid_counts", given.valid_counts, kIntegers),
        valid_mask_("valid_mask", given.valid_mask, kMasks) {
    scores_.expect_present();
    if (!starts_with_batch(scores_, boxes_.images())) scores_.expect_shape(per_box());
    for (Tensor* tensor : {&scores_, &classes_, &valid_mask_}) tensor->conform(per_box());
    valid_counts_.conform(boxes_.batch());

    greedy.options = options;
    greedy.images = boxes_.images();
    greedy.boxes_per_image = boxes_.per_image();
    greedy.max_candidates = capped(greedy.boxes_per_image, options.max_candidates);
    greedy.max_kept = capped(greedy.max_candidates, options.max_output);
    greedy.boxes.numbers.dtype = boxes_.dtype();
    greedy.scores.dtype = scores_.dtype();
  }

  [[nodiscard]] Shape per_box() const { return boxes_.shape().first(boxes_.shape().size() - 1); }

  [[nodiscard]] Tensor checked_indices() const {
    const Tensor indices("indices", given.indices, kIndices);
    indices.expect_present();
    const Shape shape = indices.shape();
    if (shape.empty() || !std::ranges::equal(shape.first(shape.size() - 1), boxes_.batch())) {
      fail(CULL_INVALID_ARGUMENT, "indices: expected shape [",
           boxes_.batch().empty() ? "" : std::to_string(greedy.images) + ", ", "M], got ",
           to_string(shape));
    }
    return indices;
  }

  // Checks the shared outputs and the operator's own one, and gives the view of `own_output`.
  View bind_with(const Tensor& own_output, const Device& device, Workspace workspace) {
    const Tensor indices = checked_indices();
    Tensor counts("counts", given.counts, kCounts);
    counts.expect_present();
    counts.conform(boxes_.batch());
    check_memory(device.id(), {&boxes_, &scores_, &classes_, &valid_counts_, &valid_mask_},
                 {&indices, &counts, &own_output}, workspace);

    const int first_axis = boxes_.first_axis();
    greedy.boxes = boxes_.rows();
    greedy.scores = scores_.view(first_axis);
    greedy.classes = classes_.view(first_axis);
    greedy.valid_counts = valid_counts_.view(0);
    greedy.valid_mask = valid_mask_.view(first_axis);
    greedy.indices = indices.view(first_axis);
    greedy.counts = counts.view(0);
    greedy.slots = indices.shape().back();
    greedy.max_kept = capped(greedy.max_kept, greedy.slots);
    return own_output.view(first_axis);
  }

  Tensors given;
  nms::Problem greedy;

 private:
  Boxes boxes_;
  Tensor scores_, classes_, valid_counts_, valid_mask_;
};

}  // namespace cull
