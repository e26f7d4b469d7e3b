// The way in to NMS for front ends. It adds to a Problem what a tidy batch lacks: several lists of
// scores over one image's boxes, several candidates for a box, and options held on the device.
#pragma once

#include <cfloat>

#include "core/divisor.h"
#include "nms/inputs.h"

namespace cull::nms {

// The options of one run.
struct Settings {
  cull_nms_options options;
  int32_t max_kept;
};

struct Lists {
  // Without its outputs. boxes_per_image is the length of a list, and axis 2 of the scores counts
  // an image's lists.
  Problem problem;
  int32_t per_image = 1;

  // A candidate is label + labels * box. Or, with one label a box, `problem.classes` gives it.
  Divisor labels{1};
  int64_t label_stride = 0;  // in bytes, if each label has its own box
  bool labels_compete = false;

  // On a GPU, in place of scores: each list's passing words, in any order, as many as valid_counts.
  const void* words = nullptr;
  bool has_words = false;

  View iou_threshold, score_threshold, max_output;  // of one element, in place of options
  bool has_live_options = false;
  bool follows_tvm = false;
  bool wants_ranks = false;

  [[nodiscard]] CULL_SHARED int64_t count() const { return int64_t{problem.images} * per_image; }

  [[nodiscard]] CULL_SHARED double given_iou_threshold() const {
    return iou_threshold ? iou_threshold.real<double>(0) : problem.options.iou_threshold;
  }

  // Invalid ones keep nothing.
  [[nodiscard]] CULL_SHARED Settings settings() const {
    Settings made{problem.options, problem.max_kept};
    cull_nms_options& options = made.options;
    const double iou = given_iou_threshold();
    bool valid = follows_tvm ? iou > 0 : iou >= 0 && iou <= 1;
    options.iou_threshold = valid && iou <= 1 ? iou : 1;
    if (iou > 1) options.iou_inclusive = 0;
    if (score_threshold) {
      const auto score = score_threshold.real<double>(0);
      valid = valid && score == score;
      options.score_threshold = score > -DBL_MAX ? score : -DBL_MAX;  // -inf would mean none
    }
    if (max_output) {
      const int32_t cap = max_output.count(0, made.max_kept);
      if (cap > 0 || !follows_tvm) made.max_kept = cap;
    }
    if (!valid) made.max_kept = 0;
    return made;
  }

  struct Candidate {
    int32_t box;
    int64_t label;
  };

  [[nodiscard]] CULL_SHARED Candidate candidate(int64_t image, int32_t index) const {
    const int32_t label = take_digit(index, labels);
    return {index, problem.classes ? class_id(problem.classes, image, index) : label};
  }

  // Those among which the candidate's own box is.
  [[nodiscard]] CULL_SHARED View boxes_of(const Candidate& candidate) const {
    View boxes = problem.boxes;
    if (label_stride != 0) boxes.data += candidate.label * label_stride;
    return boxes;
  }
};

// The result for each list.
struct Kept {
  int32_t* indices = nullptr;  // of candidates
  int32_t* ranks = nullptr;    // if wanted
  int32_t* counts = nullptr;
  int32_t pitch = 0;
};

// One list of each image, as a plain problem whose results go among those of all the lists.
inline Problem plain_problem(const Lists& lists, const Settings& settings, int32_t list,
                             const Kept& kept) {
  const auto view_of = [&](int32_t* data, int64_t pitch) {
    constexpr int64_t kBytes = sizeof(int32_t);
    char* const first = data == nullptr ? nullptr : reinterpret_cast<char*>(data + list * pitch);
    return View{first, {lists.per_image * pitch * kBytes, kBytes}, Dtype::kInt32};
  };
  Problem problem = lists.problem;
  problem.options = settings.options;
  problem.slots = problem.max_kept = settings.max_kept;
  problem.scores = problem.scores.from(2, list);
  if (lists.labels_compete) problem.classes = {};
  problem.indices = view_of(kept.indices, kept.pitch);
  problem.ranks = view_of(kept.ranks, kept.pitch);
  problem.counts = view_of(kept.counts, 1);
  return problem;
}

inline Problem only_image(Problem problem, int64_t image) {
  problem.images = 1;
  for (View* view : {&problem.boxes, &problem.scores, &problem.classes, &problem.valid_counts,
                     &problem.indices, &problem.ranks, &problem.counts}) {
    *view = view->from(0, image);
  }
  return problem;
}

}  // namespace cull::nms
