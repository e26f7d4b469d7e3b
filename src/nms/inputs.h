// Which boxes are candidates, in what order and of which class, for both back ends.
#pragma once

#include <cmath>
#include <limits>

#include "nms/nms.h"
#include "nms/upright.h"
#include "sort/key.h"

namespace cull::nms {

// A key source for sort/: the best score comes first, and a box that is no candidate is absent.
template <class Real>
class ScoreKeys {
 public:
  using Key = sort::KeyOf<Real>;

  explicit ScoreKeys(const Problem& problem)
      : scores_(problem.scores),
        valid_counts_(problem.valid_counts),
        valid_mask_(problem.valid_mask),
        boxes_per_image_(problem.boxes_per_image),
        least_score_(least_passing_score(problem.options)) {}

  [[nodiscard]] CULL_SHARED int32_t length(int64_t image) const {
    if (!valid_counts_) return boxes_per_image_;
    const int64_t count = valid_counts_.integer(image);
    if (count < 0) return valid_counts_.dtype == Dtype::kUint64 ? boxes_per_image_ : 0;
    return count < boxes_per_image_ ? static_cast<int32_t>(count) : boxes_per_image_;
  }

  // Calls body(key_at), where key_at(index) is a key. Plain input gets a key_at with no branch,
  // so that a loop around it keeps several loads in flight.
  template <class Body>
  CULL_SHARED void with_row(int64_t image, const Body& body) const {
    if (!valid_mask_ && scores_.holds<Real>()) {
      body([&](int64_t index) { return key(scores_.at<Real>(image, index)); });
    } else {
      body([&](int64_t index) {
        const bool valid = !valid_mask_ || valid_mask_.integer(image, index) != 0;
        return valid ? key(scores_.real<Real>(image, index)) : sort::kAbsent<Key>;
      });
    }
  }

 private:
  static Real least_passing_score(const cull_nms_options& options) {
    constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
    const auto threshold = static_cast<Real>(options.score_threshold);
    if (options.score_inclusive != 0 || options.score_threshold == -kInfinity) return threshold;
    return threshold == kInfinity ? NAN : std::nextafter(threshold, kInfinity);
  }

  [[nodiscard]] CULL_SHARED Key key(Real score) const {
    return score >= least_score_ ? sort::descending_key(score) : sort::kAbsent<Key>;
  }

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

// Calls body(shape, keys) with the types that the problem's dtypes ask for.
template <class Body>
void with_rules(const Problem& problem, const Body& body) {
  const auto with_shape = [&](const auto& shape) {
    if (problem.scores.dtype == Dtype::kFloat64) {
      body(shape, ScoreKeys<double>(problem));
    } else {
      body(shape, ScoreKeys<float>(problem));
    }
  };
  if (problem.boxes.dtype == Dtype::kFloat64) {
    with_shape(Upright<double>(problem.options));
  } else {
    with_shape(Upright<float>(problem.options));
  }
}

}  // namespace cull::nms
