#include "masks/job.h"

#include <stdlib.h>

#include "support/held.h"

int64_t mask_source_count(const MaskJob* job) {
  return job->images * (job->is_paste ? job->detections : job->prototypes) * job->rows *
         job->columns;
}

static Tensor* sources_new(const MaskJob* j, const MaskForm* form) {
  const int64_t planes = j->is_paste ? j->detections : j->prototypes;
  if (j->is_paste && form->has_channel_axis) {
    return tensor_new(j->dtype, SHAPE(j->images, planes, 1, j->rows, j->columns), form->sources,
                      j->sources);
  }
  return tensor_new(j->dtype, SHAPE(j->images, planes, j->rows, j->columns), form->sources,
                    j->sources);
}

static Tensor* frame_new(const MaskJob* j, const double* values, Layout layout) {
  if (values == NULL || j->is_paste) return NULL;
  return tensor_new(j->frame_type, j->is_frame_square ? 1 : 2, (const int64_t[]){j->images, 2},
                    layout, values);
}

static Tensor* output_new(const MaskJob* j, const MaskForm* form) {
  if (form->format == CULL_MASKS_LABELS) {
    return tensor_new(INT32, SHAPE(j->images, j->height, j->width), form->output, NULL);
  }
  const int is_bits = form->format == CULL_MASKS_BITS;
  const int64_t columns = is_bits ? (j->width + 7) / 8 : j->width;
  return tensor_new(is_bits || form->is_uint8 ? UINT8 : BOOL8,
                    SHAPE(j->images, j->detections, j->height, columns), form->output, NULL);
}

static void drop_first_axis(DLTensor* tensor) {
  --tensor->ndim, ++tensor->shape;
  if (tensor->strides != NULL) ++tensor->strides;
}

MaskCall* mask_call_new(const MaskJob* j, const MaskForm* form) {
  MaskCall* call = allocate(1, sizeof *call);
  Tensor** made = call->tensors;
  made[SOURCES] = sources_new(j, form);
  if (!j->is_paste) {
    made[COEFFICIENTS] =
        tensor_new(j->coefficient_type, SHAPE(j->images, j->detections, j->prototypes),
                   form->others, j->coefficients);
  }
  made[BOXES] = tensor_new(j->box_type, SHAPE(j->images, j->detections, 4), form->others, j->boxes);
  if (j->counts)
    made[COUNTS] = tensor_new(j->count_type, SHAPE(j->images), form->others, j->counts);
  made[SCALE] = frame_new(j, j->scale, form->others);
  made[OFFSET] = frame_new(j, j->offset, form->others);
  made[CLIP] = frame_new(j, j->clip, form->others);
  made[OUT_MASKS] = output_new(j, form);

  const DLTensor* t[MASK_TENSORS] = {NULL};
  for (int i = 0; i < MASK_TENSORS; ++i) {
    if (made[i] == NULL) continue;
    call->given[i] = made[i]->dl;
    if (form->lacks_batch_axis) drop_first_axis(&call->given[i]);
    t[i] = &call->given[i];
  }
  if (j->is_paste) {
    const cull_paste_options options = {sizeof options, j->threshold, j->height, j->width,
                                        form->format};
    assert_ok(cull_paste_create(context, &options, &call->paste));
    call->paste_tensors = (cull_paste_tensors){sizeof call->paste_tensors, t[SOURCES], t[BOXES],
                                               t[COUNTS], t[OUT_MASKS]};
  } else {
    const cull_masks_options options = {sizeof options,    j->threshold,     j->height,   j->width,
                                        j->network_height, j->network_width, form->format};
    assert_ok(cull_masks_create(context, &options, &call->masks));
    call->masks_tensors = (cull_masks_tensors){sizeof call->masks_tensors,
                                               t[SOURCES],
                                               t[COEFFICIENTS],
                                               t[BOXES],
                                               t[COUNTS],
                                               t[SCALE],
                                               t[OFFSET],
                                               t[CLIP],
                                               t[OUT_MASKS]};
  }
  return call;
}

cull_status mask_call_run(const MaskCall* call) {
  return call->paste ? cull_paste_run(call->paste, &call->paste_tensors, NULL, 0, stream)
                     : cull_masks_run(call->masks, &call->masks_tensors, NULL, 0, stream);
}

void mask_call_free(MaskCall* call) {
  for (int i = 0; i < MASK_TENSORS; ++i) tensor_free(call->tensors[i]);
  cull_masks_destroy(call->masks);
  cull_paste_destroy(call->paste);
  free(call);
}

static void check_queries(const MaskCall* call) {
  size_t bytes = 1;
  int32_t ndim = 0;
  int64_t shape[CULL_MAX_AXES];
  if (call->paste) {
    assert_ok(cull_paste_workspace_size(call->paste, &call->paste_tensors, &bytes));
    assert_ok(cull_paste_output_shape(call->paste, &call->paste_tensors, &ndim, shape));
  } else {
    assert_ok(cull_masks_workspace_size(call->masks, &call->masks_tensors, &bytes));
    assert_ok(cull_masks_output_shape(call->masks, &call->masks_tensors, &ndim, shape));
  }
  assert_int_equal(bytes, 0);
  assert_int_equal(ndim, call->given[OUT_MASKS].ndim);
  assert_memory_equal(shape, call->given[OUT_MASKS].shape, ndim * sizeof *shape);
}

uint64_t* run_mask_job(const MaskJob* job, const MaskForm* form) {
  MaskCall* call = mask_call_new(job, form);
  check_queries(call);
  assert_ok(mask_call_run(call));
  uint64_t* result = tensor_read_bits(call->tensors[OUT_MASKS]);
  mask_call_free(call);
  return result;
}
