/* Options that conflict, and tensors that do not fit them or each other. */
#include <math.h>

#include "support/held.h"

static cull_detect_options o;
static cull_detect_tensors t;
static Tensor *scores, *counts;

static int set_up(void** state) {
  (void)state;
  scores = held(FLOAT32, SHAPE(2, 9), DENSE, NULL);
  counts = held(INT32, SHAPE(2), DENSE, NULL);
  t = (cull_detect_tensors){
      .struct_size = sizeof t, .out_scores = &scores->dl, .counts = &counts->dl};
  return cull_detect_options_init(&o, sizeof o);
}

static int tear_down(void** state) {
  (void)state;
  release_all();
  return 0;
}

static void assert_nothing_written(void) {
  assert_untouched(scores);
  assert_untouched(counts);
}

static cull_status create(void) {
  cull_detect* detect = NULL;
  const cull_status status = cull_detect_create(context, &o, &detect);
  assert_true((detect != NULL) == (status == CULL_OK));
  cull_detect_destroy(detect);
  return status;
}

static cull_status run(void) {
  cull_detect* detect = NULL;
  assert_ok(cull_detect_create(context, &o, &detect));
  const cull_status status = cull_detect_run(detect, &t, NULL, 0, stream);
  cull_detect_destroy(detect);
  return status;
}

/* Shows that the refusals that follow come from their one change. */
static void assert_accepted(void) {
  assert_ok(run());
  tensor_write(scores, NULL);
  tensor_write(counts, NULL);
}

#define assert_option_fails(field, value, status, words) \
  assert_refused_with(o.field, value, create(), status, words, assert_nothing_written)
#define assert_option_refused(field, value, words) \
  assert_option_fails(field, value, CULL_INVALID_ARGUMENT, words)
#define assert_out_of_range(field, value) assert_option_refused(field, value, #field ": expected")

#define assert_fails(field, value, status, words) \
  assert_refused_with(field, value, run(), status, words, assert_nothing_written)
#define assert_refused(field, value, words) assert_fails(field, value, CULL_INVALID_ARGUMENT, words)

#define ARRAY_OF(dtype, ...) (&held(dtype, SHAPE(__VA_ARGS__), DENSE, NULL)->dl)
#define ARRAY(...) ARRAY_OF(FLOAT32, __VA_ARGS__)

TEST(options_out_of_range) {
  assert_out_of_range(decode, -1);
  assert_out_of_range(decode, CULL_DECODE_ROTATED_ROWS + 1);
  assert_out_of_range(suppression, CULL_SUPPRESSION_NONE + 1);
  assert_out_of_range(box_format, 6);
  assert_out_of_range(metric, 4);
  assert_out_of_range(angle_coding, 2);
  assert_out_of_range(keypoint_coding, 3);
  assert_out_of_range(max_candidates, -2);
  assert_out_of_range(max_per_level, -1);
  assert_out_of_range(max_per_class, -1);
  assert_out_of_range(bins, -1);
  assert_out_of_range(keypoint_count, -1);
  assert_out_of_range(min_size, -1);
  assert_out_of_range(min_size, NAN);
  assert_out_of_range(min_size, INFINITY);
}

TEST(flags_out_of_range) {
  assert_out_of_range(has_objectness, 2);
  assert_out_of_range(sigmoid, 2);
  assert_out_of_range(softmax, 2);
  assert_out_of_range(class_agnostic, 2);
  assert_out_of_range(iou_inclusive, 2);
  assert_out_of_range(score_inclusive, 2);
  assert_out_of_range(background_is_last, 2);
  assert_out_of_range(finite_only, 2);
  assert_out_of_range(caps_first, 2);
  assert_out_of_range(within_levels, 2);
  assert_out_of_range(clip_first, -1);
  assert_out_of_range(angle_after_box, 2);
  assert_out_of_range(anchors_last, 2);
}

