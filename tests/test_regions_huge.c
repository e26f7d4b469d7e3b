/* Masks and RoIAlign on tensors that span more than 2^32 bytes. Needs 5 GB on a GPU. */
#include <stdlib.h>

#include "masks/job.h"
#include "roi_align/job.h"
#include "support/held.h"

static const int64_t GAP = INT64_C(1) << 32;

/* A little more than the gap. On the CPU, only the pages that are used take memory. */
static char* memory;

static int create_memory(void** state) {
  (void)state;
  return cull_buffer_create(context, CULL_MEMORY_DEVICE, GAP + (1 << 24), (void**)&memory);
}

static int destroy_memory(void** state) {
  return cull_buffer_destroy(context, memory) + close_device(state);
}

static void copy(void* target, const void* source, size_t bytes) {
  assert_ok(cull_buffer_copy(context, target, source, bytes, stream));
  assert_ok(cull_stream_wait(context, stream));
}

/* Describes a copy of the tensor in which the two halves of an axis of size 2 lie the gap apart. */
static DLTensor pulled_apart(const Tensor* tensor, int axis, int64_t* strides) {
  assert_int_equal(tensor->shape[axis], 2);
  int64_t step = 1;
  for (int i = tensor->dl.ndim - 1; i >= 0; step *= tensor->shape[i--]) {
    strides[i] = tensor->dl.strides != NULL ? tensor->strides[i] : step;
    if (i == axis) strides[i] += GAP / (tensor->dl.dtype.bits / 8);
  }
  copy(memory, tensor->dl.data, tensor->bytes);
  copy(memory + GAP, tensor->dl.data, tensor->bytes);
  DLTensor apart = tensor->dl;
  apart.data = memory, apart.strides = strides;
  return apart;
}

/* Joins the halves of an output in the tensor that it was copied from. */
static void put_together(Tensor* tensor, int axis) {
  int64_t step = 1;
  for (int i = axis + 1; i < tensor->dl.ndim; ++i) step *= tensor->shape[i];
  copy(tensor->dl.data, memory, tensor->bytes);
  uint64_t* near = tensor_read_bits(tensor);
  copy(tensor->dl.data, memory + GAP, tensor->bytes);
  uint64_t* far = tensor_read_bits(tensor);
  for (int64_t i = 0; i < tensor->elements; ++i) {
    if (i / step % 2 == 1) near[i] = far[i];
  }
  tensor_write_bits(tensor, near);
  free(near);
  free(far);
}

/* Whole numbers from -3 to 3, in no order. */
static double* varied(int64_t count) {
  double* values = held_doubles(count);
  for (int64_t i = 0; i < count; ++i) values[i] = (double)(i * i % 11 % 7) - 3;
  return values;
}

static double* repeated_box(int64_t count, double side) {
  double* boxes = held_doubles(4 * count);
  for (int64_t i = 0; i < count; ++i) fill(&boxes[4 * i + 2], 2, side);
  return boxes;
}

static void check_masks_apart(int is_paste, int64_t format, int which) {
  const MaskJob job = {is_paste,
                       2,
                       2,
                       2,
                       2,
                       2,
                       2,
                       2,
                       .dtype = FLOAT16,
                       .coefficient_type = FLOAT16,
                       .box_type = FLOAT32,
                       .sources = varied(16),
                       .coefficients = varied(8),
                       .boxes = repeated_box(4, 2)};
  MaskCall* call = mask_call_new(&job, &(MaskForm){.format = format});
  Tensor *moved = call->tensors[which], *out = call->tensors[OUT_MASKS];
  assert_ok(mask_call_run(call));
  const double* expected = held_values(out);
  for (int axis = 0; axis < moved->dl.ndim; ++axis) {
    if (moved->shape[axis] != 2) continue;
    int64_t strides[MAX_AXES];
    tensor_write(out, NULL);
    call->given[which] = pulled_apart(moved, axis, strides);
    assert_ok(mask_call_run(call));
    if (moved == out) put_together(out, axis);
    assert_holds(out, expected);
  }
  mask_call_free(call);
  release_all();
}

