#include "nms/oracle.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  double low[2], high[2];
  double score;
  double class_id;
  int index;
  int finite;
} Candidate;

/* One float32 operation equals the float64 one, rounded. */
static double rounded(DLDataType dtype, double value) {
  return dtype.bits == 64 ? value : (float)value;
}

static Candidate read_candidate(const Job* job, int64_t at, int index) {
  Candidate box = {.score = job->scores[at], .index = index, .finite = 1};
  box.class_id = job->classes ? job->classes[at] : 0;
  for (int axis = 0; axis < 2; ++axis) {
    const double a = job->boxes[4 * at + axis];
    const double b = job->boxes[4 * at + 2 + axis];
    double from = a;
    double to = b;
    if (job->options.box_format == CULL_BOX_XYWH) to = rounded(job->box_type, a + b);
    if (job->options.box_format == CULL_BOX_CXCYWH) {
      from = rounded(job->box_type, a - rounded(job->box_type, b / 2));
      to = rounded(job->box_type, a + rounded(job->box_type, b / 2));
    }
    box.finite &= isfinite(from) && isfinite(to);
    box.low[axis] = fmin(from, to);
    box.high[axis] = fmax(from, to);
  }
  return box;
}

static double area(DLDataType dtype, const double* low, const double* high) {
  return rounded(dtype, rounded(dtype, high[0] - low[0]) * rounded(dtype, high[1] - low[1]));
}

static int drops(const Job* job, const Candidate* a, const Candidate* b) {
  double low[2];
  double high[2];
  for (int axis = 0; axis < 2; ++axis) {
    low[axis] = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
    high[axis] = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
    if (high[axis] <= low[axis]) return 0;
  }
  const int same_class = a->class_id == b->class_id || (isnan(a->class_id) && isnan(b->class_id));
  if (!same_class || !a->finite || !b->finite) return 0;
  const DLDataType type = job->box_type;
  const double inter = area(type, low, high);
  const double sum = rounded(type, area(type, a->low, a->high) + area(type, b->low, b->high));
  const double either = rounded(type, sum - inter);
  if (inter == 0 || !isfinite(either)) return 0;
  const double iou = rounded(type, inter / either);
  const double threshold = rounded(type, job->options.iou_threshold);
  return job->options.iou_inclusive ? iou >= threshold : iou > threshold;
}

static int passes(const Job* job, double score) {
  if (job->options.score_threshold == -INFINITY) return !isnan(score);
  const double threshold = rounded(job->score_type, job->options.score_threshold);
  return job->options.score_inclusive ? score >= threshold : score > threshold;
}

static int best_first(const void* left, const void* right) {
  const Candidate* a = left;
  const Candidate* b = right;
  if (a->score != b->score) return a->score > b->score ? -1 : 1;
  return a->index - b->index;
}

static void solve_image(const Job* job, int image, int64_t* result) {
  Candidate* boxes = allocate((size_t)job->boxes_per_image, sizeof *boxes);
  int count = 0;
  for (int i = 0; i < job->boxes_per_image; ++i) {
    const int64_t at = (int64_t)image * job->boxes_per_image + i;
    if (job->valid_counts && i >= job->valid_counts[image]) continue;
    if (job->valid_mask && job->valid_mask[at] == 0) continue;
    if (passes(job, job->scores[at])) boxes[count++] = read_candidate(job, at, i);
  }
  qsort(boxes, (size_t)count, sizeof *boxes, best_first);

  int kept = 0; /* the kept boxes move to the front */
  for (int i = 0; i < count && i != job->options.max_candidates; ++i) {
    if (kept == job->slots || kept == job->options.max_output) break;
    int rival = 0;
    while (rival < kept && !drops(job, &boxes[rival], &boxes[i])) ++rival;
    if (rival == kept) boxes[kept++] = boxes[i];
  }
  for (int64_t slot = 0; slot < job->slots; ++slot) {
    result[slot] = slot < kept ? boxes[slot].index : -1;
  }
  free(boxes);
}

int64_t* oracle_nms(const Job* job) {
  int64_t* result = allocate((size_t)(job->images * job->slots), sizeof *result);
  for (int image = 0; image < job->images; ++image) {
    solve_image(job, image, result + image * job->slots);
  }
  return result;
}
