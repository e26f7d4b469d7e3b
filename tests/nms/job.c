#include "nms/job.h"

#include <stdlib.h>

#include "nms/oracle.h"

Job job_new(int images, int boxes_per_image) {
  const size_t total = (size_t)images * (size_t)boxes_per_image;
  Job job = {.images = images,
             .boxes_per_image = boxes_per_image,
             .slots = boxes_per_image,
             .boxes = allocate(MOST_COLUMNS * total, sizeof(double)),
             .scores = allocate(total, sizeof(double)),
             .box_type = FLOAT32,
             .score_type = FLOAT32,
             .class_type = INT64,
             .count_type = INT32,
             .mask_type = BOOL8,
             .index_type = INT64};
  assert_ok(cull_nms_options_init(&job.options, sizeof job.options));
  for (size_t i = 0; i < total; ++i) job.scores[i] = 0.9 - 0.1 * (double)i;
  return job;
}

void job_free(Job* job) {
  free(job->boxes);
  free(job->scores);
  free(job->classes);
  free(job->valid_counts);
  free(job->valid_mask);
}

void job_set_box(Job* job, int64_t index, double x1, double y1, double x2, double y2) {
  double* box = job->boxes + 4 * index;
  box[0] = x1;
  box[1] = y1;
  box[2] = x2;
  box[3] = y2;
}

static Tensor* make(const Job* job, DLDataType dtype, int ndim, int64_t length,
                    const double* values, const DLTensor** argument) {
  const int64_t shape[] = {job->images, length, columns_of(job->options.box_format)};
  Tensor* tensor =
      tensor_new(dtype, ndim - job->unbatched, shape + job->unbatched, job->layout, values);
  *argument = &tensor->dl;
  return tensor;
}

void fill_scene(Job* job, SceneKind kind, Random* random) {
  for (int image = 0; image < job->images; ++image) {
    if (job->valid_counts != NULL && job->valid_counts[image] == 0) continue;
    const int64_t first = (int64_t)image * job->boxes_per_image;
    fill_image(&job->options, kind, job->boxes_per_image,
               &job->boxes[first * columns_of(job->options.box_format)], &job->scores[first],
               random);
  }
}

Call call_new(Job* job) {
  const int64_t n = job->boxes_per_image;
  for (int64_t i = 0; i < job->images * n; ++i) {
    job->scores[i] = representable(job->score_type, job->scores[i]);
  }
  for (int64_t i = 0; i < job->images * n * columns_of(job->options.box_format); ++i) {
    job->boxes[i] = representable(job->box_type, job->boxes[i]);
  }
  Call call = {.tensors = {.struct_size = sizeof call.tensors}};
  cull_nms_tensors* args = &call.tensors;
  assert_ok(cull_nms_create(context, &job->options, &call.nms));
  call.boxes = make(job, job->box_type, 3, n, job->boxes, &args->boxes);
  call.scores = make(job, job->score_type, 2, n, job->scores, &args->scores);
  if (job->classes) call.classes = make(job, job->class_type, 2, n, job->classes, &args->classes);
  if (job->valid_counts) {
    call.valid_counts = make(job, job->count_type, 1, 0, job->valid_counts, &args->valid_counts);
  }
  if (job->valid_mask) {
    call.valid_mask = make(job, job->mask_type, 2, n, job->valid_mask, &args->valid_mask);
  }
  call.indices = make(job, job->index_type, 2, job->slots, NULL, &args->indices);
  call.counts = make(job, INT32, 1, 0, NULL, &args->counts);
  if (job->with_suppressors)
    call.suppressors = make(job, job->index_type, 2, n, NULL, &args->suppressors);
  if (!job->pooled) {
    size_t bytes = 0;
    assert_ok(cull_nms_workspace_size(call.nms, args, &bytes));
    assert_true((double)bytes <= 0x1p20 + 128.0 * job->images * (double)n);
    call.workspace = workspace_new(bytes);
  }
  return call;
}

void call_free(Call* call) {
  Tensor* tensors[] = {call->boxes,        call->scores,     call->classes,
                       call->valid_counts, call->valid_mask, call->indices,
                       call->counts,       call->workspace,  call->suppressors};
  for (int i = 0; i < LENGTH(tensors); ++i) tensor_free(tensors[i]);
  cull_nms_destroy(call->nms);
}

cull_status call_run(const Call* call) {
  return cull_nms_run(call->nms, &call->tensors, workspace_data(call->workspace),
                      workspace_bytes(call->workspace), stream);
}

void assert_outputs(const Call* call, const Job* job, const int64_t* expected) {
  int64_t* indices = tensor_read(call->indices);
  int64_t* counts = tensor_read(call->counts);
  for (int image = 0; image < job->images; ++image) {
    int64_t count = 0;
    for (int64_t slot = 0; slot < job->slots; ++slot) {
      const int64_t at = image * job->slots + slot;
      count += expected[at] >= 0;
      if (indices[at] != expected[at]) {
        fail_msg("%d images of %d boxes at IoU %g: image %d, slot %ld holds %ld, not %ld",
                 job->images, job->boxes_per_image, job->options.iou_threshold, image, (long)slot,
                 (long)indices[at], (long)expected[at]);
      }
    }
    assert_int_equal(counts[image], count);
  }
  free(indices);
  free(counts);
  if (call->suppressors == NULL) return;
  int64_t* suppressors = tensor_read(call->suppressors);
  assert_memory_equal(suppressors, expected + job->images * job->slots,
                      (size_t)call->suppressors->elements * sizeof *suppressors);
  free(suppressors);
}

void assert_job_gives(Job* job, const int64_t* expected) {
  Call call = call_new(job);
  int64_t* from_oracle = expected == NULL ? oracle_nms(job) : NULL;
  /* The second run meets the first one's state in the workspace. */
  for (int run = 0; run < 2; ++run) {
    tensor_write(call.indices, NULL);
    tensor_write(call.counts, NULL);
    if (call.suppressors) tensor_write(call.suppressors, NULL);
    assert_ok(call_run(&call));
    assert_outputs(&call, job, expected == NULL ? from_oracle : expected);
  }
  free(from_oracle);
  call_free(&call);
}

void assert_job_matches_oracle(Job* job) { assert_job_gives(job, NULL); }
