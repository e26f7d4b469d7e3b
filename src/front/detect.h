// A checked detection problem, the rules that both back ends share, and the back ends.
#pragma once

#include "core/exponential.h"
#include "nms/lists.h"

namespace cull::front {

struct Detect {
  // All but its scores and classes, which the back end makes from those below.
  nms::Lists lists;
  int32_t boxes = 0;
  int32_t classes = 0;
  int32_t background = -1;
  int64_t extra_channels = 0;
  bool sigmoid = false;
  bool multi_label = false;

  // By image, box and channel.
  View class_values, objectness, extras;
  View class_filter, scale, offset, clip;

  int64_t slots = 0;
  View out_boxes, out_scores, out_classes, out_indices, out_extras, counts;

  template <class Score>
  [[nodiscard]] CULL_SHARED Score activate(Score value) const {
    return sigmoid ? cull::sigmoid(value) : value;
  }

  template <class Score>
  [[nodiscard]] CULL_SHARED Score objectness_of(int64_t image, int64_t box) const {
    return objectness ? activate(objectness.real<Score>(image, box)) : 1;
  }

  [[nodiscard]] CULL_SHARED bool wants(int32_t label) const {
    return !class_filter || class_filter.integer(label) != 0;
  }

  // `found` is null for an unused slot.
  template <class Real, class Score>
  CULL_SHARED void write(int64_t image, int64_t slot, const nms::Lists::Candidate* found) const {
    if (out_classes) out_classes.set_integer(image, slot, 0, found ? found->label : -1);
    if (out_indices) out_indices.set_integer(image, slot, 0, found ? found->box : -1);
    Score score = 0;
    Real corners[4] = {};
    if (found != nullptr) {
      score = objectness_of<Score>(image, found->box) *
              activate(class_values.real<Score>(image, found->box, found->label));
      const auto box = lists.box_of(nms::Upright<Real>(lists.problem.options), image, *found);
      corners[0] = unletterbox(image, 0, box.x1), corners[1] = unletterbox(image, 1, box.y1);
      corners[2] = unletterbox(image, 0, box.x2), corners[3] = unletterbox(image, 1, box.y2);
    }
    if (out_scores) out_scores.set_real(image, slot, 0, score);
    for (int i = 0; i < 4; ++i) {
      if (out_boxes) out_boxes.set_real(image, slot, i, corners[i]);
    }
  }

  template <class Score>
  CULL_SHARED void write_extra(int64_t image, int64_t slot, int64_t channel,
                               const nms::Lists::Candidate* found) const {
    out_extras.set_real(image, slot, channel,
                        found ? extras.real<Score>(image, found->box, channel) : Score{0});
  }

 private:
  template <class Real>
  [[nodiscard]] CULL_SHARED Real unletterbox(int64_t image, int axis, Real corner) const {
    if (offset) corner -= offset.real<Real>(image, axis);
    if (scale) corner /= scale.real<Real>(image, axis);
    if (!clip) return corner;
    const Real most = clip.real<Real>(image, axis);
    return corner < 0 ? 0 : corner > most ? most : corner;
  }
};

// A box's best class so far. Classes may be offered in any order.
template <class Score>
struct BestClass {
  Score score;
  int32_t label;

  static CULL_SHARED BestClass none() { return {static_cast<Score>(-INFINITY), INT32_MAX}; }

  CULL_SHARED void offer(Score other, int32_t its_label) {
    if (other > score || (other == score && its_label < label)) *this = {other, its_label};
  }

  [[nodiscard]] CULL_SHARED bool exists() const { return label != INT32_MAX; }
};

// The back ends take problems with at least one image.
void run_cpu(const Device& device, const Detect& detect);

size_t cuda_workspace_size(const Device& device, const Detect& detect);
void run_cuda(const Device& device, const Detect& detect, Workspace workspace, void* stream);

}  // namespace cull::front
