/* Inputs whose right result is known without the oracle. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "boxes/scenes.h"
#include "nms/job.h"
#include "nms/oracle.h"

#define DOUBLES(...) copy_of((const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}))
#define BOXES(...) \
  job_of((const double[]){__VA_ARGS__}, LENGTH(((const double[]){__VA_ARGS__})) / 4)
/* Lists every slot. */
#define assert_keeps(job, ...) \
  check_case(&(job), (const int64_t[]){__VA_ARGS__}, LENGTH(((const int64_t[]){__VA_ARGS__})))

/* Rows of `width` values become rows of `new_width`, filled up with NaN. */
static double* widened(const double* values, int rows, int64_t width, int64_t new_width) {
  double* wider = allocate((size_t)(rows * new_width), sizeof *wider);
  for (int64_t i = 0; i < rows * new_width; ++i) {
    wider[i] = i % new_width < width ? values[i / new_width * width + i % new_width] : NAN;
  }
  return wider;
}

/* Also checks the oracle, and the case among enough unscored boxes to take a large image's path. */
static void check_case(Job* job, const int64_t* expected, int length) {
  enum { LARGE = 3000 };
  assert_int_equal(length, job->images * job->slots);
  assert_job_gives(job, expected);
  assert_job_matches_oracle(job);

  Job large = *job;
  large.boxes_per_image = LARGE;
  large.boxes = widened(job->boxes, job->images, 4L * job->boxes_per_image, 4L * LARGE);
  large.scores = widened(job->scores, job->images, job->boxes_per_image, LARGE);
  if (job->classes) {
    large.classes = allocate(LARGE, sizeof(double));
    memcpy(large.classes, job->classes, (size_t)job->boxes_per_image * sizeof(double));
  }
  assert_job_gives(&large, expected);
  large.valid_counts = NULL; /* the small job's */
  job_free(&large);
}

static double* copy_of(const double* values, size_t bytes) {
  return memcpy(allocate(bytes, 1), values, bytes);
}

static Job job_of(const double* boxes, int count) {
  Job job = job_new(1, count);
  memcpy(job.boxes, boxes, 4 * (size_t)count * sizeof *boxes);
  job.unbatched = 1;
  return job;
}

static Job identical(int count) {
  Job job = job_new(1, count);
  for (int i = 0; i < count; ++i) job_set_box(&job, i, 0, 0, 8, 8);
  return job;
}

static Job disjoint(int images, int count) {
  Job job = job_new(images, count);
  for (int i = 0; i < images * count; ++i) job_set_box(&job, i, 10.0 * i, 0, 10.0 * i + 8, 8);
  return job;
}

/* Expects 0, step, 2 * step and so on. */
static void assert_keeps_every(Job* job, int step) {
  int64_t* expected = allocate((size_t)job->slots, sizeof *expected);
  for (int64_t i = 0; i < job->slots; ++i) {
    expected[i] = i * step < job->boxes_per_image ? i * step : -1;
  }
  assert_job_gives(job, expected);
  free(expected);
  job_free(job);
}

TEST(half_precision_areas_do_not_overflow) {
  Job job = BOXES(0, 0, 400, 400, 4, 4, 404, 404);
  job.box_type = job.score_type = FLOAT16;
  assert_keeps(job, 0, -1);
  job_free(&job);
}

TEST(ties_go_to_the_lower_index) {
  const int counts[] = {200, 150000};
  for (int i = 0; i < LENGTH(counts); ++i) {
    Job job = identical(counts[i]);
    for (int box = 0; box < counts[i]; ++box) job.scores[box] = 0.5;
    assert_keeps_every(&job, counts[i]);
  }
}

TEST(signed_zero_scores_tie) {
  Job job = disjoint(1, 4);
  free(job.scores);
  job.scores = DOUBLES(-0.0, 0.0, -0.0, 0.0);
  assert_keeps(job, 0, 1, 2, 3);
  job_free(&job);
}

TEST(iou_equal_to_the_threshold_drops_only_if_inclusive) {
  for (int tenths = 1; tenths <= 10; ++tenths) {
    Job job = BOXES(0, 0, 10, 1, 0, 0, tenths, 1);
    job.options.iou_threshold = tenths / 10.0;
    assert_keeps(job, 0, 1);
    job.options.iou_inclusive = 1;
    assert_keeps(job, 0, -1);
    job_free(&job);
  }
}

