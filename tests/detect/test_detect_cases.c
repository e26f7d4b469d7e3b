/* Small heads and letterboxes with known answers. */
#include <math.h>

#include "support/held.h"

static cull_detect_options options;
static cull_detect_tensors tensors;
static const Tensor *boxes, *classes, *indices;

static int set_up(void** state) {
  (void)state;
  tensors = (cull_detect_tensors){.struct_size = sizeof tensors};
  const cull_status status = cull_detect_options_init(&options, sizeof options);
  options.layout = CULL_CHANNELS_LAST;
  return status;
}

static int tear_down(void** state) {
  (void)state;
  release_all();
  return 0;
}

static const DLTensor* floats(int ndim, const int64_t* shape, const double* values) {
  return &held(FLOAT32, ndim, shape, DENSE, values)->dl;
}

static void letterbox_into_640(int64_t height, int64_t width) {
  double scale[2], offset[2], clip[2];
  assert_ok(cull_letterbox(640, 640, height, width, scale, offset, clip));
  tensors.scale = floats(SHAPE(1, 2), scale);
  tensors.offset = floats(SHAPE(1, 2), offset);
  tensors.clip = floats(SHAPE(1, 2), clip);
}

/* Runs one image, which must fill just `count` slots. */
static void detect_exactly(int64_t count) {
  const Tensor* counts = held(INT32, SHAPE(1), DENSE, NULL);
  const int64_t columns = options.box_format == CULL_BOX_CXCYWHR ? 5 : 4;
  boxes = held(FLOAT32, SHAPE(1, count, columns), DENSE, NULL);
  classes = held(INT32, SHAPE(1, count), DENSE, NULL);
  indices = held(INT32, SHAPE(1, count), DENSE, NULL);
  cull_detect* detect = NULL;
  cull_detect_tensors t = tensors;
  t.counts = &counts->dl;
  t.out_keypoints = NULL;
  t.out_indices = &held(INT32, SHAPE(1, count + 1), DENSE, NULL)->dl;
  assert_ok(cull_detect_create(context, &options, &detect));
  assert_ok(cull_detect_run(detect, &t, NULL, 0, stream));
  assert_holds(counts, VALUES((double)count));
  t.out_boxes = &boxes->dl, t.out_classes = &classes->dl, t.out_indices = &indices->dl;
  t.out_keypoints = tensors.out_keypoints;
  assert_ok(cull_detect_run(detect, &t, NULL, 0, stream));
  cull_detect_destroy(detect);
}

TEST(boxes_that_are_not_finite_are_removed) {
  tensors.head = floats(SHAPE(1, 3, 5), VALUES(100, 200, INFINITY, INFINITY, 0.9, NAN, 200, 20, 20,
                                               0.85, 300, 300, 40, 40, 0.8));
  letterbox_into_640(720, 1280);
  options.min_size = 1;
  detect_exactly(1);
  assert_holds(boxes, VALUES(560, 280, 640, 360));
}

TEST(empty_boxes_leave_the_cap_to_others) {
  tensors.head = floats(SHAPE(1, 4, 5), VALUES(50, 200, 0, 30, 0.9, 50, 200, 0, 30, 0.9, 50, 200, 0,
                                               30, 0.9, 300, 300, 40, 40, 0.8));
  options.min_size = 1;
  options.max_detections = options.max_per_level = 3;
  detect_exactly(1);
  assert_holds(indices, VALUES(3));
  options.caps_first = 1;
  detect_exactly(0);
}

TEST(quantised_bins_do_not_overflow) {
  const double last_cell[] = {127,  127, -128, -128, -128, 127, -128, -128, -128,
                              -128, 127, -128, 0,    0,    0,   0,    -127};
  double head[6][LENGTH(last_cell)];
  for (int cell = 0; cell < 6; ++cell) {
    for (int i = 0; i < LENGTH(last_cell); ++i) head[cell][i] = cell == 5 ? last_cell[i] : -128;
  }
  tensors.levels[0] = &held(INT8, SHAPE(1, 2, 3, 17), DENSE, head[0])->dl;
  options.decode = CULL_DECODE_DISTANCES;
  options.strides[0] = 8;
  options.bins = 4;
  options.quantization_scales[0] = 0.5;
  options.zero_points[0] = -128;
  detect_exactly(1);
  assert_holds(boxes, VALUES(16, 4, 36, 24));
  assert_holds(indices, VALUES(5));
}

