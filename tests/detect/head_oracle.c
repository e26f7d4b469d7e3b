#include "detect/head_oracle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "detect/head_formulas.h"
#include "nms/oracle.h"

void frame_box(const Head* h, int64_t image, const double* decoded, double* framed) {
  const int rotated = is_rotated(format_of(h));
  for (int i = 0; i < 4; ++i) {
    framed[i] = in_frame(h, box_real(h), image, i % 2, decoded[i], rotated && i >= 2);
  }
  if (rotated) framed[4] = decoded[4];
}

static int exists(const Head* h, int label) {
  const int is_counted = h->options.num_classes != CULL_NO_LIMIT || h->filter || h->thresholds;
  const int64_t background =
      h->options.background_is_last ? h->classes - 1 : h->options.background_class;
  return label >= 0 && label != background && (label < h->classes || !is_counted);
}

static int passes(const Head* h, const Detection* d) {
  if (h->filter && h->filter[d->label] == 0) return 0;
  const double given = h->thresholds ? h->thresholds[d->label] : h->options.score_threshold;
  const double threshold = rounded_to(score_real(h), given);
  return h->options.score_inclusive || given == -INFINITY ? d->score >= threshold
                                                          : d->score > threshold;
}

static int gather(const Head* h, int64_t image, const Census* census, Detection* found) {
  const int each = scores_of_a_box(h);
  int count = 0;
  for (int box = 0; box < h->boxes; ++box) {
    Detection best = {.label = -1};
    for (int i = 0; i < each; ++i) {
      const Detection d = {census->scores[box * each + i], census->boxes[box * each + i], box,
                           has_rows(h) ? named_class(h, image, box) : i};
      if (isnan(d.score) || !exists(h, d.label)) continue;
      if (h->options.multi_label && passes(h, &d)) found[count++] = d;
      if (best.label < 0 || d.score > best.score) best = d;
    }
    if (!h->options.multi_label && best.label >= 0 && passes(h, &best)) found[count++] = best;
  }
  return count;
}

static int best_first(const void* left, const void* right) {
  const Detection *a = left, *b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->box != b->box ? a->box - b->box : a->label - b->label;
}

static int fits(const Head* h, int64_t image, const double* decoded) {
  const int rotated = is_rotated(format_of(h));
  double framed[5];
  frame_box(h, image, decoded, framed);
  for (int i = 0; i < 4 + rotated; ++i) {
    if (!isfinite(decoded[i]) || !isfinite(framed[i])) return 0;
  }
  for (int axis = 0; axis < 2; ++axis) {
    const double side = rounded_to(box_real(h), framed[2 + axis] - (rotated ? 0 : framed[axis]));
    if (fabs(side) < rounded_to(box_real(h), h->options.min_size)) return 0;
  }
  return 1;
}

static int sift(const Head* h, int64_t image, Detection* found, int count) {
  if (!h->options.finite_only && h->options.min_size == 0) return count;
  int left = 0;
  for (int i = 0; i < count; ++i) {
    if (fits(h, image, found[i].decoded)) found[left++] = found[i];
  }
  return left;
}

static int cap_groups(const Head* h, Detection* found, int count) {
  const int64_t most = h->options.max_per_level + h->options.max_per_class;
  if (most == 0) return count;
  int* seen = allocate((size_t)h->classes + CULL_MAX_LEVELS, sizeof *seen);
  int left = 0;
  for (int i = 0; i < count; ++i) {
    const int group = h->options.max_per_class ? found[i].label : place_of(h, found[i].box).level;
    if (seen[group]++ < most) found[left++] = found[i];
  }
  free(seen);
  return left;
}

static int suppress(const Head* h, int64_t image, Detection* found, int count, int most) {
  const cull_detect_options* o = &h->options;
  const int32_t format = is_rotated(format_of(h)) ? CULL_BOX_CXCYWHR : CULL_BOX_XYXY;
  Job job = job_new(1, count);
  job.slots = most;
  job.box_type = box_real(h);
  job.options.box_format = format;
  job.options.metric = o->metric;
  job.options.iou_threshold = o->iou_threshold;
  job.options.iou_inclusive = o->iou_inclusive;
  job.options.suppression = o->suppression;
  job.classes = allocate((size_t)count, sizeof(double));
  for (int64_t i = 0; i < count; ++i) {
    double* box = &job.boxes[i * columns_of(format)];
    memcpy(box, found[i].decoded, columns_of(format) * sizeof *box);
    if (o->clip_first) frame_box(h, image, found[i].decoded, box);
    job.classes[i] = (o->class_agnostic ? 0 : CULL_MAX_LEVELS * (double)found[i].label) +
                     (o->within_levels ? place_of(h, found[i].box).level : 0);
  }
  int64_t* kept = oracle_nms(&job);
  int left = 0;
  for (; left < most && kept[left] >= 0; ++left) found[left] = found[kept[left]];
  free(kept);
  job_free(&job);
  return left;
}

static int at_most(int count, int64_t cap) {
  return cap != CULL_NO_LIMIT && cap < count ? (int)cap : count;
}

int oracle_detect(const Head* h, int64_t image, const Census* census, Detection* found) {
  int count = gather(h, image, census, found);
  qsort(found, (size_t)count, sizeof *found, best_first);
  count = h->options.caps_first ? sift(h, image, found, cap_groups(h, found, count))
                                : cap_groups(h, found, sift(h, image, found, count));
  count = at_most(count, h->options.max_candidates);
  const int most = at_most(at_most(count, h->options.max_detections), h->slots);
  if (h->options.suppression == CULL_SUPPRESSION_NONE) return most;
  return suppress(h, image, found, count, most);
}
