// Which boxes are candidates, in what order and of which class, for both back ends.
#pragma once

#include <cmath>

#include "nms/nms.h"
#include "nms/shapes/shapes.h"
#include "sort/key.h"

namespace cull::nms {

// NaN if none passes.
template <class Real>
CULL_SHARED Real least_passing_score(const cull_nms_options& options) {
  const auto threshold = static_cast<Real>(options.score_threshold);
  if (options.score_inclusive != 0 || options.score_threshold == -INFINITY) return threshold;
  return threshold == INFINITY ? NAN : next_after(threshold, static_cast<Real>(INFINITY));
}

// The keys that candidates are sorted by: the best score comes first.
template <class Real>
class ScoreKeys {
 public:
  using Key = sort::KeyOf<Real>;

  // For a box that is no candidate.
  static constexpr Key kLeftOut = sort::kLastRoomyKey<Key>;

  explicit ScoreKeys(const Problem& problem)
      : scores_(problem.scores),
        valid_counts_(problem.valid_counts),
        valid_mask_(problem.valid_mask),
        boxes_per_image_(problem.boxes_per_image),
        least_score_(least_passing_score<Real>(problem.options)) {}

  [[nodiscard]] CULL_SHARED int32_t length(int64_t image) const {
    return valid_counts_ ? valid_counts_.count(image, boxes_per_image_) : boxes_per_image_;
  }

  [[nodiscard]] CULL_SHARED Real score(int64_t image, int64_t index) const {
    return scores_.real<Real>(image, index);
  }

  [[nodiscard]] CULL_SHARED bool masked_out(int64_t image, int64_t index) const {
    return valid_mask_ && valid_mask_.integer(image, index) == 0;
  }

  [[nodiscard]] CULL_SHARED bool passes(Real score) const { return score >= least_score_; }

  [[nodiscard]] CULL_SHARED Key key(Real score) const {
    return passes(score) ? sort::descending_key(score) : kLeftOut;
  }

  // The image's scores if they are a plain array with no mask, or else null.
  [[nodiscard]] const Real* plain_scores(int64_t image) const {
    const bool plain = !valid_mask_ && scores_.holds<Real>() && scores_.stride[1] == sizeof(Real);
    return plain ? &scores_.at<Real>(image) : nullptr;
  }

 private:
  View scores_, valid_counts_, valid_mask_;
  int32_t boxes_per_image_;
  Real least_score_;
};

// Equal for equal ids. All NaN ids are one class.
CULL_SHARED int64_t class_id(const View& classes, int64_t image, int64_t index) {
  if (!classes) return 0;
  if (!is_float(classes.dtype)) return classes.integer(image, index);
  const auto id = classes.real<double>(image, index);
  return id == id ? bit_cast<int64_t>(id + 0.0) : -1;
}

// Calls body(a box's number, a score) with values of the types that the dtypes ask for.
template <class Body>
void with_reals(Dtype boxes, Dtype scores, const Body& body) {
  with_real(boxes, [&](auto real) { with_real(scores, [&](auto score) { body(real, score); }); });
}

// Calls body(shape, keys) with the types that the problem asks for.
template <class Body>
void with_rules(const Problem& problem, const Body& body) {
  with_shape(problem.geometry(), problem.boxes.dtype, [&](const auto& shape) {
    with_real(problem.scores.dtype,
              [&]<class Score>(Score) { body(shape, ScoreKeys<Score>(problem)); });
  });
}

}  // namespace cull::nms
