/* Bad input, the queries, and structs of other sizes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "nms/job.h"

/* Two images of three identical boxes, with every optional input. */
static Job job;
static Call call;

static int set_up(void** state) {
  (void)state;
  job = job_new(2, 3);
  job.classes = allocate(6, sizeof(double));
  job.valid_counts = allocate(2, sizeof(double));
  job.valid_mask = allocate(6, sizeof(double));
  for (int i = 0; i < 6; ++i) {
    job_set_box(&job, i, 0, 0, 8, 8);
    job.valid_counts[i / 3] = 3;
    job.valid_mask[i] = 1;
  }
  call = call_new(&job);
  return 0;
}

static int tear_down(void** state) {
  (void)state;
  call_free(&call);
  job_free(&job);
  return 0;
}

static void assert_good_run(void) {
  assert_ok(call_run(&call));
  assert_outputs(&call, &job, (const int64_t[]){0, -1, -1, 0, -1, -1});
}

static void assert_nothing_written(void) {
  assert_untouched(call.indices);
  assert_untouched(call.counts);
}

#define assert_refused(field, value, status, words) \
  assert_refused_with(field, value, call_run(&call), status, words, assert_nothing_written)

#define assert_option_refused(field, value, words)                                         \
  do {                                                                                     \
    cull_nms_options options = job.options;                                                \
    cull_nms* nms = call.nms;                                                              \
    options.field = (value);                                                               \
    assert_status(cull_nms_create(context, &options, &nms), CULL_INVALID_ARGUMENT, words); \
    assert_null(nms);                                                                      \
  } while (0)

TEST(bad_options) {
  assert_option_refused(iou_threshold, 1.5, "iou_threshold: expected a number in [0, 1], got 1.5");
  assert_option_refused(iou_threshold, -0.1, "iou_threshold");
  assert_option_refused(iou_threshold, NAN, "iou_threshold");
  assert_option_refused(score_threshold, NAN, "score_threshold");
  assert_option_refused(max_candidates, -2, "max_candidates");
  assert_option_refused(max_output, -2, "max_output");
  assert_option_refused(box_format, 99, "box_format");
  assert_option_refused(metric, -1, "metric");
  assert_option_refused(metric, CULL_METRIC_PROBIOU, "metric: expected a rotated box_format");
  assert_option_refused(suppression, CULL_SUPPRESSION_NONE, "suppression: expected greedy or fast");
  assert_option_refused(suppression, -1, "suppression");
  assert_option_refused(iou_inclusive, 2, "iou_inclusive");
  assert_option_refused(score_inclusive, 2, "score_inclusive");
  assert_option_refused(struct_size, 0, "struct_size");
  assert_option_refused(struct_size, 12, "struct_size");
}

TEST(missing_arguments) {
  assert_refused(call.nms, NULL, CULL_INVALID_ARGUMENT, "nms: expected a pointer");
  assert_refused(call.tensors.boxes, NULL, CULL_INVALID_ARGUMENT, "boxes: expected a tensor");
  assert_refused(call.tensors.scores, NULL, CULL_INVALID_ARGUMENT, "scores: expected a tensor");
  assert_refused(call.tensors.indices, NULL, CULL_INVALID_ARGUMENT, "indices: expected a tensor");
  assert_refused(call.tensors.counts, NULL, CULL_INVALID_ARGUMENT, "counts: expected a tensor");
  assert_refused(call.boxes->dl.data, NULL, CULL_INVALID_ARGUMENT, "boxes: expected data");
  assert_refused(call.boxes->dl.shape, NULL, CULL_INVALID_ARGUMENT, "boxes: expected a shape");
  assert_status(cull_nms_run(call.nms, NULL, NULL, 0, NULL), CULL_INVALID_ARGUMENT, "tensors");
  assert_good_run();
}

TEST(bad_shapes) {
  assert_refused(call.boxes->shape[2], 5, CULL_INVALID_ARGUMENT, "[B, N, 4], got [2, 3, 5]");
  assert_refused(call.boxes->dl.ndim, 0, CULL_INVALID_ARGUMENT, "boxes: expected shape");
  assert_refused(call.boxes->dl.ndim, -1, CULL_INVALID_ARGUMENT, "boxes: expected 0 to");
  assert_refused(call.boxes->shape[1], -3, CULL_INVALID_ARGUMENT, "negative");
  assert_refused(call.scores->shape[1], 2, CULL_INVALID_ARGUMENT,
                 "scores: expected shape [2, 3], got [2, 2]");
  assert_refused(call.classes->dl.ndim, 1, CULL_INVALID_ARGUMENT, "classes: expected shape");
  assert_refused(call.valid_counts->shape[0], 1, CULL_INVALID_ARGUMENT, "valid_counts");
  assert_refused(call.valid_mask->shape[0], 1, CULL_INVALID_ARGUMENT, "valid_mask");
  assert_refused(call.indices->shape[0], 1, CULL_INVALID_ARGUMENT, "[2, M], got [1, 3]");
  assert_refused(call.counts->shape[0], 3, CULL_INVALID_ARGUMENT, "counts: expected shape [2]");
  assert_refused(call.boxes->shape[1], INT64_C(1) << 31, CULL_UNSUPPORTED, "under 2^31");
}

