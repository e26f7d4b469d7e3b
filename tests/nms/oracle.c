#include "nms/oracle.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  Box box;
  double score;
  double class_id;
  int index;
} Candidate;

static Measure measure_of(const Job* job) {
  return (Measure){job->options.box_format, job->options.metric, job->box_type};
}

static Candidate read_candidate(const Job* job, int64_t at, int index) {
  const Measure measure = measure_of(job);
  return (Candidate){read_box(&measure, &job->boxes[columns_of(measure.format) * at]),
                     job->scores[at], job->classes ? job->classes[at] : 0, index};
}

static int drops(const Job* job, const Candidate* a, const Candidate* b) {
  if (apart(&a->box, &b->box)) return 0;
  if (a->class_id != b->class_id && !(isnan(a->class_id) && isnan(b->class_id))) return 0;
  const Measure measure = measure_of(job);
  const double threshold = rounded_to(job->box_type, job->options.iou_threshold);
  Overlap overlap = overlap_of(&measure, &a->box, &b->box);
  if (is_rotated(measure.format) && (!is_promised(&measure, &a->box, &b->box) ||
                                     fabs(overlap.value - threshold) <= ROTATED_TOLERANCE)) {
    overlap = rounded_overlap_of(&measure, &a->box, &b->box);
  }
  return overlap.intersect &&
         (job->options.iou_inclusive ? overlap.value >= threshold : overlap.value > threshold);
}

static int passes(const Job* job, double score) {
  if (job->options.score_threshold == -INFINITY) return !isnan(score);
  const double threshold = rounded_to(job->score_type, job->options.score_threshold);
  return job->options.score_inclusive ? score >= threshold : score > threshold;
}

static int best_first(const void* left, const void* right) {
  const Candidate* a = left;
  const Candidate* b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->index - b->index;
}

static void solve_image(const Job* job, int image, int64_t* result, int64_t* suppressors) {
  Candidate* boxes = allocate((size_t)job->boxes_per_image, sizeof *boxes);
  int count = 0;
  for (int i = 0; i < job->boxes_per_image; ++i) {
    const int64_t at = (int64_t)image * job->boxes_per_image + i;
    if (job->valid_counts && i >= job->valid_counts[image]) continue;
    if (job->valid_mask && job->valid_mask[at] == 0) continue;
    if (passes(job, job->scores[at])) boxes[count++] = read_candidate(job, at, i);
  }
  qsort(boxes, (size_t)count, sizeof *boxes, best_first);

  for (int i = 0; i < job->boxes_per_image; ++i) suppressors[i] = -1;
  for (int64_t slot = 0; slot < job->slots; ++slot) result[slot] = -1;
  int kept = 0;
  int rivals = 0; /* the boxes that may drop others move to the front */
  for (int i = 0; i < count && i != job->options.max_candidates; ++i) {
    const int full = kept == job->slots || kept == job->options.max_output;
    if (full && !job->with_suppressors) break;
    int rival = 0;
    while (rival < rivals && !drops(job, &boxes[rival], &boxes[i])) ++rival;
    const int stays = rival == rivals && !full;
    if (stays) result[kept++] = boxes[i].index;
    if (stays || rival < rivals) suppressors[boxes[i].index] = boxes[stays ? i : rival].index;
    if (stays || job->options.suppression == CULL_SUPPRESSION_FAST) boxes[rivals++] = boxes[i];
  }
  free(boxes);
}

int64_t* oracle_nms(const Job* job) {
  int64_t* result =
      allocate((size_t)(job->images * (job->slots + job->boxes_per_image)), sizeof *result);
  int64_t* suppressors = result + job->images * job->slots;
  for (int64_t image = 0; image < job->images; ++image) {
    solve_image(job, (int)image, result + image * job->slots,
                suppressors + image * job->boxes_per_image);
  }
  return result;
}
