/* TVM's filter and then its NMS, against the oracle, and bad input. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "boxes/scenes.h"
#include "nms/oracle.h"
#include "stress/cases.h"
#include "support/held.h"

enum { COLUMNS = 7 };

typedef struct {
  int64_t images, rows;
  DLDataType dtype;
  Layout layout;
  cull_tvm_nms_options options;
  double *data, *sources, *counts; /* once filtered */
  cull_tvm_nms_tensors tensors;
} Scene;

static double* minus_ones(int64_t count) {
  double* values = held_doubles(count);
  fill(values, count, -1);
  return values;
}

static double* random_rows(const Scene* s, Random* random) {
  cull_nms_options plain;
  assert_ok(cull_nms_options_init(&plain, sizeof plain));
  const double* corners = random_boxes(&plain, s->dtype, (int)s->images, (int)s->rows, random);
  double* data = held_doubles(s->images * s->rows * COLUMNS);
  for (int64_t i = 0; i < s->images * s->rows; ++i) {
    double* row = &data[i * COLUMNS];
    for (int column = 0; column < COLUMNS; ++column) row[column] = below(random, 4) - 1;
    memcpy(row + s->options.coord_start, &corners[4 * i], 4 * sizeof *row);
    row[s->options.score_index] = below(random, 99) ? (below(random, 96) - 32) / 64.0 : NAN;
  }
  return data;
}

static void check_filter(Scene* s, Random* random) {
  const double thresholds[] = {0, -0.25, 0.5, NAN};
  const int live = below(random, 2);
  const double threshold = thresholds[below(random, live && below(random, 3) == 0 ? 4 : 3)];
  const int id_index = s->options.id_index, score_index = s->options.score_index;
  const double* given = random_rows(s, random);
  s->data = minus_ones(s->images * s->rows * COLUMNS);
  s->sources = minus_ones(s->images * s->rows);
  s->counts = held_doubles(s->images);
  for (int64_t i = 0; i < s->images * s->rows; ++i) {
    const double* row = &given[i * COLUMNS];
    if (!(row[score_index] > threshold) || (id_index >= 0 && row[id_index] < 0)) continue;
    const int64_t slot = i - i % s->rows + (int64_t)s->counts[i / s->rows]++;
    memcpy(&s->data[slot * COLUMNS], row, COLUMNS * sizeof *row);
    s->sources[slot] = (double)(i % s->rows);
  }

  const Tensor* data = held(s->dtype, SHAPE(s->images, s->rows, COLUMNS), s->layout, NULL);
  const Tensor* sources = held(INT32, SHAPE(s->images, s->rows), s->layout, NULL);
  const Tensor* counts = held(INT32, SHAPE(s->images), s->layout, NULL);
  const cull_tvm_filter_options options = {sizeof options, live ? 9 : threshold, id_index,
                                           score_index};
  const cull_tvm_filter_tensors t = {sizeof t,
                                     &held(s->dtype, 3, data->shape, s->layout, given)->dl,
                                     live ? scalar(FLOAT32, threshold) : NULL,
                                     &data->dl,
                                     &sources->dl,
                                     &counts->dl};
  cull_tvm_filter* filter = NULL;
  size_t bytes = 0;
  assert_ok(cull_tvm_filter_create(context, &options, &filter));
  assert_ok(cull_tvm_filter_workspace_size(filter, &t, &bytes));
  const Tensor* workspace = held_workspace(bytes, 1024 + 4 * (double)(s->images * (s->rows + 1)));
  assert_ok(cull_tvm_filter_run(filter, &t, workspace_data(workspace), bytes, stream));
  assert_holds(counts, s->counts);
  assert_holds(sources, s->sources);
  assert_holds(data, s->data);
  cull_tvm_filter_destroy(filter);
  s->tensors.data = &data->dl, s->tensors.indices = &sources->dl,
  s->tensors.valid_counts = &counts->dl;
}

/* Gives the kept rows, padded with -1. */
static int64_t* kept_rows(const Scene* s, double iou, int64_t cap) {
  const cull_tvm_nms_options* o = &s->options;
  Job job = job_new((int)s->images, (int)s->rows);
  job.box_type = job.score_type = s->dtype;
  job.options.iou_threshold = iou;
  job.options.iou_inclusive = 1;
  job.options.score_threshold = 0;
  job.options.max_candidates = o->top_k > 0 ? o->top_k : CULL_NO_LIMIT;
  job.options.max_output = !(iou > 0) ? 0 : cap > 0 ? cap : CULL_NO_LIMIT;
  job.classes = allocate((size_t)(s->images * s->rows), sizeof(double));
  for (int64_t i = 0; i < s->images * s->rows; ++i) {
    const double* row = &s->data[i * COLUMNS];
    memcpy(&job.boxes[4 * i], row + o->coord_start, 4 * sizeof *row);
    job.scores[i] = row[o->score_index];
    job.classes[i] = o->force_suppress || o->id_index < 0 ? 0 : row[o->id_index];
  }
  int64_t* kept = oracle_nms(&job);
  for (int64_t i = 0; iou <= 0 && i < s->images * s->rows; ++i) {
    if (s->sources[i] >= 0) kept[i] = i % s->rows;
  }
  job_free(&job);
  return kept;
}