TEST(options_that_conflict) {
  assert_option_refused(caps_first, 1, "caps_first: expected max_per_level or max_per_class");
  assert_option_refused(metric, CULL_METRIC_PROBIOU, "metric: expected a rotated box_format");
  assert_option_refused(angle_coding, CULL_ANGLE_YOLOV8, "angle_coding: expected a rotated");
  o.sigmoid = o.background_is_last = 1;
  o.max_per_level = 5;
  o.box_format = CULL_BOX_CXCYWHR;
  assert_ok(create());
  assert_option_refused(softmax, 1, "sigmoid, softmax: expected at most one");
  assert_option_refused(background_class, 0, "background_class, background_is_last");
  assert_option_fails(max_per_class, 5, CULL_UNSUPPORTED, "max_per_level, max_per_class");
  assert_option_fails(metric, CULL_METRIC_DIOU, CULL_UNSUPPORTED, "for rotated boxes, got DIoU");
  assert_option_refused(decode, CULL_DECODE_DELTAS, "expected upright boxes to decode deltas");
}

TEST(options_of_another_decode) {
  assert_option_refused(strides[0], 8, "strides: expected none");
  assert_option_refused(network_width, 64, "network_height: expected no shape");
  assert_option_refused(bins, 16, "bins: expected none");
  assert_option_refused(anchors_last, 1, "anchors_last: expected 0");
  assert_option_refused(decode, CULL_DECODE_GRID, "strides: expected one for each level");
  o.decode = CULL_DECODE_DELTAS;
  fill(o.delta_weights, 4, 5);
  assert_ok(create());
  assert_option_refused(decode, CULL_DECODE_PLAIN, "only with a decode of deltas");
  assert_option_refused(delta_weights[3], 0, "delta_weights: expected four");
  assert_option_refused(delta_weights[1], 0, "delta_weights: expected positive numbers");
}

TEST(bad_grid_options) {
  o.decode = CULL_DECODE_GRID;
  o.strides[0] = 8, o.strides[1] = 16;
  o.network_height = o.network_width = 64;
  assert_ok(create());
  const double strides[] = {0, -8, NAN, INFINITY, 1e39, 1e-39};
  for (int i = 0; i < LENGTH(strides); ++i) {
    assert_option_refused(strides[0], strides[i], "strides: expected positive numbers");
  }
  assert_option_refused(network_height, 0, "sides from 1 to 2^31 - 1, got 0 x 64");
  assert_option_refused(network_width, INT64_C(1) << 31, "sides from 1 to 2^31 - 1");
}

TEST(options_that_finished_rows_lack) {
  o.decode = CULL_DECODE_ROWS;
  assert_option_refused(softmax, 1, "softmax: expected none to decode finished rows");
  assert_option_refused(multi_label, 1, "multi_label: expected none to decode finished rows");
  assert_option_refused(has_objectness, 1, "has_objectness: expected none");
  assert_option_refused(angle_after_box, 1, "angle_after_box: expected none");
  assert_option_refused(background_is_last, 1, "background_class: expected num_classes");
  assert_option_refused(max_per_class, 5, "max_per_class: expected num_classes");
  t.levels[0] = ARRAY(2, 10, 6);
  assert_accepted();
  assert_refused(t.levels[0], ARRAY(2, 10, 5), "4 channels before 2 of score and class");
  assert_refused(o.decode, CULL_DECODE_ROTATED_ROWS, "of score and class and an angle");
  assert_refused(t.boxes, ARRAY(2, 10, 4), "boxes: expected none to decode finished rows");
  assert_refused(t.objectness[0], ARRAY(2, 10), "objectness: expected none to decode finished");
}

TEST(bad_keypoints) {
  assert_option_refused(keypoint_size, 2, "keypoints of 2 or 3 channels, got 0 of 2");
  assert_option_refused(keypoint_coding, CULL_KEYPOINTS_YOLOV8, "expected a count of keypoints");
  o.keypoint_count = 2, o.keypoint_size = 3;
  assert_option_refused(keypoint_size, 4, "keypoints of 2 or 3 channels, got 2 of 4");
  assert_option_refused(keypoint_coding, CULL_KEYPOINTS_YOLO26, "a decode that has strides");
  t.head = ARRAY(2, 11, 10);
  assert_accepted();
  assert_refused(t.head, ARRAY(2, 9, 10), "keypoint_count: expected 6 extra channels");
  assert_refused(o.keypoint_count, INT32_MAX, "keypoint_count: expected 6442450941 extra");
  assert_refused(o.num_classes, 2, "for 2 keypoints of 3, got 5 beside 2 of classes");
  assert_refused(t.out_keypoints, ARRAY(2, 9, 3, 2), "out_keypoints: expected shape [2, 9, 2, 3]");
  assert_refused(t.out_extras, ARRAY(2, 9, 5), "out_extras: expected shape [2, 9, 6]");
}