TEST(bad_dtypes) {
  assert_refused(call.boxes->dl.dtype, BOOL8, CULL_INVALID_DTYPE, "integer type, got bool8");
  assert_refused(call.scores->dl.dtype.lanes, 2, CULL_INVALID_DTYPE, "float32 in 2 lanes");
  assert_refused(call.classes->dl.dtype.code, 77, CULL_INVALID_DTYPE, "type code 77");
  assert_refused(call.valid_counts->dl.dtype, FLOAT32, CULL_INVALID_DTYPE, "valid_counts");
  assert_refused(call.valid_mask->dl.dtype.bits, 1, CULL_INVALID_DTYPE, "valid_mask");
  assert_refused(call.indices->dl.dtype, UINT64, CULL_INVALID_DTYPE, "indices");
  assert_refused(call.counts->dl.dtype, INT64, CULL_INVALID_DTYPE, "counts: expected int32");
}

TEST(bad_memory) {
  const DLDeviceType other = device.device_type == kDLCPU ? kDLCUDA : kDLCPU;
  int64_t repeated[] = {0, 1};
  int64_t vast[] = {INT64_MAX / 2, 1};
  assert_refused(call.scores->dl.device.device_type, other, CULL_INVALID_ARGUMENT,
                 "scores: expected a tensor on");
  assert_refused(call.scores->dl.byte_offset, 2, CULL_INVALID_ARGUMENT, "aligned to 4 bytes");
  assert_refused(call.scores->dl.strides, vast, CULL_INVALID_ARGUMENT, "span");
  assert_refused(call.indices->dl.strides, repeated, CULL_INVALID_ARGUMENT, "distinct elements");
  assert_refused(call.indices->dl.data, call.boxes->dl.data, CULL_INVALID_ARGUMENT,
                 "indices: expected memory of its own, but it overlaps boxes");
  assert_refused(call.counts->dl.data, call.indices->dl.data, CULL_INVALID_ARGUMENT, "overlaps");
  assert_status(cull_nms_run(call.nms, &call.tensors, call.boxes->dl.data, 8, stream),
                CULL_INVALID_ARGUMENT, "workspace: expected memory of its own");
  assert_good_run();
}

TEST(a_short_workspace_is_refused) {
  tear_down(NULL);
  job = job_new(1, 5000);
  call = call_new(&job);
  if (device.device_type == kDLCPU) {
    assert_int_equal(workspace_bytes(call.workspace), 0);
  } else {
    assert_refused(call.workspace->bytes, call.workspace->bytes - 1, CULL_WORKSPACE_TOO_SMALL,
                   "workspace: expected at least");
  }
}

TEST(inputs_may_be_broadcast) {
  static int64_t one_box[] = {0, 0, 1};
  call.boxes->dl.strides = one_box;
  assert_good_run();
}

TEST(boxes_need_only_be_aligned_to_an_element) {
  const double shifted[] = {99, 0, 0, 8, 8};
  Tensor* buffer = tensor_new(FLOAT32, 1, (const int64_t[]){5}, DENSE, shifted);
  DLTensor boxes = call.boxes->dl;
  boxes.data = buffer->dl.data;
  boxes.byte_offset = sizeof(float);
  boxes.strides = (int64_t[]){0, 0, 1};
  call.tensors.boxes = &boxes;
  assert_good_run();
  call.tensors.boxes = NULL;
  tensor_free(buffer);
}

TEST(shorter_structs_take_defaults) {
  cull_nms_options options;
  memset(&options, DIRT, sizeof options);
  assert_ok(cull_nms_options_init(&options, offsetof(cull_nms_options, max_candidates)));
  assert_true(options.iou_threshold == 0.5);
  assert_int_equal(options.box_format & 0xff, DIRT);
  cull_nms_destroy(call.nms);
  assert_ok(cull_nms_create(context, &options, &call.nms));
  assert_good_run();
}