static int64_t rank_of(const Scene* s, int64_t first, int64_t row) {
  const double* scores = &s->data[first * COLUMNS + s->options.score_index];
  int64_t rank = 0;
  for (int64_t other = 0; other < s->rows; ++other) {
    const double own = scores[row * COLUMNS], theirs = scores[other * COLUMNS];
    rank += theirs > own || (theirs == own && other < row);
  }
  return rank;
}

static void check_nms(Scene* s, Random* random) {
  const double overlaps[] = {0.5, 0.5, 0.25, 0.75, 1, 2, 0, -1, NAN};
  const int64_t caps[] = {-1, 0, 7, 1300}, slots = s->images * s->rows;
  const int live = below(random, 3) == 0;
  const double iou = overlaps[below(random, live ? 9 : 8)];
  const int64_t cap = PICK(random, caps);
  cull_tvm_nms_options* o = &s->options;
  cull_tvm_nms_tensors* t = &s->tensors;
  o->top_k = s->rows > 9000 ? 400 : PICK(random, caps);
  o->force_suppress = below(random, 2);
  o->invalid_to_bottom = below(random, 2);
  o->iou_threshold = live ? 0.1 : iou;
  o->max_output_size = live ? 1 : cap;
  if (live)
    t->iou_threshold = scalar(FLOAT64, iou), t->max_output_size = scalar(INT32, (double)cap);

  double *indices = minus_ones(slots), *rows = minus_ones(slots * COLUMNS),
         *boxes = minus_ones(4 * slots);
  double *scores = minus_ones(slots), *classes = minus_ones(slots),
         *counts = held_doubles(s->images);
  int64_t* kept = kept_rows(s, iou, cap);
  for (int64_t i = 0; i < slots; ++i) {
    if (kept[i] < 0) continue;
    const int64_t first = i - i % s->rows;
    const int64_t slot = o->invalid_to_bottom || iou <= 0 ? i : first + rank_of(s, first, kept[i]);
    const double* row = &s->data[(first + kept[i]) * COLUMNS];
    ++counts[i / s->rows];
    indices[i] = s->sources[first + kept[i]];
    memcpy(&rows[slot * COLUMNS], row, COLUMNS * sizeof *row);
    memcpy(&boxes[4 * slot], row + o->coord_start, 4 * sizeof *row);
    scores[slot] = row[o->score_index];
    classes[slot] = o->id_index < 0 ? 0 : row[o->id_index];
  }
  free(kept);

  const Tensor* out_indices = held(INT32, SHAPE(s->images, s->rows), s->layout, NULL);
  const Tensor* out_data = held(s->dtype, SHAPE(s->images, s->rows, COLUMNS), s->layout, NULL);
  const Tensor* out_boxes = held(s->dtype, SHAPE(s->images, s->rows, 4), s->layout, NULL);
  const Tensor* out_scores = held(s->dtype, SHAPE(s->images, s->rows), s->layout, NULL);
  const Tensor* out_classes = held(s->dtype, SHAPE(s->images, s->rows), s->layout, NULL);
  const Tensor* out_counts = held(INT32, SHAPE(s->images, 1), s->layout, NULL);
  t->out_indices = &out_indices->dl, t->out_data = &out_data->dl, t->out_boxes = &out_boxes->dl;
  t->out_scores = &out_scores->dl, t->out_classes = &out_classes->dl, t->counts = &out_counts->dl;
  cull_tvm_nms* nms = NULL;
  size_t bytes = 0;
  assert_ok(cull_tvm_nms_create(context, o, &nms));
  assert_ok(cull_tvm_nms_workspace_size(nms, t, &bytes));
  const Tensor* workspace = held_workspace(bytes, 0x1p20 + 160 * (double)slots);
  assert_ok(cull_tvm_nms_run(nms, t, workspace_data(workspace), bytes, stream));
  assert_holds(out_counts, counts);
  assert_holds(out_indices, indices);
  assert_holds(out_data, rows);
  assert_holds(out_boxes, boxes);
  assert_holds(out_scores, scores);
  assert_holds(out_classes, classes);
  cull_tvm_nms_destroy(nms);
}