TEST(a_keypoints_confidence_is_not_scaled) {
  const Tensor* keypoints = held(FLOAT32, SHAPE(1, 1, 1, 3), DENSE, NULL);
  tensors.head = floats(SHAPE(1, 1, 8), VALUES(320, 320, 40, 40, 0.9, 320, 320, 0.3));
  tensors.out_keypoints = &keypoints->dl;
  letterbox_into_640(1084, 2560);
  options.keypoint_count = 1;
  options.keypoint_size = 3;
  detect_exactly(1);
  assert_holds(keypoints, VALUES(1280, 544, 0.3F));
}

TEST(thin_boxes_have_a_probiou) {
  tensors.head =
      floats(SHAPE(1, 2, 6), VALUES(0, 0, 2000, 0.25, 0.9, 0.6, 0, 0, 2000, 0.5, 0.8, 0.6));
  options.box_format = CULL_BOX_CXCYWHR;
  options.metric = CULL_METRIC_PROBIOU;
  options.iou_threshold = 0.675;
  detect_exactly(1);
  options.iou_threshold = 0.6752;
  detect_exactly(2);
}

TEST(a_rotated_box_takes_two_scales) {
  tensors.head = floats(SHAPE(1, 1, 6), VALUES(20, 40, 8, 4, 0.9, 0.5));
  tensors.scale = floats(SHAPE(1, 2), VALUES(2, 4));
  tensors.offset = floats(SHAPE(1, 2), VALUES(10, 20));
  options.box_format = CULL_BOX_CXCYWHR;
  detect_exactly(1);
  assert_holds(boxes, VALUES(5, 5, 4, 1, 0.5));
}

TEST(deltas_grow_a_box_only_so_far) {
  tensors.head = floats(SHAPE(1, 1, 5), VALUES(5, 0, 1000, 0, 0.9));
  tensors.anchors = floats(SHAPE(1, 4), VALUES(0, 0, 16, 8));
  options.decode = CULL_DECODE_DELTAS;
  for (int i = 0; i < 4; ++i) options.delta_weights[i] = i < 2 ? 10 : 5;
  detect_exactly(1);
  expect_near(boxes, VALUES(-484, 0, 516, 8), 1e-6, "boxes");
}

/* Rounded down, the level's 2 cells of 2 anchors would have the same length as its 4 cells. */
TEST(a_flat_heads_cells_are_rounded_up_first) {
  double head[4][10] = {{0}};
  for (int cell = 0; cell < 4; ++cell) head[cell][4] = head[cell][9] = -9;
  head[2][9] = 9;
  tensors.head = floats(SHAPE(1, 4, 10), head[0]);
  tensors.anchors = floats(SHAPE(1, 2, 2), VALUES(2, 2, 4, 6));
  options.decode = CULL_DECODE_ANCHORS;
  options.sigmoid = 1;
  options.strides[0] = 8;
  options.network_height = 12;
  options.network_width = 16;
  detect_exactly(1);
  assert_holds(indices, VALUES(6));
  assert_holds(boxes, VALUES(2, 9, 6, 15));
}

TEST(finished_rows_name_their_classes) {
  tensors.head = floats(SHAPE(1, 4, 6), VALUES(0, 0, 8, 8, 0.6, 2.9, 0, 0, 8, 8, 0.9, -1, 8, 8, 0,
                                               0, 0.7, 70000, 0, 0, 8, 8, 0.5, 3));
  options.decode = CULL_DECODE_ROWS;
  options.layout = CULL_CHANNELS_FIRST;
  detect_exactly(2);
  assert_holds(classes, VALUES(70000, 3));
  assert_holds(boxes, VALUES(0, 0, 8, 8, 0, 0, 8, 8));
  options.suppression = CULL_SUPPRESSION_NONE;
  options.num_classes = 4;
  detect_exactly(2);
  assert_holds(indices, VALUES(0, 3));
}

