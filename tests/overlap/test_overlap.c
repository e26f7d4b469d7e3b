/* Pairwise overlaps: known values, seeded scenes against the oracle, and bad input. */
#include <math.h>
#include <stdlib.h>

#include "boxes/scenes.h"
#include "stress/cases.h"
#include "support/held.h"

static const double DEGREE = 3.14159265358979323846 / 180;

/* Gives [images, rows, columns], which lasts until release_all. */
static double* overlaps_of(const Measure* measure, int images, int rows, const double* boxes,
                           int columns, const double* others, Layout layout) {
  const int width = columns_of(measure->format);
  const cull_overlap_options options = {sizeof options, measure->format, measure->metric};
  const Tensor* out = held(FLOAT64, SHAPE(images, rows, columns), layout, NULL);
  const cull_overlap_tensors tensors = {
      sizeof tensors, &held(measure->dtype, SHAPE(images, rows, width), layout, boxes)->dl,
      &held(measure->dtype, SHAPE(images, columns, width), layout, others)->dl, &out->dl};
  cull_overlap* overlap = NULL;
  assert_ok(cull_overlap_create(context, &options, &overlap));
  assert_ok(cull_overlap_run(overlap, &tensors, NULL, 0, stream));
  double* values = held_values(out);
  cull_overlap_destroy(overlap);
  return values;
}

#define ROW(...) ((const double[]){__VA_ARGS__})

static void assert_pair(int32_t format, int32_t metric, const double* a, const double* b,
                        double expected, double tolerance) {
  const Measure measure = {format, metric, FLOAT32};
  const double got = overlaps_of(&measure, 1, 1, a, 1, b, DENSE)[0];
  release_all();
  if (isnan(got) || fabs(got - expected) > tolerance) fail_msg("got %.9g, not %.9g", got, expected);
}

TEST(known_values) {
  assert_pair(CULL_BOX_XYXY, CULL_METRIC_IOS, ROW(0, 0, 8, 8), ROW(7, 0, 9, 1), 0.5, 0);
  assert_pair(CULL_BOX_XYXY, CULL_METRIC_DIOU, ROW(0, 0, 3, 3), ROW(1, 0, 4, 3), 0.46, 1e-7);
  assert_pair(CULL_BOX_XYXY, CULL_METRIC_DIOU, ROW(0, 0, 1, 3), ROW(3, 0, 4, 3), -0.36, 1e-7);
  assert_pair(CULL_BOX_XYZXYZ, CULL_METRIC_IOU, ROW(0, 0, 0, 2, 2, 2), ROW(3, 3, 3, 1, 1, 1),
              1 / 15.0, 1e-8);
  assert_pair(CULL_BOX_XYZXYZ, CULL_METRIC_IOU, ROW(0, 0, 0, 2, 2, 2), ROW(0, 0, 2, 2, 2, 4), 0, 0);
  assert_pair(CULL_BOX_LIDAR, CULL_METRIC_IOU, ROW(0, 0, NAN, 4, 2, 0, 0),
              ROW(0, 0, 50, 4, 2, 1, 90 * DEGREE), 1 / 3.0, 1e-6);
}

TEST(a_positive_angle_turns_x_toward_y) {
  const double* const at_3_3 = ROW(3, 3, 1, 1, 0);
  assert_pair(CULL_BOX_CXCYWHR, CULL_METRIC_IOS, ROW(0, 0, 20, 2, 45 * DEGREE), at_3_3, 1, 1e-6);
  assert_pair(CULL_BOX_CXCYWHR, CULL_METRIC_IOS, ROW(0, 0, 20, 2, -45 * DEGREE), at_3_3, 0, 0);
}

TEST(rotated_coincident_edges) {
  for (int degrees = -360; degrees <= 360; ++degrees) {
    const double* const box = ROW(3000, 2000, 300, 20, degrees * DEGREE);
    assert_pair(CULL_BOX_CXCYWHR, CULL_METRIC_IOU, box, box, 1, 0);
    assert_pair(CULL_BOX_CXCYWHR, CULL_METRIC_IOU, box,
                ROW(3000, 2000, 20, 300, (degrees + 90) * DEGREE), 1, 1e-4);
  }
}

TEST(rotated_boxes_are_not_their_hulls) {
  assert_pair(CULL_BOX_CXCYWHR, CULL_METRIC_IOU, ROW(0, 0, 100, 4, 45 * DEGREE),
              ROW(0, 0, 100, 4, -45 * DEGREE), 16 / 784.0, 1e-6);
}