static void check_pair(const int* size, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  Scene s = {size[0], size[1], PICK(random, dtypes), below(random, 4) ? DENSE : SCATTERED,
             .tensors = {.struct_size = sizeof s.tensors}};
  assert_ok(cull_tvm_nms_options_init(&s.options, sizeof s.options));
  if (below(random, 2)) {
    s.options.coord_start = 0;
    s.options.score_index = 5;
    s.options.id_index = below(random, 2) ? 6 : -1;
  }
  check_filter(&s, random);
  check_nms(&s, random);
  release_all();
}

static void check_sizes(int rounds, uint64_t seed) {
  const int sizes[][2] = {{0, 4}, {2, 0}, {1, 1}, {3, 100}, {140, 40}, {2, 900}, {2, 4000}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) check_pair(sizes[i % LENGTH(sizes)], &random);
}

void random_tvm_case(Random* random, int most) {
  int size[2];
  size[0] = below(random, 3);
  size[1] = below(random, most);
  check_pair(size, random);
}

TEST(each_path_once) { check_sizes(3, 1); }

TEST(random_rows_and_options) { check_sizes(25, 2); }

TEST(long_images) {
  Random random = {3};
  for (int i = 0; i < 5; ++i) check_pair((const int[]){1, i == 0 ? 270000 : 70000}, &random);
}

static Tensor* counts;

static void assert_nothing_written(void) { assert_untouched(counts); }

#define assert_refused(run, field, value, words) \
  assert_refused_with(field, value, run, CULL_INVALID_ARGUMENT, words, assert_nothing_written)

TEST(bad_input) {
  Tensor* data = held(FLOAT32, SHAPE(2, 9, 6), DENSE, NULL);
  const DLTensor* wrong = &held(INT32, SHAPE(2, 8), DENSE, NULL)->dl;
  counts = held(INT32, SHAPE(2), DENSE, NULL);
  cull_tvm_filter* filter = NULL;
  cull_tvm_nms* nms = NULL;
  cull_tvm_nms_options options;
  assert_ok(cull_tvm_nms_options_init(&options, sizeof options));
  assert_refused(cull_tvm_nms_create(context, &options, &nms), options.iou_threshold, NAN, "iou");
  assert_refused(cull_tvm_nms_create(context, &options, &nms), options.score_index, -1,
                 "score_index");
  assert_ok(cull_tvm_nms_create(context, NULL, &nms));
  assert_ok(cull_tvm_filter_create(context, NULL, &filter));

  cull_tvm_filter_tensors f = {.struct_size = sizeof f, .data = &data->dl, .counts = &counts->dl};
  cull_tvm_nms_tensors n = {.struct_size = sizeof n, .data = &data->dl, .counts = &counts->dl};
  int32_t ndim = 0;
  int64_t shapes[2][3] = {{0}};
  assert_ok(cull_tvm_filter_output_shape(filter, &f, &ndim, shapes[0]));
  assert_ok(cull_tvm_nms_output_shape(nms, &n, &ndim, shapes[1]));
  for (int i = 0; i < 2; ++i) assert_memory_equal(shapes[i], data->shape, sizeof shapes[i]);
#define FILTER cull_tvm_filter_run(filter, &f, NULL, 0, stream)
#define NMS cull_tvm_nms_run(nms, &n, NULL, 0, stream)
  assert_refused(FILTER, data->dl.ndim, 1, "data: expected shape [B, N, K]");
  assert_refused(FILTER, data->shape[2], 1, "score_index: expected 1 column of data");
  assert_refused(FILTER, f.out_indices, wrong, "out_indices: expected shape [2, 9]");
  assert_refused(FILTER, f.out_data, f.data, "overlaps data");
  assert_refused(NMS, data->shape[2], 5, "coord_start: expected 4 columns of data");
  assert_refused(NMS, n.valid_counts, wrong, "valid_counts: expected shape [2]");
  assert_refused(NMS, n.indices, wrong, "indices: expected shape [2, 9]");
  assert_refused(NMS, n.max_output_size, wrong, "max_output_size: expected one element");
  assert_refused(NMS, n.out_boxes, n.data, "out_boxes: expected shape [2, 9, 4]");
  cull_tvm_filter_destroy(filter);
  cull_tvm_nms_destroy(nms);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(random_rows_and_options),
      cmocka_unit_test(long_images),
      cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
