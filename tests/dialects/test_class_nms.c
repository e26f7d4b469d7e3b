/* NMS of each class in both dialects against the oracle, and bad input. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "boxes/scenes.h"
#include "nms/oracle.h"
#include "stress/cases.h"
#include "support/held.h"

typedef struct {
  int images, classes, boxes;
  DLDataType box_type, score_type;
  double *corners, *scores;
  cull_nms_options nms; /* what the dialect comes to */
  int by_image;
  int64_t rows; /* of a group */
  double *selected, *selected_scores, *counts;
} Scene;

static void expect_rows(Scene* s, double unused) {
  const int64_t groups = s->by_image ? s->images : 1, columns = s->by_image ? 2 : 3;
  fill(s->selected = held_doubles(groups * s->rows * columns), groups * s->rows * columns, unused);
  fill(s->selected_scores = held_doubles(groups * s->rows), groups * s->rows, unused);
  s->counts = held_doubles(groups);
  Job job = job_new(1, s->boxes);
  job.options = s->nms;
  job.box_type = s->box_type;
  job.score_type = s->score_type;
  for (int64_t list = 0; list < (int64_t)s->images * s->classes; ++list) {
    const int64_t image = list / s->classes, group = s->by_image ? image : 0;
    memcpy(job.boxes, &s->corners[4 * image * s->boxes], 4 * sizeof(double) * s->boxes);
    memcpy(job.scores, &s->scores[list * s->boxes], sizeof(double) * s->boxes);
    int64_t* kept = oracle_nms(&job);
    for (int i = 0; i < s->boxes && kept[i] >= 0; ++i) {
      const int64_t row = group * s->rows + (int64_t)s->counts[group]++;
      if (row >= (group + 1) * s->rows) continue;
      const double triple[] = {(double)image, (double)(list % s->classes), (double)kept[i]};
      memcpy(&s->selected[row * columns], triple + s->by_image, sizeof(double) * columns);
      s->selected_scores[row] = job.scores[kept[i]];
    }
    free(kept);
  }
  job_free(&job);
}

/* Sets some as options and some as tensors, and only the latter to invalid values. */
static void choose_limits(Scene* s, cull_class_nms_options* o, cull_class_nms_tensors* t,
                          Random* random) {
  const double caps[] = {100, 100, 3, 1500, 0x1p62, 0, -1};
  const double overlaps[] = {0.25, 0.5, 0.5, 0.5, 0.75, 0, 1, 1.5, -1, NAN};
  const double least_scores[] = {-INFINITY, -0.25, 0.5, 0.875, NAN};
  const int tvm = o->dialect == CULL_DIALECT_TVM, live = below(random, 2);
  const double cap = s->boxes > 9000 ? caps[3 * below(random, 2)] : PICK(random, caps);
  const double iou = overlaps[below(random, live ? 10 : tvm ? 9 : 7)];
  const double least = least_scores[live ? 1 + below(random, 4) : below(random, 4)];
  if (live) {
    t->max_output_per_class = scalar(INT64, cap);
    t->iou_threshold = scalar(FLOAT32, iou);
    t->score_threshold = scalar(FLOAT16, least);
  } else {
    o->max_output_per_class = (int64_t)cap;
    o->iou_threshold = iou;
    o->score_threshold = least;
  }
  const int selects = tvm ? iou > 0 : cap > 0 && iou >= 0 && iou <= 1;
  s->nms.max_output = !selects ? 0 : cap > 0 ? (int64_t)cap : CULL_NO_LIMIT;
  s->nms.iou_threshold = selects ? iou : 0.5;
  s->nms.iou_inclusive = tvm;
  s->nms.score_threshold = least;
}