TEST(bad_quantizations) {
  assert_option_refused(zero_points[0], 3, "expected a scale for each zero point");
  assert_option_refused(quantization_scales[0], -1, "quantization_scales: expected positive");
  assert_option_refused(quantization_scales[1], 1, "quantization_scales: expected positive");
  t.levels[0] = t.levels[1] = t.levels[2] = ARRAY(2, 7, 10);
  assert_refused(o.quantization_scales[0], 1, "only with int8 or uint8 arrays");
  assert_fails(t.objectness[0], ARRAY_OF(UINT8, 2, 30), CULL_INVALID_DTYPE,
               "got uint8 without a quantization");
  assert_fails(t.extras[0], ARRAY_OF(INT8, 2, 1, 30), CULL_INVALID_DTYPE,
               "got int8 without a quantization");
  t.levels[0] = t.levels[1] = t.levels[2] = ARRAY_OF(INT8, 2, 7, 10);
  o.quantization_scales[0] = 0.5;
  assert_accepted();
  assert_option_refused(zero_points[0], 32768, "zero_points: expected zero points that int16");
  assert_option_refused(zero_points[0], -32769, "zero_points: expected zero points that int16");
  assert_fails(o.quantization_scales[0], 0, CULL_INVALID_DTYPE, "levels[0]: expected float16");
  assert_refused(o.quantization_scales[1], 1,
                 "one for each of the 3 arrays, got a quantization of 2");
}

TEST(inputs_that_conflict) {
  t.levels[0] = ARRAY(2, 7, 10);
  assert_accepted();
  assert_refused(t.head, t.levels[0], "head, levels: expected at most one");
  assert_refused(t.scores, t.levels[0], "a head alone");
  assert_refused(t.levels[2], t.levels[0],
                 "levels[1]: expected a tensor, as a later level has one");
  assert_refused(t.anchors, ARRAY(10, 4), "anchors: expected none");
  assert_refused(o.decode, CULL_DECODE_DELTAS, "anchors: expected a tensor");
  assert_refused(o.clip_first, 1, "clip_first: expected a clip");
  assert_refused(t.score_thresholds, ARRAY(4), "score_thresholds: expected shape [3]");
  t.objectness[0] = ARRAY(2, 10);
  assert_refused(o.has_objectness, 1, "got objectness of its own");
  t.box_levels[0] = ARRAY(2, 10, 4);
  assert_accepted();
  assert_refused(o.has_objectness, 1, "got boxes and scores");
  assert_refused(t.boxes, t.box_levels[0], "boxes, box_levels: expected at most one");
  assert_refused(t.scores, t.levels[0], "scores, levels: expected at most one");
  assert_refused(t.levels[0], NULL, "a head alone");
  assert_refused(o.num_classes, 6,
                 "levels[0]: expected shape [B, channels, N] with 0 channels before 6");
  o.box_format = CULL_BOX_CXCYWHR;
  t.extras[0] = ARRAY(2, 1, 10);
  assert_accepted();
  assert_refused(t.extras[0], ARRAY(2, 0, 10), "extras[0]: expected an angle");
  assert_refused(t.clip, ARRAY(2), "clip: expected none for rotated boxes");
}

static void give_two_levels(int64_t channels) {
  o.decode = CULL_DECODE_DISTANCES;
  o.strides[0] = 8, o.strides[1] = 16;
  t.levels[0] = ARRAY(2, channels, 4, 6);
  t.levels[1] = ARRAY(2, channels, 2, 3);
}

