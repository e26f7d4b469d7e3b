/* Bad input to cull_masks and cull_paste gets a message that names it, and nothing is written. */
#include <math.h>

#include "masks/job.h"
#include "support/held.h"

static MaskCall* call;

/* Two images of 3 detections, on 6 x 11 pixels, from 5 prototypes of 7 x 9. */
static void open_call(int is_paste, int64_t format) {
  double* zeros = held_doubles(1000);
  const MaskJob job = {is_paste,
                       2,
                       3,
                       6,
                       11,
                       5,
                       7,
                       9,
                       .dtype = FLOAT32,
                       .coefficient_type = FLOAT32,
                       .box_type = FLOAT32,
                       .count_type = INT32,
                       .frame_type = FLOAT32,
                       .sources = zeros,
                       .coefficients = zeros,
                       .boxes = zeros,
                       .counts = zeros,
                       .scale = zeros,
                       .offset = zeros,
                       .clip = zeros};
  call = mask_call_new(&job, &(MaskForm){.format = format});
}

/* The call was good but for what each check spoiled. */
static void close_call(void) {
  assert_ok(mask_call_run(call));
  mask_call_free(call);
  release_all();
}

static void assert_nothing_written(void) { assert_untouched(call->tensors[OUT_MASKS]); }

#define assert_refused(field, value, status, words) \
  assert_refused_with(field, value, mask_call_run(call), status, words, assert_nothing_written)
#define assert_invalid(field, value, words) \
  assert_refused(field, value, CULL_INVALID_ARGUMENT, words)
#define assert_dtype_refused(tensor, value, words) \
  assert_refused(call->given[tensor].dtype, value, CULL_INVALID_DTYPE, words)