static void check_pair(const Measure* measure, const double* a_row, const double* b_row,
                       double got) {
  const Box a = read_box(measure, a_row);
  const Box b = read_box(measure, b_row);
  const double expected = overlap_of(measure, &a, &b).value;
  int right = got == expected;
  if (is_rotated(measure->format) && a.finite && b.finite && !apart(&a, &b)) {
    right = got == rounded_overlap_of(measure, &b, &a).value && got >= 0 && got <= 1 &&
            (!is_promised(measure, &a, &b) || fabs(got - expected) <= ROTATED_TOLERANCE);
  }
  if (!right) {
    fail_msg("format %d, metric %d: got %.9g, not %.9g", measure->format, measure->metric, got,
             expected);
  }
}

static void check_scene(const int* size, Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT64, FLOAT16, BFLOAT16};
  const int64_t images = size[0], rows = size[1], columns = size[2];
  cull_nms_options options = {.iou_threshold = 0.5};
  pick_geometry(&options, random);
  const Measure measure = {options.box_format, options.metric, PICK(random, dtypes)};
  const int64_t width = columns_of(measure.format);
  /* Both sides start at the same boxes, so that many pairs meet. */
  const double* boxes =
      random_boxes(&options, measure.dtype, 1, size[0] * (size[1] + size[2]), random);
  const double* got = overlaps_of(&measure, size[0], size[1], boxes, size[2], boxes,
                                  below(random, 3) ? DENSE : SCATTERED);
  for (int64_t i = 0; i < images * rows * columns; ++i) {
    const int64_t other = i / columns / rows * columns + i % columns;
    check_pair(&measure, &boxes[i / columns * width], &boxes[other * width], got[i]);
  }
  release_all();
}

static void check_scenes(int rounds, uint64_t seed) {
  const int sizes[][3] = {{0, 4, 4},    {2, 0, 3},    {2, 3, 0},
                          {3, 33, 129}, {1, 70, 600}, {5, 300, 60}};
  Random random = {seed};
  for (int i = 0; i < rounds * LENGTH(sizes); ++i) check_scene(sizes[i % LENGTH(sizes)], &random);
}

void random_overlap_case(Random* random, int most) {
  int size[3];
  size[0] = below(random, 3);
  size[1] = below(random, 6 + most / 64);
  size[2] = below(random, 6 + most / 8);
  check_scene(size, random);
}

TEST(each_path_once) { check_scenes(2, 1); }

TEST(random_scenes) { check_scenes(30, 2); }

static Tensor* out;

static void assert_nothing_written(void) { assert_untouched(out); }

#define assert_refused(field, value, status, words)                                                \
  assert_refused_with(field, value, cull_overlap_run(overlap, &t, NULL, 0, stream), status, words, \
                      assert_nothing_written)

TEST(bad_input) {
  cull_overlap* overlap = NULL;
  cull_overlap_options options;
  assert_ok(cull_overlap_options_init(&options, sizeof options));
  options.box_format = CULL_BOX_LIDAR;
  options.metric = CULL_METRIC_DIOU;
  assert_status(cull_overlap_create(context, &options, &overlap), CULL_UNSUPPORTED, "rotated");
  options.metric = CULL_METRIC_IOS;
  assert_ok(cull_overlap_create(context, &options, &overlap));

  Tensor* boxes = held(FLOAT32, SHAPE(2, 3, 7), DENSE, NULL);
  Tensor* others = held(FLOAT16, SHAPE(2, 5, 9), DENSE, NULL);
  out = held(FLOAT32, SHAPE(2, 3, 5), DENSE, NULL);
  cull_overlap_tensors t = {sizeof t, &boxes->dl, &others->dl, &out->dl};
  int32_t ndim = 0;
  int64_t shape[3] = {0};
  assert_ok(cull_overlap_output_shape(overlap, &t, &ndim, shape));
  assert_true(ndim == 3 && shape[0] == 2 && shape[1] == 3 && shape[2] == 5);
  assert_refused(t.others, NULL, CULL_INVALID_ARGUMENT, "others: expected a tensor");
  assert_refused(t.overlaps, NULL, CULL_INVALID_ARGUMENT, "overlaps: expected a tensor");
  assert_refused(boxes->shape[2], 6, CULL_INVALID_ARGUMENT, "[B, N, 7 or more], got [2, 3, 6]");
  assert_refused(others->shape[0], 1, CULL_INVALID_ARGUMENT, "as many images");
  assert_refused(out->shape[2], 3, CULL_INVALID_ARGUMENT, "overlaps: expected shape [2, 3, 5]");
  boxes->shape[1] = 1 << 20;
  assert_refused(others->shape[1], 1 << 20, CULL_UNSUPPORTED, "2^40 pairs");
  cull_overlap_destroy(overlap);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(known_values),
      cmocka_unit_test(a_positive_angle_turns_x_toward_y),
      cmocka_unit_test(rotated_coincident_edges),
      cmocka_unit_test(rotated_boxes_are_not_their_hulls),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(random_scenes),
      cmocka_unit_test(bad_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
