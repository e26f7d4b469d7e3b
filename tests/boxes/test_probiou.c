/* ProbIoU of awkward pairs, and that NMS prunes none of them wrongly at any threshold. */
#include <math.h>
#include <string.h>

#include "nms/job.h"
#include "support/held.h"

static const double PI = 3.14159265358979323846;

typedef double Pair[2][5];

/* Lasts until release_all. */
static const double* probious_of(DLDataType dtype, Pair* pairs, int64_t count) {
  const cull_overlap_options options = {sizeof options, CULL_BOX_CXCYWHR, CULL_METRIC_PROBIOU};
  const DLTensor* both = &held(dtype, SHAPE(count, 2, 5), DENSE, pairs[0][0])->dl;
  const Tensor* out = held(FLOAT64, SHAPE(count, 2, 2), DENSE, NULL);
  const cull_overlap_tensors tensors = {sizeof tensors, both, both, &out->dl};
  cull_overlap* overlap = NULL;
  assert_ok(cull_overlap_create(context, &options, &overlap));
  assert_ok(cull_overlap_run(overlap, &tensors, NULL, 0, stream));
  double* values = held_values(out);
  cull_overlap_destroy(overlap);
  for (int64_t i = 0; i < count; ++i) {
    assert_true(values[4 * i + 1] == values[4 * i + 2]);
    values[i] = values[4 * i + 1];
  }
  return values;
}

static void assert_probiou(Pair pair, double expected, double tolerance) {
  for (int is_wide = 0; is_wide < 2; ++is_wide) {
    const double got = probious_of(is_wide ? FLOAT64 : FLOAT32, (Pair*)pair, 1)[0];
    if (!(fabs(got - expected) <= tolerance)) fail_msg("got %.9g, not %.9g", got, expected);
  }
  release_all();
}

TEST(known_values) {
  assert_probiou((Pair){{0, 0, 2000, 0.25, 0.6}, {0, 0, 2000, 0.5, 0.6}}, 0.6751, 5e-5);
  assert_probiou((Pair){{0, 0, 2, 2, 0}, {0, 0, 4, 4, 1}}, 1 - sqrt(0.2), 1e-6);
  assert_probiou((Pair){{0, 0, 8, 2, 0}, {0, 0, -2, 8, PI / 2}}, 1, 1e-4);
  /* These two do not meet. */
  assert_probiou((Pair){{0, 0, 2, 2, 0}, {3, 0, 2, 2, 0}}, 1 - sqrt(1 - exp(-27 / 8.0)), 1e-6);
  assert_probiou((Pair){{0, 0, 2, 2, 0}, {1e6, 0, 2, 2, 0}}, 0, 0);
}

TEST(a_box_with_itself) {
  const double sides[] = {1e-15, 1e-3, 1, 2000, 1e15};
  for (int i = 0; i < LENGTH(sides) * LENGTH(sides); ++i) {
    Pair pair = {{3e6, -7, sides[i / LENGTH(sides)], sides[i % LENGTH(sides)], 0.37 * i}};
    memcpy(pair[1], pair[0], sizeof pair[0]);
    assert_probiou(pair, 1, 0);
  }
}

TEST(boxes_without_an_area_overlap_nothing) {
  const double oddities[] = {NAN, INFINITY, -INFINITY};
  for (int i = 0; i < 5 * LENGTH(oddities); ++i) {
    Pair pair = {{0, 0, 4, 2, 1}, {0, 0, 4, 2, 1}};
    pair[0][i % 5] = oddities[i / 5];
    assert_probiou(pair, 0, 0);
  }
  assert_probiou((Pair){{0, 0, 4, 0, 1}, {0, 0, 4, 0, 1}}, 0, 0);
  assert_probiou((Pair){{0, 0, 0, 0, 0}, {0, 0, 4, 2, 0}}, 0, 0);
}

static double between_powers(Random* random, double least, double most) {
  return exp(uniform(random, log(least), log(most)));
}

