// Stage 1 of detect: which classes of which boxes are candidates, and with what scores.
#pragma once

#include "core/exponential.h"
#include "nms/inputs.h"

namespace cull::detect {

struct Scoring {
  int32_t images = 0;
  int32_t boxes = 0;
  int32_t classes = 0;
  int32_t background = -1;
  Dtype dtype = Dtype::kFloat32;  // that scores are computed in
  bool sigmoid = false;
  bool softmax = false;
  bool multi_label = false;
  bool finished = false;        // a box has one score, and its class in the next channel
  bool has_thresholds = false;  // known to a query too
  bool inclusive = false;

  View class_filter, thresholds;

  // The candidates that a box may give, and the class values that it has.
  [[nodiscard]] CULL_HOST_DEVICE int32_t labels() const { return multi_label ? classes : 1; }
  [[nodiscard]] CULL_HOST_DEVICE int32_t values() const { return finished ? 1 : classes; }

  // The class value that is never a score, or -1.
  [[nodiscard]] CULL_HOST_DEVICE int32_t skipped_value() const {
    return finished ? -1 : background;
  }

  // A softmax's sum has this many interleaved parts, which are then added by halves. Every device
  // keeps to that order.
  [[nodiscard]] CULL_HOST_DEVICE int parts_of_sum() const { return classes > 256 ? 32 : 8; }

  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE Score activate(Score value) const {
    return sigmoid ? cull::sigmoid(value) : value;
  }

  [[nodiscard]] CULL_HOST_DEVICE bool wants(int32_t label) const {
    return !class_filter || class_filter(label).integer() != 0;
  }

  // The least score that passes a class's own threshold.
  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE Score least_of(int32_t label) const {
    return nms::least_passing_score<Score>(thresholds.real<double>(label), inclusive);
  }

  // For a score that passes the lowest threshold.
  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE bool admits(Score score, int32_t label) const {
    return wants(label) && (!has_thresholds || score >= least_of<Score>(label));
  }

  // The class that a finished row names, or -1 if that is never detected.
  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE int32_t named_class(Score value) const {
    const double rounded = value + 0.5;
    if (!(rounded >= 0 && rounded < classes)) return -1;
    return static_cast<int32_t>(rounded) == background ? -1 : static_cast<int32_t>(rounded);
  }
};

// How one box's class values become scores, and how most are ruled out without that work. A floor
// is a value under which no score reaches `least`. Floors only prune, with margins far over any
// rounding, so their bits may differ between devices.
template <class Score>
struct BoxScorer {
  Score objectness = 1;
  Score top = 0, sum = 1;  // of a softmax: the highest value, and the sum of exp(value - top)

  [[nodiscard]] CULL_HOST_DEVICE Score score(const Scoring& scoring, Score value) const {
    if (!scoring.sigmoid && !scoring.softmax) return objectness * value;
    const Score power = exponential(scoring.softmax ? value - top : -value);
    return objectness * ((scoring.softmax ? power : 1) / (scoring.softmax ? sum : 1 + power));
  }

  [[nodiscard]] CULL_HOST_DEVICE Score floor(const Scoring& scoring, Score least) const {
    if (!scoring.softmax) return floor_of_peak(scoring, least);
    const float share = needed_share(least);
    return top + (rough_log(share * static_cast<float>(sum)) - kMargin) -
           magnitude(top) * Score{0x1p-20};
  }

  // A floor that needs only the objectness. Under a softmax it is for the value less the
  // background's, whose sigmoid bounds the score.
  [[nodiscard]] CULL_HOST_DEVICE Score floor_of_peak(const Scoring& scoring, Score least) const {
    const bool linear = !scoring.sigmoid && !scoring.softmax;
    if (linear && objectness == 1) return least;
    const float share = needed_share(least);
    if (linear) return share > 0 ? lesser(share, 0x1p100F) : -INFINITY;
    const float bounded = lesser(share, 1 - 0x1p-10F);
    return rough_log(rough_quotient(bounded, 1 - bounded)) - kMargin;
  }

  // A value under which no class scores as much as the box's peak does. Near 0 and 1, many values
  // round to one score.
  [[nodiscard]] CULL_HOST_DEVICE Score floor_of_best(const Scoring& scoring, Score peak) const {
    const bool linear = !scoring.sigmoid && !scoring.softmax;
    if (linear && objectness == 1) return peak;
    const auto is_ordinary = [](Score factor) { return factor > 0x1p-30F && factor < 0x1p30F; };
    if (!is_ordinary(objectness) || !(linear ? is_ordinary(peak) : peak - top > -40)) {
      return -INFINITY;
    }
    if (linear) return peak * (1 - Score{0x1p-10});
    return (scoring.softmax ? peak - magnitude(peak) * Score{0x1p-20} : lesser(peak, Score{6})) -
           kMargin;
  }

 private:
  static constexpr float kMargin = 0x1p-6F;

  // A little under what the class must bring to the product, or 0 if no bound is claimed.
  [[nodiscard]] CULL_HOST_DEVICE float needed_share(Score least) const {
    const auto share = static_cast<float>(rough_quotient(least * (1 - Score{0x1p-10}), objectness));
    return least >= Score{0x1p-100} && share >= 0x1p-100F ? share : 0;
  }

  template <class Real>
  static CULL_HOST_DEVICE Real rough_quotient(Real dividend, Real divisor) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(Real) == 4) return __fdividef(dividend, divisor);
#endif
    return dividend / divisor;
  }

  static CULL_HOST_DEVICE float rough_log(float value) {
#ifdef __CUDA_ARCH__
    return __logf(value);
#else
    return std::log(value);
#endif
  }
};

// A box's best class so far. Classes may be offered in any order.
template <class Score>
struct BestClass {
  Score score;
  int32_t label;

  static CULL_HOST_DEVICE BestClass none() { return {static_cast<Score>(-INFINITY), INT32_MAX}; }

  CULL_HOST_DEVICE void offer(Score other_score, int32_t other_label) {
    if (other_score > score || (other_score == score && other_label < label)) {
      *this = {other_score, other_label};
    }
  }

  [[nodiscard]] CULL_HOST_DEVICE bool exists() const { return label != INT32_MAX; }
};

}  // namespace cull::detect