static void check_random(const int* size, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT16, FLOAT64};
  Scene s = {size[0],
             size[1],
             size[2],
             PICK(random, dtypes),
             PICK(random, dtypes),
             .by_image = below(random, 3) == 0};
  cull_class_nms_options options;
  cull_class_nms_tensors t = {.struct_size = sizeof t};
  assert_ok(cull_class_nms_options_init(&options, sizeof options));
  assert_ok(cull_nms_options_init(&s.nms, sizeof s.nms));
  options.dialect = below(random, 2);
  options.skip_padding = below(random, 3) == 0;
  s.nms.box_format = options.box_format = below(random, 2) ? CULL_BOX_XYXY : CULL_BOX_CXCYWH;
  s.corners = random_boxes(&s.nms, s.box_type, s.images, s.boxes, random);
  choose_limits(&s, &options, &t, random);
  const int64_t count = (int64_t)s.images * s.classes * s.boxes;
  const int levels = below(random, 2) ? 4 : 1 << 20;
  s.scores = held_doubles(count);
  for (int64_t i = 0; i < count; ++i) {
    const double score = below(random, 99) ? 1 - 1.5 * below(random, levels) / levels : NAN;
    s.scores[i] = representable(s.score_type, score);
  }

  const Layout layout = below(random, 4) ? DENSE : SCATTERED;
  t.boxes = &held(s.box_type, SHAPE(s.images, s.boxes, 4), layout, s.corners)->dl;
  t.scores = &held(s.score_type, SHAPE(s.images, s.classes, s.boxes), layout, s.scores)->dl;
  cull_class_nms* nms = NULL;
  int32_t ndim = 0;
  int64_t shape[2] = {0};
  size_t bytes = 0;
  assert_ok(cull_class_nms_create(context, &options, &nms));
  assert_ok(cull_class_nms_output_shape(nms, &t, &ndim, shape));
  assert_ok(cull_class_nms_workspace_size(nms, &t, &bytes));
  s.rows = (s.by_image && s.images ? shape[0] / s.images
            : s.by_image           ? count + (int64_t)s.classes * s.boxes
                                   : shape[0]) +
           below(random, 3);
  if (options.skip_padding && below(random, 2)) s.rows = below(random, (int)s.rows / 8 + 1);
  expect_rows(&s, options.skip_padding ? -7 : -1);

  Tensor* selected = s.by_image ? held(INT32, SHAPE(s.images, s.rows, 2), layout, NULL)
                                : held(INT64, SHAPE(s.rows, 3), layout, NULL);
  Tensor* scores = held(s.score_type, selected->dl.ndim - 1, selected->shape, layout, NULL);
  double* before = held_doubles(selected->elements);
  fill(before, selected->elements, -7);
  tensor_write(selected, before);
  tensor_write(scores, before);
  const Tensor* counts =
      held(s.by_image ? INT64 : INT32, SHAPE(s.by_image ? s.images : 1), layout, NULL);
  t.selected = &selected->dl, t.counts = &counts->dl;
  if (s.rows % 2 == 0) t.selected_scores = &scores->dl;
  const double bound = 0x1p20 + s.images * (128.0 * s.boxes + 12.0 * s.classes * (s.boxes + 1));
  assert_ok(
      cull_class_nms_run(nms, &t, workspace_data(held_workspace(bytes, bound)), bytes, stream));
  assert_holds(counts, s.counts);
  assert_holds(selected, s.selected);
  if (t.selected_scores) assert_holds(scores, s.selected_scores);
  cull_class_nms_destroy(nms);
  release_all();
}

static void check_sizes(int rounds, uint64_t seed) {
  const int sizes[][3] = {{0, 2, 5},   {2, 0, 5},    {2, 3, 0},    {1, 1, 1},   {2, 3, 90},
                          {3, 90, 40}, {2, 70, 500}, {2, 2, 2600}, {1, 5, 1500}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) check_random(sizes[i % LENGTH(sizes)], &random);
}

void random_class_nms_case(Random* random, int most) {
  int size[3];
  size[0] = below(random, 3);
  size[1] = below(random, 6);
  size[2] = below(random, most);
  check_random(size, random);
}

TEST(each_path_once) {
  check_sizes(3, 1);
  Random random = {4};
  for (int i = 0; i < 3; ++i) check_random((const int[]){1, 1, 33000}, &random);
}

TEST(random_scores) { check_sizes(20, 2); }

TEST(long_lists) {
  Random random = {3};
  for (int i = 0; i < 10; ++i) check_random((const int[]){2, 2, i % 2 ? 70000 : 40000}, &random);
}

/* On a GPU, more long lists than the workspace holds at once, or than a block has threads. */
TEST(many_long_lists) {
  const int sizes[][3] = {{1, 40, 3000}, {2, 45, 2100}, {1, 1100, 1100}};
  Random random = {5};
  for (int i = 0; i < 4 * LENGTH(sizes); ++i) {
    if (i % LENGTH(sizes) < 2 || device.device_type == kDLCUDA)
      check_random(sizes[i % LENGTH(sizes)], &random);
  }
}