TEST(longer_structs_must_end_in_zeros) {
  struct {
    cull_nms_options known;
    int64_t later;
  } options = {.later = 7};
  cull_nms* nms = NULL;
  assert_ok(cull_nms_options_init(&options.known, sizeof options));
  assert_int_equal(options.later, 0);
  assert_ok(cull_nms_create(context, &options.known, &nms));
  cull_nms_destroy(nms);
  options.later = 1;
  assert_status(cull_nms_create(context, &options.known, &nms), CULL_UNSUPPORTED, "options");
}

TEST(output_shape_follows_the_caps) {
  int32_t ndim = 0;
  int64_t shape[2] = {0, 0};
  call.tensors.indices = call.tensors.counts = NULL;
  assert_ok(cull_nms_output_shape(call.nms, &call.tensors, &ndim, shape));
  assert_true(ndim == 2 && shape[0] == 2 && shape[1] == 3);
  cull_nms_destroy(call.nms);
  job.options.max_output = 1;
  assert_ok(cull_nms_create(context, &job.options, &call.nms));
  assert_ok(cull_nms_output_shape(call.nms, &call.tensors, &ndim, shape));
  assert_true(ndim == 2 && shape[0] == 2 && shape[1] == 1);
}

static size_t workspace_for(int64_t images, int64_t n) {
  int64_t shape[] = {images, n, columns_of(job.options.box_format)};
  const DLTensor boxes = {.device = device, .ndim = 3, .dtype = FLOAT64, .shape = shape};
  const DLTensor scores = {.device = device, .ndim = 2, .dtype = FLOAT64, .shape = shape};
  const cull_nms_tensors tensors = {
      .struct_size = sizeof tensors, .boxes = &boxes, .scores = &scores};
  size_t bytes = SIZE_MAX;
  assert_ok(cull_nms_workspace_size(call.nms, &tensors, &bytes));
  return bytes;
}

static void check_workspaces(void) {
  for (int64_t images = 1; images < 100000; images *= 7) {
    size_t before = 0;
    for (int64_t n = 0; n * images < 1000000000; n += 1 + n / 9) {
      const size_t bytes = workspace_for(images, n);
      assert_true(bytes >= before && bytes >= workspace_for(images - 1, n));
      assert_true(bytes <= (size_t)(128 * images * n + (1 << 20)));
      before = bytes;
    }
  }
}

TEST(workspace_is_bounded_and_grows_with_the_shape) {
  for (int i = 0; i < 4; ++i) {
    job.options.suppression = i & 1 ? CULL_SUPPRESSION_FAST : CULL_SUPPRESSION_GREEDY;
    job.options.box_format = i & 2 ? CULL_BOX_CXCYWHR : CULL_BOX_XYXY;
    job.options.metric = i & 2 ? CULL_METRIC_PROBIOU : CULL_METRIC_IOU;
    cull_nms_destroy(call.nms);
    assert_ok(cull_nms_create(context, &job.options, &call.nms));
    check_workspaces();
  }
}

TEST(an_operator_outlives_its_context) {
  tear_down(NULL);
  job = job_new(1, 5000); /* large enough to need the context's pool */
  job.pooled = 1;
  call = call_new(&job);
  cull_context_options options;
  cull_context* own = NULL;
  assert_ok(cull_context_options_init(&options, sizeof options));
  options.device_type = (int32_t)device.device_type;
  assert_ok(cull_context_create(&options, &own));
  cull_nms_destroy(call.nms);
  assert_ok(cull_nms_create(own, NULL, &call.nms));
  cull_context_destroy(own);
  assert_ok(call_run(&call));
  int64_t* count = tensor_read(call.counts);
  assert_int_equal(*count, 5000);
  free(count);
}

#define WITH_CALL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      WITH_CALL(bad_options),
      WITH_CALL(missing_arguments),
      WITH_CALL(bad_shapes),
      WITH_CALL(bad_dtypes),
      WITH_CALL(bad_memory),
      WITH_CALL(a_short_workspace_is_refused),
      WITH_CALL(inputs_may_be_broadcast),
      WITH_CALL(boxes_need_only_be_aligned_to_an_element),
      WITH_CALL(shorter_structs_take_defaults),
      WITH_CALL(longer_structs_must_end_in_zeros),
      WITH_CALL(output_shape_follows_the_caps),
      WITH_CALL(workspace_is_bounded_and_grows_with_the_shape),
      WITH_CALL(an_operator_outlives_its_context),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
