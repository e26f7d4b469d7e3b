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
  bool sigmoid = false;
  bool multi_label = false;

  View class_values;  // by image, box and class
  View objectness;    // by image and box
  View class_filter;

  [[nodiscard]] Dtype score_dtype() const { return real_dtype(class_values.dtype); }

  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE Score activate(Score value) const {
    return sigmoid ? cull::sigmoid(value) : value;
  }

  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE Score objectness_of(int64_t image, int64_t box) const {
    return objectness ? activate(objectness.real<Score>(image, box)) : 1;
  }

  template <class Score>
  [[nodiscard]] CULL_HOST_DEVICE Score score_of(int64_t image, int64_t box, int64_t label) const {
    return objectness_of<Score>(image, box) * activate(class_values.real<Score>(image, box, label));
  }

  [[nodiscard]] CULL_HOST_DEVICE bool wants(int32_t label) const {
    return !class_filter || class_filter(label).integer() != 0;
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