/* Every candidate is visited, far past any shortlist, and the last is kept. */
TEST(a_long_list_of_one_box) {
  enum { BOXES = 50000 };
  double* corners = held_doubles(4 * (int64_t)BOXES);
  for (int64_t i = 0; i < BOXES; ++i) {
    corners[4 * i + 2] = corners[4 * i + 3] = i == 1500        ? 9
                                              : i == 20000     ? 99
                                              : i == BOXES - 1 ? -1
                                                               : 1;
  }
  const Tensor* selected = held(INT64, SHAPE(5, 3), DENSE, NULL);
  const cull_class_nms_tensors t = {
      .struct_size = sizeof t,
      .boxes = &held(FLOAT32, SHAPE(1, BOXES, 4), DENSE, corners)->dl,
      .scores = &held(FLOAT32, SHAPE(1, 1, BOXES), DENSE, held_doubles(BOXES))->dl,
      .selected = &selected->dl,
      .counts = scalar(INT32, 0)};
  cull_class_nms_options options;
  assert_ok(cull_class_nms_options_init(&options, sizeof options));
  options.iou_threshold = 0.5;
  options.max_output_per_class = 5;
  cull_class_nms* nms = NULL;
  assert_ok(cull_class_nms_create(context, &options, &nms));
  assert_ok(cull_class_nms_run(nms, &t, NULL, 0, stream));
  const double rows[] = {0, 0, 0, 0, 0, 1500, 0, 0, 20000, 0, 0, BOXES - 1, -1, -1, -1};
  assert_holds(selected, rows);
  cull_class_nms_destroy(nms);
  release_all();
}

static Tensor* selected;

static void assert_nothing_written(void) { assert_untouched(selected); }

#define assert_refused(field, value, status, words)                                              \
  assert_refused_with(field, value, cull_class_nms_run(nms, &t, NULL, 0, stream), status, words, \
                      assert_nothing_written)

TEST(bad_input) {
  cull_class_nms* nms = NULL;
  cull_class_nms_options options;
  assert_ok(cull_class_nms_options_init(&options, sizeof options));
  options.iou_threshold = 1.5;
  assert_status(cull_class_nms_create(context, &options, &nms), CULL_INVALID_ARGUMENT, "iou_thr");
  options.dialect = 2;
  assert_status(cull_class_nms_create(context, &options, &nms), CULL_INVALID_ARGUMENT, "dialect");
  options.dialect = CULL_DIALECT_TVM;
  options.max_output_per_class = 4;
  assert_ok(cull_class_nms_create(context, &options, &nms));

  Tensor* scores = held(FLOAT32, SHAPE(2, 3, 9), DENSE, NULL);
  selected = held(INT64, SHAPE(24, 3), DENSE, NULL);
  cull_class_nms_tensors t = {.struct_size = sizeof t,
                              .boxes = &held(FLOAT32, SHAPE(2, 9, 4), DENSE, NULL)->dl,
                              .scores = &scores->dl,
                              .selected = &selected->dl,
                              .counts = scalar(INT32, 0)};
  assert_refused(scores->dl.ndim, 1, CULL_INVALID_ARGUMENT, "scores: expected shape [B, C, N]");
  assert_refused(scores->shape[2], 8, CULL_INVALID_ARGUMENT, "scores: expected shape [2, 3, 9]");
  assert_refused(t.scores, &held(FLOAT32, SHAPE(2, 9, 3), DENSE, NULL)->dl, CULL_INVALID_ARGUMENT,
                 "with the 9 boxes last");
  assert_refused(scores->shape[1], INT32_MAX, CULL_UNSUPPORTED, "under 2^31 lists");
  assert_refused(scores->dl.dtype, BOOL8, CULL_INVALID_DTYPE, "scores: expected float8");
  assert_refused(t.iou_threshold, t.boxes, CULL_INVALID_ARGUMENT, "expected one element");
  assert_refused(t.max_output_per_class, t.boxes, CULL_INVALID_DTYPE, "max_output_per_class");
  assert_refused(selected->shape[0], 23, CULL_INVALID_ARGUMENT, "selected: expected shape [24, 3]");
  assert_refused(selected->dl.ndim, 0, CULL_INVALID_ARGUMENT, "selected: expected shape [24, 3]");
  assert_refused(t.counts, NULL, CULL_INVALID_ARGUMENT, "counts");
  cull_class_nms_destroy(nms);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),  cmocka_unit_test(random_scores),
      cmocka_unit_test(long_lists),      cmocka_unit_test(a_long_list_of_one_box),
      cmocka_unit_test(many_long_lists), cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
