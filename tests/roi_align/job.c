#include "roi_align/job.h"

#include <math.h>
#include <stdlib.h>

#include "support/held.h"

RoiJob roi_job_new(int64_t images, int64_t channels, int64_t rows, int64_t columns,
                   int64_t regions) {
  RoiJob job = {.images = images,
                .channels = channels,
                .regions = regions,
                .level_count = 1,
                .levels = {{rows, columns, NULL}},
                .dtype = FLOAT32,
                .roi_type = FLOAT32,
                .integer_type = INT64};
  assert_ok(cull_roi_align_options_init(&job.options, sizeof job.options));
  return job;
}

int64_t roi_map_elements(const RoiJob* j, int level) {
  return j->images * j->channels * j->levels[level].rows * j->levels[level].columns;
}

int64_t roi_bin_elements(const RoiJob* j) {
  return j->regions * j->channels * j->options.output_height * j->options.output_width;
}

int64_t roi_result_elements(const RoiJob* j, Pass pass) {
  if (pass == FORWARD) return roi_bin_elements(j);
  int64_t elements = 0;
  for (int level = 0; level < j->level_count; ++level) elements += roi_map_elements(j, level);
  return elements;
}

double* roi_corners(const RoiJob* j, int64_t region) {
  return &j->rois[j->form == IN_FIRST_COLUMN ? 5 * region + 1 : 4 * region];
}

size_t roi_workspace_bound(int64_t regions) {
  return device.device_type == kDLCPU ? 0 : 96 * (size_t)regions + 2048;
}

static Tensor* rois_new(const RoiJob* j, Layout layout) {
  if (j->form != PADDED) {
    return tensor_new(j->roi_type, SHAPE(j->regions, j->form == IN_FIRST_COLUMN ? 5 : 4), layout,
                      j->rois);
  }
  return tensor_new(j->roi_type, SHAPE(j->images, j->images > 0 ? j->regions / j->images : 3, 4),
                    layout, j->rois);
}

RoiCall* roi_call_new(const RoiJob* j, Pass pass, RoiLayouts layouts) {
  RoiCall* call = allocate(1, sizeof *call);
  call->pass = pass;
  assert_ok(cull_roi_align_create(context, &j->options, &call->op));
  call->bins = tensor_new(
      j->dtype, SHAPE(j->regions, j->channels, j->options.output_height, j->options.output_width),
      layouts.bins, pass == BACKWARD ? j->gradients : NULL);
  call->rois = rois_new(j, layouts.others);
  if (j->integers != NULL) {
    call->integers =
        tensor_new(j->integer_type, SHAPE(j->form == BY_BATCH_INDICES ? j->regions : j->images),
                   layouts.others, j->integers);
  }
  const DLTensor* integers[ROI_FORMS] = {NULL};
  integers[j->form] = call->integers ? &call->integers->dl : NULL;
  call->forward = (cull_roi_align_tensors){.struct_size = sizeof call->forward,
                                           .rois = &call->rois->dl,
                                           .batch_indices = integers[BY_BATCH_INDICES],
                                           .image_ends = integers[BY_IMAGE_ENDS],
                                           .counts = integers[PADDED],
                                           .output = &call->bins->dl};
  call->backward = (cull_roi_align_backward_tensors){.struct_size = sizeof call->backward,
                                                     .grad_output = &call->bins->dl,
                                                     .rois = &call->rois->dl,
                                                     .batch_indices = integers[BY_BATCH_INDICES],
                                                     .image_ends = integers[BY_IMAGE_ENDS],
                                                     .counts = integers[PADDED]};
  for (int i = 0; i < j->level_count; ++i) {
    const RoiLevel* level = &j->levels[i];
    call->maps[i] = tensor_new(j->dtype, SHAPE(j->images, j->channels, level->rows, level->columns),
                               layouts.maps, pass == FORWARD ? level->values : NULL);
    if (j->is_list) {
      call->forward.levels[i] = call->backward.grad_levels[i] = &call->maps[i]->dl;
    } else {
      call->forward.input = call->backward.grad_input = &call->maps[i]->dl;
    }
  }
  return call;
}

cull_status roi_call_workspace_size(const RoiCall* call, size_t* bytes) {
  return call->pass == FORWARD
             ? cull_roi_align_workspace_size(call->op, &call->forward, bytes)
             : cull_roi_align_backward_workspace_size(call->op, &call->backward, bytes);
}

cull_status roi_call_run(const RoiCall* call, void* workspace, size_t bytes) {
  return call->pass == FORWARD
             ? cull_roi_align_run(call->op, &call->forward, workspace, bytes, stream)
             : cull_roi_align_backward_run(call->op, &call->backward, workspace, bytes, stream);
}

void roi_call_free(RoiCall* call) {
  for (int i = 0; i < CULL_MAX_LEVELS; ++i) tensor_free(call->maps[i]);
  tensor_free(call->bins);
  tensor_free(call->rois);
  tensor_free(call->integers);
  cull_roi_align_destroy(call->op);
  free(call);
}

/* Leaves the tensor dirty again, and gives the end of the values. */
static double* take_values(Tensor* tensor, double* values) {
  uint64_t* bits = tensor_read_bits(tensor);
  for (int64_t i = 0; i < tensor->elements; ++i) *values++ = value_of(tensor->dl.dtype, bits[i]);
  free(bits);
  tensor_write(tensor, NULL);
  return values;
}

static double* take_result(const RoiJob* j, const RoiCall* call) {
  double* result = held_doubles(roi_result_elements(j, call->pass));
  double* next = result;
  if (call->pass == FORWARD) take_values(call->bins, result);
  for (int i = 0; call->pass == BACKWARD && i < j->level_count; ++i)
    next = take_values(call->maps[i], next);
  return result;
}

static void check_output_shape(const RoiCall* call) {
  int32_t ndim = 0;
  int64_t shape[CULL_MAX_AXES];
  assert_ok(cull_roi_align_output_shape(call->op, &call->forward, &ndim, shape));
  assert_int_equal(ndim, 4);
  assert_memory_equal(shape, call->bins->shape, 4 * sizeof *shape);
}

double* run_roi_job(const RoiJob* j, Pass pass, RoiLayouts layouts, int runs) {
  RoiCall* call = roi_call_new(j, pass, layouts);
  if (pass == FORWARD) check_output_shape(call);
  size_t bytes = 0;
  assert_ok(roi_call_workspace_size(call, &bytes));
  assert_true(bytes <= roi_workspace_bound(j->regions));
  Tensor* workspace = workspace_new(bytes);
  double* first = NULL;
  for (int run = 0; run < runs; ++run) {
    assert_ok(roi_call_run(call, workspace_data(workspace), bytes));
    double* result = take_result(j, call);
    if (run == 0) first = result;
    if (run > 0) assert_same_roi_result(j, pass, result, first, "another run");
  }
  tensor_free(workspace);
  roi_call_free(call);
  return first;
}

void assert_same_roi_result(const RoiJob* j, Pass pass, const double* got, const double* expected,
                            const char* what) {
  const int is_max = j->options.reduction == CULL_POOL_MAX;
  const int64_t elements = roi_result_elements(j, pass);
  for (int64_t i = 0; i < elements; ++i) {
    const int has_same_sign = !signbit(got[i]) == !signbit(expected[i]);
    if (isnan(got[i]) ? isnan(expected[i]) : got[i] == expected[i] && (is_max || has_same_sign))
      continue;
    fail_msg("%s: element %ld of %ld is %a with %s, and otherwise %a",
             pass == FORWARD ? "forward" : "backward", (long)i, (long)elements, got[i], what,
             expected[i]);
  }
}
