/* The soft mode of TVM's NMS against a plain loop, and what it refuses. */
#include <math.h>
#include <string.h>

#include "stress/cases.h"
#include "support/held.h"
#include "support/random.h"

enum { ID, SCORE, X1, Y1, X2, Y2, COLUMNS };

static double iou_of(const double* a, const double* b) {
  const double inter = fmax(fmin(a[X2], b[X2]) - fmax(a[X1], b[X1]), 0) *
                       fmax(fmin(a[Y2], b[Y2]) - fmax(a[Y1], b[Y1]), 0);
  return inter / ((a[X2] - a[X1]) * (a[Y2] - a[Y1]) + (b[X2] - b[X1]) * (b[Y2] - b[Y1]) - inter);
}

/* Writes one image's kept rows and their places, and counts them. */
static int decay(const cull_tvm_nms_options* o, int64_t cap, const double* rows, int valid,
                 double* kept, double* places) {
  double* scores = held_doubles(valid);
  for (int64_t i = 0; i < valid; ++i) {
    int64_t rank = 0;
    for (int64_t j = 0; j < valid; ++j)
      rank += rows[j * COLUMNS + SCORE] > rows[i * COLUMNS + SCORE];
    scores[i] = o->top_k > 0 && rank >= o->top_k ? 0 : rows[i * COLUMNS + SCORE];
  }
  int64_t count = 0;
  for (; valid > 0 && (cap <= 0 || count < cap); ++count) {
    int64_t best = 0;
    for (int i = 1; i < valid; ++i) best = scores[i] > scores[best] ? i : best;
    if (scores[best] <= o->score_threshold) break;
    double* row = memcpy(&kept[count * COLUMNS], &rows[best * COLUMNS], COLUMNS * sizeof *rows);
    row[SCORE] = scores[best];
    places[count] = (double)best;
    scores[best] = 0;
    for (int64_t i = 0; i < valid; ++i) {
      if (!o->force_suppress && rows[i * COLUMNS + ID] != row[ID]) continue;
      const double iou = iou_of(row, &rows[i * COLUMNS]);
      scores[i] *= iou >= o->iou_threshold ? 0 : exp(-0.5 * iou * iou / o->soft_nms_sigma);
    }
  }
  return (int)count;
}

static void check_random(int64_t images, int64_t rows, Random* random) {
  const int64_t caps[] = {-1, 0, 7, 1300}, slots = images * rows;
  const double overlaps[] = {0.25, 0.5, 2}, floors[] = {0, 0.2};
  cull_tvm_nms_options o;
  assert_ok(cull_tvm_nms_options_init(&o, sizeof o));
  o.soft_nms_sigma = uniform(random, 0.1, 1);
  o.score_threshold = PICK(random, floors);
  o.iou_threshold = PICK(random, overlaps);
  o.top_k = PICK(random, caps);
  o.force_suppress = below(random, 2);
  const int64_t cap = PICK(random, caps);
  const int live = below(random, 2);
  o.max_output_size = live ? 1 : cap;

  double *data = held_doubles(slots * COLUMNS), *kept = held_doubles(slots * COLUMNS);
  double *places = held_doubles(slots), *valid = held_doubles(images),
         *counts = held_doubles(images);
  for (double* row = data; row < data + slots * COLUMNS; row += COLUMNS) {
    row[ID] = below(random, 2), row[SCORE] = uniform(random, -0.1, 1);
    row[X1] = uniform(random, 0, 200), row[X2] = row[X1] + uniform(random, 10, 40);
    row[Y1] = uniform(random, 0, 200), row[Y2] = row[Y1] + uniform(random, 10, 40);
  }
  fill(kept, slots * COLUMNS, -1);
  fill(places, slots, -1);
  for (int64_t i = 0; i < images; ++i) {
    valid[i] = (double)(rows - below(random, (int)rows / 4 + 1));
    const int64_t first = i * rows;
    counts[i] = decay(&o, cap, &data[first * COLUMNS], (int)valid[i], &kept[first * COLUMNS],
                      &places[first]);
  }

  const Layout layout = below(random, 4) ? DENSE : SCATTERED;
  const Tensor* out_data = held(FLOAT64, SHAPE(images, rows, COLUMNS), layout, NULL);
  const Tensor* out_indices = held(INT32, SHAPE(images, rows), layout, NULL);
  const Tensor* out_counts = held(INT32, SHAPE(images), layout, NULL);
  const cull_tvm_nms_tensors t = {.struct_size = sizeof t,
                                  .data = &held(FLOAT64, 3, out_data->shape, layout, data)->dl,
                                  .valid_counts = &held(INT32, SHAPE(images), layout, valid)->dl,
                                  .max_output_size = live ? scalar(INT32, (double)cap) : NULL,
                                  .out_indices = &out_indices->dl,
                                  .out_data = &out_data->dl,
                                  .counts = &out_counts->dl};
  cull_tvm_nms* nms = NULL;
  size_t bytes = 0;
  assert_ok(cull_tvm_nms_create(context, &o, &nms));
  assert_ok(cull_tvm_nms_workspace_size(nms, &t, &bytes));
  const Tensor* workspace = held_workspace(bytes, 0x1p20 + 160 * (double)slots);
  assert_ok(cull_tvm_nms_run(nms, &t, workspace_data(workspace), bytes, stream));
  assert_holds(out_counts, counts);
  assert_holds(out_indices, places);
  expect_near(out_data, kept, 1e-11, "out_data");
  cull_tvm_nms_destroy(nms);
  release_all();
}

void random_tvm_soft_case(Random* random, int most) {
  const int images = below(random, 3);
  check_random(images, below(random, most / 2), random);
}

TEST(each_path_once) {
  const int sizes[][2] = {{0, 4}, {2, 0}, {1, 1}, {3, 100}, {140, 20}, {1, 1800}};
  Random random = {1};
  for (int i = 0; i < 8 * LENGTH(sizes); ++i) {
    check_random(sizes[i % LENGTH(sizes)][0], sizes[i % LENGTH(sizes)][1], &random);
  }
}

TEST(bad_input) {
  cull_tvm_nms* nms = NULL;
  cull_tvm_nms_options o;
  assert_ok(cull_tvm_nms_options_init(&o, sizeof o));
  o.soft_nms_sigma = NAN;
  assert_status(cull_tvm_nms_create(context, &o, &nms), CULL_INVALID_ARGUMENT, "soft_nms_sigma");
  o.soft_nms_sigma = 0.5;
  o.score_threshold = -1;
  assert_status(cull_tvm_nms_create(context, &o, &nms), CULL_INVALID_ARGUMENT, "score_threshold");
  o.score_threshold = 0;
  assert_ok(cull_tvm_nms_create(context, &o, &nms));
  const Tensor* counts = held(INT32, SHAPE(1), DENSE, NULL);
  const cull_tvm_nms_tensors t = {.struct_size = sizeof t,
                                  .data = &held(FLOAT32, SHAPE(1, 2, COLUMNS), DENSE, NULL)->dl,
                                  .iou_threshold = scalar(FLOAT32, 0.5),
                                  .counts = &counts->dl};
  assert_status(cull_tvm_nms_run(nms, &t, NULL, 0, stream), CULL_UNSUPPORTED, "soft_nms_sigma");
  assert_untouched(counts);
  cull_tvm_nms_destroy(nms);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_path_once), cmocka_unit_test(bad_input)};
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
