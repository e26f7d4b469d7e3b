// The way in to NMS for other operators. A segment is a run of scores that is suppressed on its
// own. Segments add what a plain Problem lacks: several of them over one image's boxes, several
// candidates for a box, and options that are held on the device.
#pragma once

#include <cfloat>

#include "core/divisor.h"
#include "nms/inputs.h"

namespace cull::nms {

// The values of options that mean something. The host cannot check those that are on the device.
struct OptionRanges {
  // A threshold outside these keeps nothing. One inside them and over 1 drops nothing.
  double least_iou = 0;
  double most_iou = 1;
  int32_t least_cap = 0;  // a smaller live cap is ignored
};

// Tensors of one element that replace options, and are read at every run.
struct LiveOptions {
  bool any = false;  // known to a query too
  View iou_threshold, score_threshold, max_output;
};

// The options of one run, with the live ones read.
struct Settings {
  cull_nms_options options;
  int32_t max_kept;
};

struct Candidate {
  int32_t box;
  int64_t label;
};

struct Segments {
  // Has no outputs. boxes_per_image is a segment's length, and axis 2 of the scores counts an
  // image's segments.
  Problem problem;
  int32_t per_image = 1;

  // A candidate's index is label + labels * box. With one label a box, `problem.classes` gives it.
  Divisor labels{1};
  int64_t label_stride = 0;  // in bytes, if each label has its own box
  bool labels_compete = false;

  // On a GPU: zones of boxes, which drop none in another zone. The first zone starts at box 0.
  int32_t later_zones = 0;
  int32_t zone_starts[CULL_MAX_LEVELS - 1] = {};

  // On a GPU, in place of scores: an entry for each passing candidate of a segment, in any
  // order. `problem.valid_counts` says how many.
  const char* entries = nullptr;
  bool has_entries = false;

  LiveOptions live;
  OptionRanges ranges;
  bool wants_ranks = false;

  [[nodiscard]] CULL_HOST_DEVICE int64_t count() const {
    return int64_t{problem.images} * per_image;
  }

  [[nodiscard]] CULL_HOST_DEVICE uint32_t image_of(uint32_t segment) const {
    return per_image == 1 ? segment : segment / per_image;
  }

  [[nodiscard]] CULL_HOST_DEVICE double given_iou_threshold() const {
    return live.iou_threshold ? live.iou_threshold.real<double>() : problem.options.iou_threshold;
  }

  [[nodiscard]] CULL_HOST_DEVICE Settings settings() const {
    Settings made{problem.options, problem.max_kept};
    cull_nms_options& options = made.options;
    const double iou = given_iou_threshold();
    bool valid = iou >= ranges.least_iou && iou <= ranges.most_iou;
    options.iou_threshold = valid && iou <= 1 ? iou : 1;
    if (iou > 1) options.iou_inclusive = 0;
    if (live.score_threshold) {
      const auto score = live.score_threshold.real<double>();
      valid = valid && score == score;
      options.score_threshold = score > -DBL_MAX ? score : -DBL_MAX;  // -inf would mean none
    }
    if (live.max_output) {
      const int32_t cap = live.max_output().count(made.max_kept);
      if (cap >= ranges.least_cap) made.max_kept = cap;
    }
    if (!valid) made.max_kept = 0;
    return made;
  }

  [[nodiscard]] CULL_HOST_DEVICE Candidate candidate(int64_t image, int32_t index) const {
    const int32_t label = take_digit(index, labels);
    return {index, problem.classes ? class_id(problem.classes, image, index) : label};
  }

  [[nodiscard]] CULL_HOST_DEVICE bool has_rivalries() const {
    return (!labels_compete && (problem.classes || labels.value() > 1)) || later_zones != 0;
  }

  // What two candidates must share for one to drop the other.
  [[nodiscard]] CULL_HOST_DEVICE int64_t rivalry(const Candidate& candidate) const {
    int64_t id = labels_compete ? 0 : candidate.label;
    if (later_zones == 0) return id;
    for (int i = 0; i < CULL_MAX_LEVELS - 1; ++i) {
      id += int64_t{i < later_zones && candidate.box >= zone_starts[i]} << 32;
    }
    return id;
  }

  // The boxes to read: the label's slice, if each label has its own.
  [[nodiscard]] CULL_HOST_DEVICE boxes::BoxTensor boxes_of(const Candidate& candidate) const {
    return problem.boxes.shifted(candidate.label * label_stride);
  }
};

// The result of each segment.
struct Kept {
  int32_t* indices = nullptr;  // of candidates
  int32_t* ranks = nullptr;    // if wanted
  int32_t* counts = nullptr;
  int32_t pitch = 0;
};

// One segment of each image, as a plain problem that writes into that segment's part of `kept`.
inline Problem plain_problem(const Segments& segments, const Settings& settings, int32_t segment,
                             const Kept& kept) {
  const auto part_of = [&](int32_t* data, int64_t pitch) {
    return view_of(data, segments.per_image * pitch, 1, pitch).from(2, segment);
  };
  Problem problem = segments.problem;
  problem.options = settings.options;
  problem.max_kept = settings.max_kept;
  problem.slots = 0;  // nothing reads `kept` past its counts, so a large cap costs no padding
  problem.scores = problem.scores.from(2, segment);
  if (segments.labels_compete) problem.classes = {};
  problem.indices = part_of(kept.indices, kept.pitch);
  problem.ranks = part_of(kept.ranks, kept.pitch);
  problem.counts = part_of(kept.counts, 1);
  return problem;
}

}  // namespace cull::nms