#define assert_option_refused(op, field, value, status)                                         \
  do {                                                                                          \
    cull_##op##_options spoiled = options;                                                      \
    cull_##op* handle = NULL;                                                                   \
    spoiled.field = (value);                                                                    \
    assert_status(cull_##op##_create(context, &spoiled, &handle), status, #field ": expected"); \
    assert_null(handle);                                                                        \
  } while (0)

#define assert_shared_options_refused(op)                                     \
  assert_option_refused(op, threshold, NAN, CULL_INVALID_ARGUMENT);           \
  assert_option_refused(op, height, -1, CULL_INVALID_ARGUMENT);               \
  assert_option_refused(op, width, INT64_MIN, CULL_INVALID_ARGUMENT);         \
  assert_option_refused(op, height, (1 << 20) + 1, CULL_UNSUPPORTED);         \
  assert_option_refused(op, width, INT64_MAX, CULL_UNSUPPORTED);              \
  assert_option_refused(op, format, 3, CULL_INVALID_ARGUMENT);                \
  assert_option_refused(op, format, INT64_C(1) << 32, CULL_INVALID_ARGUMENT); \
  assert_option_refused(op, format, -1, CULL_INVALID_ARGUMENT)

TEST(options_of_masks) {
  cull_masks_options options;
  assert_ok(cull_masks_options_init(&options, sizeof options));
  assert_true(options.threshold == 0 && options.format == CULL_MASKS_DENSE);
  assert_true(options.height == 0 && options.width == 0);
  assert_true(options.network_height == 0 && options.network_width == 0);
  assert_shared_options_refused(masks);
  assert_option_refused(masks, network_height, -1, CULL_INVALID_ARGUMENT);
  assert_option_refused(masks, network_width, -1, CULL_INVALID_ARGUMENT);
  assert_option_refused(masks, network_width, (1 << 20) + 1, CULL_UNSUPPORTED);
}

TEST(options_of_paste) {
  cull_paste_options options;
  assert_ok(cull_paste_options_init(&options, sizeof options));
  assert_true(options.threshold == 0.5 && options.format == CULL_MASKS_DENSE);
  assert_true(options.height == 0 && options.width == 0);
  assert_shared_options_refused(paste);
}

TEST(prototypes_and_frames) {
  open_call(0, CULL_MASKS_DENSE);
  cull_masks_tensors* t = &call->masks_tensors;
  DLTensor* given = call->given;
  assert_invalid(t->prototypes, NULL, "prototypes: expected a tensor");
  assert_invalid(t->coefficients, NULL, "coefficients: expected a tensor");
  assert_invalid(t->boxes, NULL, "boxes: expected a tensor");
  assert_invalid(t->out_masks, NULL, "out_masks: expected a tensor");
  assert_dtype_refused(SOURCES, INT32, "prototypes: expected float");
  assert_dtype_refused(COEFFICIENTS, INT32, "coefficients: expected float");
  assert_invalid(given[SOURCES].ndim, 2, "prototypes: expected");
  assert_invalid(given[SOURCES].data, NULL, "prototypes");
  assert_invalid(given[COEFFICIENTS].shape[0], 1, "coefficients");
  assert_invalid(given[COEFFICIENTS].shape[2], 4, "coefficients: expected");
  assert_invalid(given[COEFFICIENTS].shape[1], 2, "coefficients: expected shape [2, 3, 5]");
  assert_invalid(given[SOURCES].shape[0], 1, "prototypes: expected as many images");
  assert_invalid(given[SOURCES].shape[2], 0, "prototypes: expected h and w");
  assert_refused(given[SOURCES].shape[1], 4097, CULL_UNSUPPORTED, "prototypes");
  assert_refused(given[SOURCES].shape[3], (1 << 20) + 1, CULL_UNSUPPORTED, "prototypes");
  const char* const names[] = {[SCALE] = "scale: expected", "offset: expected", "clip: expected"};
  for (int i = SCALE; i <= CLIP; ++i) {
    assert_dtype_refused(i, BOOL8, names[i]);
    assert_invalid(given[i].shape[0], 3, names[i]);
    assert_invalid(given[i].shape[1], 3, names[i]);
  }
  close_call();
}

TEST(small_masks) {
  open_call(1, CULL_MASKS_DENSE);
  cull_paste_tensors* t = &call->paste_tensors;
  DLTensor* masks = &call->given[SOURCES];
  assert_invalid(t->masks, NULL, "masks: expected a tensor");
  assert_invalid(t->boxes, NULL, "boxes: expected a tensor");
  assert_invalid(t->out_masks, NULL, "out_masks: expected a tensor");
  assert_dtype_refused(SOURCES, UINT8, "masks: expected float");
  assert_invalid(masks->ndim, 2, "masks: expected");
  assert_invalid(masks->shape[1], 2, "masks: expected shape [2, 3, 7, 9]");
  assert_invalid(masks->shape[3], 0, "masks: expected h and w");
  assert_refused(masks->shape[2], (1 << 20) + 1, CULL_UNSUPPORTED, "masks");
  /* A mask for each class, of which the caller forgot to choose one. */
  const Tensor* of_classes = held(FLOAT32, SHAPE(2, 3, 4, 7, 9), DENSE, NULL);
  assert_invalid(t->masks, &of_classes->dl, "masks: expected");
  close_call();
}

TEST(boxes_counts_and_outputs) {
  for (int i = 0; i < 6; ++i) {
    const int64_t format = i / 2;
    open_call(i % 2, format);
    DLTensor *given = call->given, *out = &given[OUT_MASKS];
    assert_dtype_refused(BOXES, BOOL8, "boxes: expected");
    assert_dtype_refused(COUNTS, FLOAT32, "counts: expected");
    assert_dtype_refused(OUT_MASKS, FLOAT32, "out_masks: expected");
    assert_dtype_refused(OUT_MASKS, format == CULL_MASKS_DENSE ? INT32 : BOOL8,
                         "out_masks: expected");
    assert_invalid(given[BOXES].shape[2], 5, "boxes: expected");
    assert_invalid(given[BOXES].byte_offset, 1, "boxes");
    assert_invalid(given[COUNTS].shape[0], 1, "counts: expected");
    assert_invalid(out->ndim, 2, "out_masks: expected shape");
    for (int axis = 0; axis < out->ndim; ++axis) {
      assert_invalid(out->shape[axis], out->shape[axis] - 1, "out_masks: expected shape");
    }

    for (int input = 0; input < OUT_MASKS; ++input) {
      if (call->tensors[input]) assert_invalid(given[input].data, out->data, "out_masks");
    }
    close_call();
  }
}

/* These shapes have no memory behind them. */
TEST(too_many_rows_are_refused_at_once) {
  int64_t sources[] = {2, 1024, 1, 1}, prototypes[] = {2, 1, 1, 1}, coefficients[] = {2, 1024, 1},
          boxes[] = {2, 1024, 4};
#define SHAPED(sizes) \
  (&(DLTensor){.device = device, .ndim = LENGTH(sizes), .dtype = FLOAT32, .shape = (sizes)})
  const cull_masks_tensors of_masks = {.struct_size = sizeof of_masks,
                                       .prototypes = SHAPED(prototypes),
                                       .coefficients = SHAPED(coefficients),
                                       .boxes = SHAPED(boxes)};
  const cull_paste_tensors of_paste = {
      .struct_size = sizeof of_paste, .masks = SHAPED(sources), .boxes = SHAPED(boxes)};
  for (int64_t height = (1 << 20) - 1; height <= 1 << 20; ++height) {
    const cull_status status = height == 1 << 20 ? CULL_UNSUPPORTED : CULL_OK;
    const cull_masks_options masks_options = {
        .struct_size = sizeof masks_options, .height = height, .width = 1};
    const cull_paste_options paste_options = {
        .struct_size = sizeof paste_options, .height = height, .width = 1};
    cull_masks* masks = NULL;
    cull_paste* paste = NULL;
    size_t bytes = 0;
    assert_ok(cull_masks_create(context, &masks_options, &masks));
    assert_ok(cull_paste_create(context, &paste_options, &paste));
    assert_status(cull_masks_workspace_size(masks, &of_masks, &bytes), status, "2^31");
    assert_status(cull_paste_workspace_size(paste, &of_paste, &bytes), status, "2^31");
    cull_masks_destroy(masks);
    cull_paste_destroy(paste);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(options_of_masks),
      cmocka_unit_test(options_of_paste),
      cmocka_unit_test(prototypes_and_frames),
      cmocka_unit_test(small_masks),
      cmocka_unit_test(boxes_counts_and_outputs),
      cmocka_unit_test(too_many_rows_are_refused_at_once),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