TEST(masks_with_halves_far_apart) {
  for (int i = 0; i < 6; ++i) {
    check_masks_apart(i % 2, i / 2, SOURCES);
    check_masks_apart(i % 2, i / 2, OUT_MASKS);
  }
}

static void check_regions_apart(Pass pass, Layout layout, int64_t channels, int moves_map) {
  RoiJob job = roi_job_new(2, channels, 2, 2, 2);
  job.dtype = FLOAT16, job.form = PADDED;
  job.options.output_height = job.options.output_width = 2;
  job.levels[0].values = varied(roi_map_elements(&job, 0));
  job.rois = repeated_box(job.regions, 2);
  job.gradients = varied(roi_bin_elements(&job));
  RoiCall* call = roi_call_new(&job, pass, (RoiLayouts){layout, layout, DENSE});
  Tensor* moved = moves_map ? call->maps[0] : call->bins;
  Tensor* out = pass == FORWARD ? call->bins : call->maps[0];
  assert_ok(roi_call_run(call, NULL, 0));
  const double* expected = held_values(out);
  for (int axis = 0; axis < 4; ++axis) {
    if (moved->shape[axis] != 2) continue;
    int64_t strides[MAX_AXES];
    tensor_write(out, NULL);
    const DLTensor together = moved->dl, apart = pulled_apart(moved, axis, strides);
    moved->dl = apart;
    const cull_status status = roi_call_run(call, NULL, 0);
    moved->dl = together;
    assert_ok(status);
    if (moved == out) put_together(out, axis);
    assert_holds(out, expected);
  }
  roi_call_free(call);
  release_all();
}

TEST(regions_with_halves_far_apart) {
  for (int i = 0; i < 4; ++i) {
    check_regions_apart(i % 2 ? BACKWARD : FORWARD, DENSE, 2, i / 2);
    check_regions_apart(i % 2 ? BACKWARD : FORWARD, CHANNELS_LAST, 8, i / 2);
  }
}

/* Only the last box holds a pixel, the last one. Writing so much is too slow on a CPU. */
TEST(dense_masks_without_a_gap) {
  enum { SIDE = 1024, MASKS = 4097 };
  if (device.device_type == kDLCPU) skip();
  double* boxes = held_doubles(4 * (int64_t)MASKS);
  fill(&boxes[4 * MASKS - 4], 2, SIDE - 1), fill(&boxes[4 * MASKS - 2], 2, SIDE);
  const DLTensor out = {memory, device, 3, BOOL8, (int64_t[]){MASKS, SIDE, SIDE}, NULL, 0};
  const cull_masks_tensors t = {
      .struct_size = sizeof t,
      .prototypes = &held(FLOAT32, SHAPE(1, 1, 1), DENSE, VALUES(1))->dl,
      .coefficients = &held(FLOAT32, SHAPE(MASKS, 1), DENSE, held_doubles(MASKS))->dl,
      .boxes = &held(FLOAT32, SHAPE(MASKS, 4), DENSE, boxes)->dl,
      .out_masks = &out};
  const cull_masks_options options = {
      .struct_size = sizeof options, .threshold = -1, .height = SIDE, .width = SIDE};
  char* const end = memory + (int64_t)MASKS * SIDE * SIDE;
  char around_end[] = {DIRT, DIRT, DIRT};
  copy(end - 2, around_end, sizeof around_end);
  cull_masks* masks = NULL;
  assert_ok(cull_masks_create(context, &options, &masks));
  assert_ok(cull_masks_run(masks, &t, NULL, 0, stream));
  copy(around_end, end - 2, sizeof around_end);
  assert_true(around_end[0] == 0 && around_end[1] == 1 && around_end[2] == DIRT);
  cull_masks_destroy(masks);
  release_all();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(masks_with_halves_far_apart),
      cmocka_unit_test(regions_with_halves_far_apart),
      cmocka_unit_test(dense_masks_without_a_gap),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, create_memory, destroy_memory);
}