TEST(clipped_boxes_may_meet_more) {
  tensors.head = floats(SHAPE(1, 2, 5), VALUES(-90, 0, 10, 10, 0.9, 0, 0, 10, 10, 0.8));
  tensors.clip = scalar(FLOAT32, 100);
  options.box_format = CULL_BOX_XYXY;
  detect_exactly(2);
  options.clip_first = 1;
  detect_exactly(1);
  assert_holds(boxes, VALUES(0, 0, 10, 10));
}

/* Shapes are height and then width, but the results x and then y. */
static void assert_letterbox(const double* network, const double* image, const double* new_sides,
                             const double* offsets) {
  double scale[2], offset[2], clip[2];
  assert_ok(cull_letterbox((int64_t)network[0], (int64_t)network[1], (int64_t)image[0],
                           (int64_t)image[1], scale, offset, clip));
  for (int axis = 0; axis < 2; ++axis) {
    assert_true(scale[axis] == new_sides[axis] / image[1 - axis]);
    assert_true(offset[axis] == offsets[axis] && clip[axis] == image[1 - axis]);
  }
}

TEST(letterboxes) {
  const double* const square = VALUES(640, 640);
  assert_letterbox(square, VALUES(720, 1280), VALUES(640, 360), VALUES(0, 140));
  assert_letterbox(square, VALUES(1084, 2560), VALUES(640, 271), VALUES(0, 184));
  assert_letterbox(square, VALUES(100, 33), VALUES(211, 640), VALUES(214, 0));
  assert_letterbox(VALUES(384, 640), VALUES(480, 640), VALUES(512, 384), VALUES(64, 0));
  assert_letterbox(square, VALUES(5, 1280), VALUES(640, 2), VALUES(0, 319));
  assert_letterbox(square, VALUES(7, 1280), VALUES(640, 4), VALUES(0, 318));
  assert_letterbox(square, VALUES(1, INT32_MAX), VALUES(640, 1), VALUES(0, 319));
}

TEST(bad_letterboxes) {
  double out[] = {-1, -1};
  const int64_t sides[] = {0, -1, INT64_C(1) << 31, INT64_MIN};
  for (int i = 0; i < LENGTH(sides); ++i) {
    const int64_t bad = sides[i];
    assert_status(cull_letterbox(bad, 9, 9, 9, out, out, out), CULL_INVALID_ARGUMENT,
                  "network_shape");
    assert_status(cull_letterbox(9, bad, 9, 9, out, out, out), CULL_INVALID_ARGUMENT,
                  "network_shape");
    assert_status(cull_letterbox(9, 9, bad, 9, out, out, out), CULL_INVALID_ARGUMENT,
                  "image_shape");
    assert_status(cull_letterbox(9, 9, 9, bad, out, out, out), CULL_INVALID_ARGUMENT,
                  "image_shape");
  }
  assert_status(cull_letterbox(9, 9, 9, 9, NULL, out, out), CULL_INVALID_ARGUMENT, "scale");
  assert_status(cull_letterbox(9, 9, 9, 9, out, NULL, out), CULL_INVALID_ARGUMENT, "offset");
  assert_status(cull_letterbox(9, 9, 9, 9, out, out, NULL), CULL_INVALID_ARGUMENT, "clip");
  assert_true(out[0] == -1 && out[1] == -1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      CASE(boxes_that_are_not_finite_are_removed),
      CASE(empty_boxes_leave_the_cap_to_others),
      CASE(quantised_bins_do_not_overflow),
      CASE(a_keypoints_confidence_is_not_scaled),
      CASE(thin_boxes_have_a_probiou),
      CASE(a_rotated_box_takes_two_scales),
      CASE(deltas_grow_a_box_only_so_far),
      CASE(a_flat_heads_cells_are_rounded_up_first),
      CASE(finished_rows_name_their_classes),
      CASE(clipped_boxes_may_meet_more),
      cmocka_unit_test(letterboxes),
      cmocka_unit_test(bad_letterboxes),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
