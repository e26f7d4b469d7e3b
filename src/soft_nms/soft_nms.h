// A checked Soft-NMS problem, the decay that both back ends share, and the back ends.
#pragma once

#include "core/exponential.h"
#include "nms/inputs.h"

namespace cull::soft_nms {

// What keeping one box multiplies another's score by: from 0 to 1, or NaN if it drops the other.
template <boxes::MeasuringRule Rule>
class Decay {
 public:
  using Real = typename Rule::Real;
  using Box = typename Rule::Box;

  Decay(const Rule& rule, double threshold, bool gaussian, double sigma, double drops_from)
      : rule(rule),
        threshold_(static_cast<Real>(threshold)),
        sigma_(static_cast<Real>(sigma)),
        drops_from_(static_cast<Real>(drops_from)),
        gaussian_(gaussian) {}

  [[nodiscard]] CULL_HOST_DEVICE Real weight(const Box& kept, const Box& other) const {
    const Real overlap = rule.overlap(kept, other);
    if (overlap <= threshold_) return 1;  // which spares most pairs the curve
    return gaussian_ ? weight_at<true>(overlap) : weight_at<false>(overlap);
  }

  // Turns many overlaps into their weights, in loops that vectorise.
  [[gnu::always_inline]] void weigh(Real* overlaps, size_t count) const {
    const Decay own = *this;  // which the stores cannot change
    if (gaussian_) {
      for (size_t i = 0; i < count; ++i) overlaps[i] = own.weight_at<true>(overlaps[i]);
    } else {
      for (size_t i = 0; i < count; ++i) overlaps[i] = own.weight_at<false>(overlaps[i]);
    }
  }

  Rule rule;

 private:
  template <bool kGaussian>
  [[nodiscard]] CULL_HOST_DEVICE Real weight_at(Real overlap) const {
    const Real curve = kGaussian ? exponential(-(overlap * overlap) / sigma_) : 1 - overlap;
    return overlap <= threshold_ ? 1 : overlap >= drops_from_ ? NAN : curve;
  }

  Real threshold_, sigma_, drops_from_;
  bool gaussian_;
};

struct Problem {
  nms::Problem boxes;  // with an IoU threshold of 0 if gaussian, and a score threshold of 0 or more
  bool gaussian = false;
  double sigma = 0;
  double drops_from = INFINITY;  // an overlap that ends a box at once
  View out_scores;

  // Calls body(decay, keys).
  template <class Body>
  void with_rule_and_keys(const Body& body) const {
    boxes::with_measuring_rule(boxes.geometry(), boxes.boxes.dtype(), [&](const auto& rule) {
      with_real(boxes.scores.dtype, [&]<class Score>(Score) {
        body(Decay(rule, boxes.options.iou_threshold, gaussian, sigma, drops_from),
             nms::ScoreKeys<Score>(boxes));
      });
    });
  }

  // An unused slot has index -1 and score 0.
  template <class Score>
  CULL_HOST_DEVICE void write(int64_t image, int64_t slot, int32_t index, Score score) const {
    boxes.indices(image, slot).set_index(index);
    if (out_scores) out_scores(image, slot).set_real(score);
  }
};

void run_cpu(const Device& device, const Problem& problem);

size_t cuda_workspace_size(const Device& device, const Problem& problem);
void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream);

}  // namespace cull::soft_nms
