// A checked detection problem, the rules that both back ends share, and the back ends.
#pragma once

#include "core/exponential.h"
#include "nms/lists.h"

namespace cull::front {

struct Detect {
  static constexpr int kMostColumns = 5;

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

  [[nodiscard]] CULL_SHARED int64_t extras_wanted() const {
    return out_extras ? extra_channels : 0;
  }

  [[nodiscard]] CULL_SHARED bool is_rotated() const {
    return lists.problem.options.box_format == CULL_BOX_CXCYWHR;
  }

  // A box's numbers as they came, with any angle fifth.
  template <class Real>
  CULL_SHARED void read_box(int64_t image, const nms::Lists::Candidate& candidate,
                            Real* box) const {
    const View all = lists.boxes_of(candidate);
    for (int i = 0; i < 4; ++i) box[i] = all.real<Real>(image, candidate.box, i);
    if (is_rotated()) box[4] = all.real<Real>(image, candidate.box, lists.problem.angle_column);
  }

  // `found` is null for an unused slot.
  template <class Real, class Score>
  CULL_SHARED void write(int64_t image, int64_t slot, const nms::Lists::Candidate* found) const {
    if (out_classes) out_classes.set_integer(image, slot, 0, found ? found->label : -1);
    if (out_indices) out_indices.set_integer(image, slot, 0, found ? found->box : -1);
    Score score = 0;
    Real box[kMostColumns] = {};
    if (found != nullptr) {
      score = objectness_of<Score>(image, found->box) *
              activate(class_values.real<Score>(image, found->box, found->label));
      read_output_box(image, *found, box);
    }
    if (out_scores) out_scores.set_real(image, slot, 0, score);
    if (!out_boxes) return;
    for (int i = 0; i < 4; ++i) out_boxes.set_real(image, slot, i, box[i]);
    if (is_rotated()) out_boxes.set_real(image, slot, 4, box[4]);
  }

  template <class Score>
  CULL_SHARED void write_extra(int64_t image, int64_t slot, int64_t channel,
                               const nms::Lists::Candidate* found) const {
    out_extras.set_real(image, slot, channel,
                        found ? extras.real<Score>(image, found->box, channel) : Score{0});
  }

 private:
  template <class Real>
  CULL_SHARED void read_output_box(int64_t image, const nms::Lists::Candidate& found,
                                   Real (&box)[kMostColumns]) const {
    if (is_rotated()) {
      read_box(image, found, box);
      for (int axis = 0; axis < 2; ++axis) {
        box[axis] = unletterbox(image, axis, box[axis]);
        if (scale) box[2 + axis] /= scale.real<Real>(image);
      }
      return;
    }
    const auto corners = nms::Upright<Real>::load(lists.problem.options.box_format,
                                                  lists.boxes_of(found), image, found.box);
    box[0] = unletterbox(image, 0, corners.x1), box[1] = unletterbox(image, 1, corners.y1);
    box[2] = unletterbox(image, 0, corners.x2), box[3] = unletterbox(image, 1, corners.y2);
  }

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