TEST(levels_that_disagree) {
  give_two_levels(7);
  assert_accepted();
  assert_refused(t.levels[1], ARRAY(3, 7, 2, 3), "levels[1]: expected 2 images like levels[0]");
  assert_refused(t.levels[1], ARRAY(2, 8, 2, 3), "levels[1]: expected 7 channels like the first");
  assert_refused(t.levels[1], ARRAY(2, 7), "levels[1]: expected shape [B, channels, N] or");
  assert_refused(t.levels[1], ARRAY(2, 2, 7, 2, 3), "a group of channels for each of 1 anchors");
  assert_fails(t.levels[1], ARRAY_OF(FLOAT16, 2, 7, 2, 3), CULL_INVALID_DTYPE, "levels[1]");
  assert_fails(t.levels[0], ARRAY_OF(INT32, 2, 7, 4, 6), CULL_INVALID_DTYPE, "levels[0]");
  assert_refused(o.bins, 16, "64 channels before 1 of classes, got [2, 7, 4, 6]; are bins and");
  assert_refused(o.bins, INT32_MAX, "8589934588 channels before");
  assert_refused(t.out_scores, ARRAY(1, 9), "out_scores: expected shape [2, 9]");
}

TEST(strides_that_do_not_fit) {
  give_two_levels(7);
  assert_refused(o.strides[2], 32, "a stride for each of the 2 levels of levels, got 3 strides");
  assert_refused(o.strides[1], 0, "a stride for each of the 2 levels of levels, got 1 strides");
  assert_refused(o.strides[1], 4, "only in reverse");
  assert_refused(t.levels[1], ARRAY(2, 7, 6), "network_height: expected the network's shape");
  o.network_height = 32, o.network_width = 48;
  assert_accepted();
  assert_refused(o.network_width, 60,
                 "32 x 60 give levels of 4 x 8, 2 x 4 cells, which do not fit");
  t.levels[0] = t.levels[1] = NULL;
  t.head = ARRAY(2, 7, 30);
  assert_accepted();
  assert_refused(t.head, ARRAY(2, 30, 7), "do not fit head of [2, 30, 7]; is layout right?");
  assert_refused(t.head, ARRAY(2, 7, 4, 6), "a stride for each of the 1 levels of head");
  o.network_height = o.network_width = INT32_MAX;
  assert_refused(o.strides[0], 1e-30, "which do not fit head");
}

TEST(anchors_that_do_not_fit) {
  give_two_levels(21);
  o.decode = CULL_DECODE_ANCHORS;
  t.anchors = ARRAY(2, 3, 2);
  assert_accepted();
  assert_refused(t.anchors, NULL, "anchors: expected a tensor");
  assert_refused(t.anchors, ARRAY(3, 3, 2), "anchors: expected shape [2, A, 2] for 2 strides");
  assert_refused(t.anchors, ARRAY(2, 0, 2), "anchors: expected shape [2, A, 2]");
  assert_refused(t.anchors, ARRAY(2, 3, 4), "anchors: expected shape [2, A, 2]");
  assert_refused(t.anchors, ARRAY(2, 6), "anchors: expected shape [2, A, 2]");
  assert_refused(t.anchors, ARRAY(2, 2, 2), "a group of channels for each of 2 anchors in level 0");
  assert_refused(t.anchors, ARRAY(2, 7, 2), "1 of classes for each of the anchors");
  assert_refused(t.levels[1], ARRAY(2, 24, 2, 3), "expected 7 channels an anchor like the first");
  o.decode = CULL_DECODE_DELTAS;
  o.strides[0] = o.strides[1] = 0;
  t.anchors = ARRAY(90, 4);
  assert_accepted();
  assert_refused(t.anchors, ARRAY(91, 4), "with an anchor for each box of levels, got [91, 4]");
  assert_refused(t.anchors, ARRAY(3, 90, 4), "anchors: expected shape [90, 4] or [2, 90, 4]");
}

