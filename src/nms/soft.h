// A checked Soft-NMS problem, the decay that both back ends share, and the back ends.
#pragma once

#include "core/exponential.h"
#include "nms/inputs.h"

namespace cull::nms {

// What keeping one box multiplies another's score by: from 0 to 1.
template <class Shape>
class Decay {
 public:
  using Real = typename Shape::Real;
  using Box = typename Shape::Box;

  Decay(const Shape& shape, double threshold, bool gaussian, double sigma)
      : shape(shape),
        threshold_(static_cast<Real>(threshold)),
        sigma_(static_cast<Real>(sigma)),
        gaussian_(gaussian) {}

  [[nodiscard]] CULL_SHARED Real weight(const Box& kept, const Box& other) const {
    const Real overlap = shape.overlap(kept, other);
    if (overlap <= threshold_) return 1;
    return gaussian_ ? exponential(-(overlap * overlap) / sigma_) : 1 - overlap;
  }

  Shape shape;

 private:
  Real threshold_, sigma_;
  bool gaussian_;
};

struct SoftProblem {
  Problem boxes;  // whose IoU threshold is 0 if gaussian, and whose score threshold is 0 or more
  bool gaussian = false;
  double sigma = 0;
  View out_scores;

  // Calls body(decay, keys).
  template <class Body>
  void with_rules(const Body& body) const {
    with_measuring_shape(boxes.geometry(), boxes.boxes.dtype, [&](const auto& shape) {
      with_real(boxes.scores.dtype, [&]<class Score>(Score) {
        body(Decay(shape, boxes.options.iou_threshold, gaussian, sigma), ScoreKeys<Score>(boxes));
      });
    });
  }

  // An unused slot has index -1 and score 0.
  template <class Score>
  CULL_SHARED void write(int64_t image, int64_t slot, int32_t index, Score score) const {
    boxes.indices.set_index(image, slot, index);
    if (out_scores) out_scores.set_real(image, slot, 0, score);
  }
};

void run_cpu(const Device& device, const SoftProblem& problem);

size_t cuda_workspace_size(const Device& device, const SoftProblem& problem);
void run_cuda(const Device& device, const SoftProblem& problem, Workspace workspace, void* stream);

}  // namespace cull::nms