/* Pruning's bounds are tight where two boxes differ in one way alone, along an axis. */
static void draw_pair(Pair pair, DLDataType dtype, Random* random) {
  const double scales[] = {1, 1, 1, 100, 1e-12, 1e12, 1e-18, 1e17};
  const double scale = PICK(random, scales);
  double *a = pair[0], *b = pair[1];
  a[0] = a[1] = below(random, 4) ? 0 : 1000 * scale;
  a[2] = scale * uniform(random, 1, 2);
  a[3] = a[2] / (below(random, 3) ? between_powers(random, 1, below(random, 4) ? 100 : 1e4) : 1);
  a[4] = below(random, 2) ? below(random, 8) * PI / 4 : uniform(random, -4, 4);
  memcpy(b, a, sizeof pair[0]);
  const int changes = below(random, 2) ? 1 << below(random, 5) : below(random, 32);
  const double reach = below(random, 3) ? 3 : 300;
  for (int side = 0; side < 2; ++side) {
    if (changes & (1 << side)) b[2 + side] *= between_powers(random, 1 / reach, reach);
  }
  if (changes & 4) b[4] += between_powers(random, 1e-4, 2);
  for (int side = 0; side < 2; ++side) {
    if (!(changes & (8 << side))) continue;
    const double step = (a[2 + side] + b[2 + side]) * between_powers(random, 0.002, 3);
    b[0] += step * cos(a[4] + side * PI / 2);
    b[1] += step * sin(a[4] + side * PI / 2);
  }
  for (int i = 0; i < 10; ++i) pair[i / 5][i % 5] = representable(dtype, pair[i / 5][i % 5]);
}

static Job job_of_pairs(int count, DLDataType dtype, Random* random) {
  Job job = job_new(count, 2);
  job.box_type = dtype;
  job.options.box_format = CULL_BOX_CXCYWHR;
  job.options.metric = CULL_METRIC_PROBIOU;
  for (int i = 0; i < count; ++i) draw_pair(((Pair*)job.boxes)[i], dtype, random);
  return job;
}

TEST(pairs_are_near_the_formula) {
  Random random = {1};
  for (int is_wide = 0; is_wide < 2; ++is_wide) {
    Job job = job_of_pairs(100000, is_wide ? FLOAT64 : FLOAT32, &random);
    const Measure measure = {CULL_BOX_CXCYWHR, CULL_METRIC_PROBIOU, job.box_type};
    Pair* pairs = (Pair*)job.boxes;
    const double* got = probious_of(job.box_type, pairs, job.images);
    for (int i = 0; i < job.images; ++i) {
      const Box a = read_box(&measure, pairs[i][0]), b = read_box(&measure, pairs[i][1]);
      const double expected = overlap_of(&measure, &a, &b).value;
      const double tolerance = is_promised(&measure, &a, &b) ? ROTATED_TOLERANCE : 0.01;
      if (!(got[i] >= 0 && got[i] <= 1 && fabs(got[i] - expected) <= tolerance)) {
        fail_msg("pair %d has %.9g, not %.9g", i, got[i], expected);
      }
    }
    job_free(&job);
    release_all();
  }
}

TEST(pruning_is_exact_at_every_threshold) {
  enum { PAIRS = 5000 };
  static int64_t expected[PAIRS][2];
  Random random = {2};
  for (int i = 0; i < 2 * 101; ++i) {
    Job job = job_of_pairs(PAIRS, i % 2 ? FLOAT64 : FLOAT32, &random);
    const int percent = i / 2;
    job.options.iou_threshold = percent / 100.0;
    job.options.iou_inclusive = percent == 100 || below(&random, 2);
    job.options.suppression = below(&random, 2);
    const double threshold = rounded_to(job.box_type, job.options.iou_threshold);
    const double* overlaps = probious_of(job.box_type, (Pair*)job.boxes, PAIRS);
    for (int j = 0; j < PAIRS; ++j) {
      const int is_level = job.options.iou_inclusive && overlaps[j] == threshold && threshold > 0;
      expected[j][1] = overlaps[j] > threshold || is_level ? -1 : 1;
    }
    assert_job_gives(&job, expected[0]);
    job_free(&job);
    release_all();
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_values),
      cmocka_unit_test(a_box_with_itself),
      cmocka_unit_test(boxes_without_an_area_overlap_nothing),
      cmocka_unit_test(pairs_are_near_the_formula),
      cmocka_unit_test(pruning_is_exact_at_every_threshold),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