TEST(other_inputs_that_do_not_fit) {
  give_two_levels(3);
  t.box_levels[0] = t.extras[0] = ARRAY(2, 4, 4, 6);
  t.box_levels[1] = t.extras[1] = ARRAY(2, 4, 2, 3);
  t.objectness[0] = ARRAY(2, 30);
  assert_accepted();
  assert_refused(t.box_levels[1], NULL, "box_levels: expected 2 levels like levels, got 1");
  assert_refused(t.extras[2], t.extras[1], "extras: expected 2 levels like levels, got 3");
  assert_refused(t.box_levels[1], ARRAY(2, 4, 3, 2), "expected 2 x 3 cells like levels in level 1");
  assert_refused(t.box_levels[1], ARRAY(2, 5, 4), "expected an axis of 6 boxes like levels");
  assert_refused(t.extras[0], ARRAY(1, 4, 4, 6), "extras[0]: expected 2 images like levels[0]");
  assert_refused(o.bins, 4, "box_levels[0]: expected 16 channels for a box with these bins, got 4");
  assert_refused(t.objectness[0], ARRAY(2, 1, 29), "expected 2 levels, or all their 30 boxes");
  assert_refused(t.objectness[0], ARRAY(2, 2, 30), "objectness[0]: expected one channel for a box");
  assert_refused(t.out_extras, t.extras[1], "out_extras: expected shape [2, 9, 4]");
  t.box_levels[0] = t.box_levels[1] = NULL;
  assert_refused(t.boxes, ARRAY(2, 29, 4), "boxes: expected shape [2, 30, 4], got [2, 29, 4]");
  assert_refused(t.boxes, ARRAY(2, 30, 3, 4), "boxes: expected shape [2, 30, 4], got");
}

TEST(two_stages_that_do_not_fit) {
  o.decode = CULL_DECODE_DELTAS;
  o.layout = CULL_CHANNELS_LAST;
  t.scores = ARRAY(10, 3);
  t.boxes = ARRAY(10, 12);
  t.anchors = ARRAY(2, 5, 4);
  assert_accepted();
  assert_refused(t.scores, ARRAY(11, 3), "scores: expected as many boxes for each of the 2 images");
  assert_refused(t.boxes, ARRAY(10, 8), "[1, 10, 4], or a box for each of 3 classes, got [10, 8]");
  assert_refused(t.anchors, ARRAY(2, 4, 4), "anchors: expected shape [5, 4] or [2, 5, 4]");
}

TEST(levels_past_the_limits) {
  Tensor* level = held(FLOAT32, SHAPE(2, 7, 4, 6), DENSE, NULL);
  t.levels[0] = t.levels[1] = &level->dl;
  assert_accepted();
  const int64_t sizes[] = {INT64_C(1) << 28, INT64_C(1) << 31, INT64_MAX};
  for (int i = 0; i < LENGTH(sizes); ++i) {
    assert_fails(level->shape[2], sizes[i], CULL_UNSUPPORTED, "levels[0]: expected");
  }
  o.multi_label = 1;
  assert_fails(level->shape[1], INT64_C(1) << 26, CULL_UNSUPPORTED, "under 2^31 candidates");
}

TEST(outputs_may_not_meet_any_input) {
  give_two_levels(21);
  o.decode = CULL_DECODE_ANCHORS;
  t.box_levels[0] = ARRAY(2, 90, 4);
  t.objectness[0] = ARRAY(2, 90);
  t.extras[0] = ARRAY(2, 1, 90);
  t.anchors = ARRAY(2, 3, 2);
  t.score_thresholds = ARRAY(7);
  assert_accepted();
  const DLTensor* inputs[] = {t.levels[1], t.box_levels[0], t.objectness[0],
                              t.extras[0], t.anchors,       t.score_thresholds};
  for (int i = 0; i < LENGTH(inputs); ++i) {
    DLTensor moved = counts->dl;
    moved.data = inputs[i]->data;
    assert_refused(t.counts, &moved, "counts");
  }
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      CASE(options_out_of_range),
      CASE(flags_out_of_range),
      CASE(options_that_conflict),
      CASE(options_of_another_decode),
      CASE(bad_grid_options),
      CASE(options_that_finished_rows_lack),
      CASE(bad_keypoints),
      CASE(bad_quantizations),
      CASE(inputs_that_conflict),
      CASE(levels_that_disagree),
      CASE(strides_that_do_not_fit),
      CASE(anchors_that_do_not_fit),
      CASE(other_inputs_that_do_not_fit),
      CASE(two_stages_that_do_not_fit),
      CASE(levels_past_the_limits),
      CASE(outputs_may_not_meet_any_input),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
