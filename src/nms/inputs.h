// Which boxes are candidates, in what order and of which class, for both back ends.
#pragma once

#include <cmath>

#include "boxes/rules.h"
#include "nms/nms.h"
#include "sort/key.h"

namespace cull::nms {

// The least score that passes, or NaN if none does.
template <class Real>
CULL_HOST_DEVICE Real least_passing_score(double given, bool inclusive) {
  const auto threshold = static_cast<Real>(given);
  if (inclusive || given == -INFINITY) return threshold;
  return threshold == INFINITY ? NAN : next_after(threshold, static_cast<Real>(INFINITY));
}

template <class Real>
CULL_HOST_DEVICE Real least_passing_score(const cull_nms_options& options) {
  return least_passing_score<Real>(options.score_threshold, options.score_inclusive != 0);
}

// The same for scores of this dtype, which have been widened to Real.
template <class Real>
CULL_HOST_DEVICE Real least_passing_score(const cull_nms_options& options, Dtype scores) {
  if (sizeof(Real) == 4 || real_dtype(scores) == Dtype::kFloat32)
    return least_passing_score<float>(options);
  return least_passing_score<Real>(options);
}

// The keys that candidates are sorted by: the best score comes first. Real may be wider than the
// type that the scores are computed in.
template <class Real>
class ScoreKeys {
 public:
  using Key = sort::KeyOf<Real>;

  // The key of a box that is no candidate.
  static constexpr Key kLeftOut = sort::kLastRoomyKey<Key>;

  explicit ScoreKeys(const Problem& problem)
      : scores_(problem.scores),
        valid_counts_(problem.valid_counts),
        valid_mask_(problem.valid_mask),
        boxes_per_image_(problem.boxes_per_image),
        least_score_(least_passing_score<Real>(problem.options, problem.scores.dtype)) {}

  [[nodiscard]] CULL_HOST_DEVICE int32_t length(int64_t image) const {
    return valid_counts_ ? valid_counts_(image).count(boxes_per_image_) : boxes_per_image_;
  }

  [[nodiscard]] CULL_HOST_DEVICE Real score(int64_t image, int64_t index) const {
    return scores_.real<Real>(image, index);
  }

  [[nodiscard]] CULL_HOST_DEVICE bool masked_out(int64_t image, int64_t index) const {
    return valid_mask_ && valid_mask_(image, index).integer() == 0;
  }

  [[nodiscard]] CULL_HOST_DEVICE bool passes(Real score) const { return score >= least_score_; }

  [[nodiscard]] Real least_score() const { return least_score_; }

  [[nodiscard]] CULL_HOST_DEVICE Key key(Real score) const {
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

// A number that is equal for equal ids. All NaN ids are one class.
CULL_HOST_DEVICE int64_t class_id(const View& classes, int64_t image, int64_t index) {
  if (!classes) return 0;
  if (!is_float(classes.dtype)) return classes(image, index).integer();
  const auto id = classes.real<double>(image, index);
  return id == id ? bit_cast<int64_t>(id + 0.0) : -1;
}

// Calls body with values of the types that such boxes and scores are computed in.
template <class Body>
void with_reals(Dtype boxes, Dtype scores, const Body& body) {
  with_real(boxes, [&](auto real) { with_real(scores, [&](auto score) { body(real, score); }); });
}

}  // namespace cull::nms