TEST(touching_boxes_survive_an_inclusive_zero) {
  Job job = BOXES(0, 0, 4, 4, 4, 0, 8, 4, 3.99, 3.99, 9, 9);
  job.options.iou_threshold = 0;
  job.options.iou_inclusive = 1;
  assert_keeps(job, 0, 1, -1);
  job_free(&job);
}

TEST(a_dropped_box_drops_nothing) {
  Job job = BOXES(0, 0, 10, 10, 3, 0, 13, 10, 6, 0, 16, 10);
  assert_keeps(job, 0, 2, -1);
  job_free(&job);
}

TEST(boxes_without_area_are_kept) {
  Job job = BOXES(5, 5, 5, 9, 0, 0, 10, 10, 5, 5, 5, 9);
  assert_keeps(job, 0, 1, 2);
  job_free(&job);
}

TEST(corners_may_be_flipped) {
  Job job = BOXES(10, 10, 0, 0, 1, 1, 10, 10);
  assert_keeps(job, 0, -1);
  job_free(&job);
}

TEST(the_format_decides_what_overlaps) {
  Job job = BOXES(10, 10, 10, 10, 10, 10, 9, 9, 15, 15, 0.5, 0.5, 5, 5, 15, 15);
  job.options.iou_threshold = 0.4;
  assert_keeps(job, 0, 1, 2, -1);
  job.options.box_format = CULL_BOX_XYWH;
  assert_keeps(job, 0, 2, -1, -1);
  job.options.box_format = CULL_BOX_CXCYWH;
  assert_keeps(job, 0, 2, 3, -1);
  job_free(&job);
}

TEST(a_nan_score_is_never_selected) {
  Job job = BOXES(0, 0, 9, 9, 0, 0, 9, 9, 20, 20, 29, 29);
  job.scores[0] = NAN;
  assert_keeps(job, 1, 2, -1);
  job_free(&job);
}

TEST(non_finite_boxes_never_drop) {
  Job job = BOXES(NAN, 0, 9, 9, 0, 0, 9, 9, 0, 0, 9, NAN, 0, 0, INFINITY, 9, 0, 0, INFINITY, 9);
  job.options.iou_threshold = 0;
  job.options.iou_inclusive = 1;
  assert_keeps(job, 0, 1, 2, 3, 4);
  job_free(&job);
}

TEST(overflowing_areas_never_drop) {
  Job job = BOXES(0, 0, 1e20, 1e20, 0, 0, 1e20, 1e20);
  job.box_type = FLOAT64;
  assert_keeps(job, 0, -1);
  job.box_type = FLOAT32;
  assert_keeps(job, 0, 1);
  job_free(&job);
}

TEST(subnormal_areas_still_drop) {
  Job job = BOXES(0, 0, 1e-22, 1e-22, 0, 0, 1e-22, 1e-22);
  assert_keeps(job, 0, -1);
  job_free(&job);
}

TEST(the_score_threshold_is_rounded_like_the_scores) {
  Job job = disjoint(1, 4);
  free(job.scores);
  job.scores = DOUBLES(0.3, -INFINITY, 0.4, -5);
  assert_keeps(job, 2, 0, 3, 1);
  job.options.score_threshold = 0.3;
  assert_keeps(job, 2, -1, -1, -1);
  job.options.score_inclusive = 1;
  assert_keeps(job, 2, 0, -1, -1);
  job_free(&job);
}

TEST(caps_apply_before_and_after_suppression) {
  Job job = BOXES(0, 0, 9, 9, 0, 0, 9, 9, 20, 0, 29, 9, 40, 0, 49, 9);
  job.options.max_candidates = 3;
  assert_keeps(job, 0, 2, -1, -1);
  job.options.max_candidates = INT64_MAX;
  job.options.max_output = 2;
  assert_keeps(job, 0, 2, -1, -1);
  job.options.max_output = 0;
  assert_keeps(job, -1, -1, -1, -1);
  job.options.max_output = CULL_NO_LIMIT;
  job.slots = 1;
  assert_keeps(job, 0);
  job_free(&job);
}

TEST(class_ids_are_compared_by_value) {
  Job job = identical(6);
  job.classes = DOUBLES(1, 0x1p32 + 1, -1, 0x1p32 + 1, -1, 0x1p52);
  assert_keeps(job, 0, 1, 2, 5, -1, -1);
  job.class_type = FLOAT64;
  assert_keeps(job, 0, 1, 2, 5, -1, -1);
  free(job.classes);
  job.classes = DOUBLES(0.0, -0.0, NAN, -NAN, 7, -7);
  job.class_type = FLOAT32;
  assert_keeps(job, 0, 2, 4, 5, -1, -1);
  job_free(&job);
}

TEST(valid_counts_are_clamped) {
  Job job = disjoint(3, 2);
  job.valid_counts = DOUBLES(-4, 1, 0x1p40);
  job.count_type = INT64;
  assert_keeps(job, -1, -1, 0, -1, 0, 1);
  job.valid_counts[0] = 0x1p63;
  job.count_type = UINT64;
  assert_keeps(job, 0, 1, 0, -1, 0, 1);
  job_free(&job);
}

TEST(no_boxes_clears_the_outputs) {
  Job job = job_new(1, 0);
  job.unbatched = 1;
  job.slots = 3;
  assert_keeps(job, -1, -1, -1);
  job_free(&job);
}

TEST(padding_is_minus_one) {
  Job job = identical(2);
  job.scores[0] = 0.1;
  job.scores[1] = 0.9;
  job.slots = 4;
  assert_keeps(job, 1, -1, -1, -1);
  job_free(&job);
}

TEST(large_scene_of_identical_pairs) {
  Job job = job_new(1, 400000);
  for (int i = 0; i < job.boxes_per_image; ++i) {
    const int x = i / 2 % 500 * 10;
    const int y = i / 2 / 500 * 10;
    job_set_box(&job, i, x, y, x + 8, y + 8);
  }
  assert_keeps_every(&job, 2);
}

TEST(large_chain) {
  Job job = job_new(1, 150000);
  Random random = {0};
  fill_scene(&job, CHAIN, &random);
  assert_keeps_every(&job, 2);
}

TEST(large_disjoint_scene) {
  Job job = disjoint(1, 800000);
  assert_keeps_every(&job, 1);
}

/* CUDA cannot be used after a fork, so this is for the CPU alone. */
TEST(a_forked_child_can_repeat_a_threaded_run) {
  Job job = job_new(8, 4000);
  Random random = {1};
  fill_scene(&job, CLUSTERS, &random);
  Call call = call_new(&job);
  int64_t* expected = oracle_nms(&job);
  assert_ok(call_run(&call));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    memset(call.indices->dl.data, DIRT, call.indices->bytes);
    _exit(call_run(&call) != CULL_OK ||
          memcmp(call.indices->dl.data, expected, call.indices->bytes) != 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  assert_int_equal(status, 0);
  free(expected);
  call_free(&call);
  job_free(&job);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest cpu_tests[] = {
      cmocka_unit_test(a_forked_child_can_repeat_a_threaded_run),
  };
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(half_precision_areas_do_not_overflow),
      cmocka_unit_test(ties_go_to_the_lower_index),
      cmocka_unit_test(signed_zero_scores_tie),
      cmocka_unit_test(iou_equal_to_the_threshold_drops_only_if_inclusive),
      cmocka_unit_test(touching_boxes_survive_an_inclusive_zero),
      cmocka_unit_test(a_dropped_box_drops_nothing),
      cmocka_unit_test(boxes_without_area_are_kept),
      cmocka_unit_test(corners_may_be_flipped),
      cmocka_unit_test(the_format_decides_what_overlaps),
      cmocka_unit_test(a_nan_score_is_never_selected),
      cmocka_unit_test(non_finite_boxes_never_drop),
      cmocka_unit_test(overflowing_areas_never_drop),
      cmocka_unit_test(subnormal_areas_still_drop),
      cmocka_unit_test(the_score_threshold_is_rounded_like_the_scores),
      cmocka_unit_test(caps_apply_before_and_after_suppression),
      cmocka_unit_test(class_ids_are_compared_by_value),
      cmocka_unit_test(valid_counts_are_clamped),
      cmocka_unit_test(no_boxes_clears_the_outputs),
      cmocka_unit_test(padding_is_minus_one),
      cmocka_unit_test(large_scene_of_identical_pairs),
      cmocka_unit_test(large_chain),
      cmocka_unit_test(large_disjoint_scene),
  };
  open_device(argc, argv);
  const int failures =
      device.device_type == kDLCPU ? cmocka_run_group_tests(cpu_tests, NULL, NULL) : 0;
  return failures + cmocka_run_group_tests(tests, NULL, close_device);
}
