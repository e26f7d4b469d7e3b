#include "sort/job.h"

#include <stdlib.h>
#include <string.h>

#include "sort/oracle.h"

SortJob sort_job_new(DLDataType dtype, int ndim, const int64_t* shape) {
  SortJob job = {.ndim = ndim, .dtype = dtype, .index_type = INT64};
  memcpy(job.shape, shape, (size_t)ndim * sizeof *shape);
  assert_ok(cull_sort_options_init(&job.options, sizeof job.options));
  const Geometry g = geometry_of(&job);
  job.bits = allocate((size_t)(g.outer * g.length), sizeof *job.bits);
  return job;
}

void sort_job_free(SortJob* job) {
  free(job->bits);
  free(job->valid_counts);
}

Geometry geometry_of(const SortJob* job) {
  Geometry g = {
      .axis = (job->options.axis + job->ndim) % job->ndim, .outer = 1, .length = 1, .inner = 1};
  for (int axis = 0; axis < job->ndim; ++axis) {
    *(axis == g.axis ? &g.length : axis < g.axis ? &g.outer : &g.inner) *= job->shape[axis];
  }
  g.k = job->options.k == CULL_NO_LIMIT ? g.length : job->options.k;
  return g;
}

SortCall sort_call_new(const SortJob* job) {
  const Geometry g = geometry_of(job);
  SortCall call = {.tensors = {.struct_size = sizeof call.tensors}};
  assert_ok(cull_sort_create(context, &job->options, &call.sort));
  call.input = tensor_new(job->dtype, job->ndim, job->shape, job->input_layout, NULL);
  tensor_write_bits(call.input, job->bits);
  call.tensors.input = &call.input->dl;

  int64_t shape[MAX_AXES];
  if (job->valid_counts != NULL) {
    for (int axis = 0; axis < job->ndim - 1; ++axis) {
      shape[axis] = job->shape[axis + (axis >= g.axis)];
    }
    call.valid_counts =
        tensor_new(INT32, job->ndim - 1, shape, job->input_layout, job->valid_counts);
    call.tensors.valid_counts = &call.valid_counts->dl;
  }
  int32_t ndim = 0;
  assert_ok(cull_sort_output_shape(call.sort, &call.tensors, &ndim, shape));
  assert_int_equal(ndim, job->ndim);
  for (int axis = 0; axis < ndim; ++axis) {
    assert_int_equal(shape[axis], axis == g.axis ? g.k : job->shape[axis]);
  }
  if (!job->without_values) {
    call.values = tensor_new(job->dtype, ndim, shape, job->output_layout, NULL);
    call.tensors.values = &call.values->dl;
  }
  if (!job->without_indices) {
    call.indices = tensor_new(job->index_type, ndim, shape, job->output_layout, NULL);
    call.tensors.indices = &call.indices->dl;
  }
  if (!job->pooled) {
    size_t bytes = 0;
    assert_ok(cull_sort_workspace_size(call.sort, &call.tensors, &bytes));
    call.workspace = workspace_new(bytes);
  }
  return call;
}

void sort_call_free(SortCall* call) {
  Tensor* tensors[] = {call->input, call->valid_counts, call->values, call->indices,
                       call->workspace};
  for (int i = 0; i < LENGTH(tensors); ++i) tensor_free(tensors[i]);
  cull_sort_destroy(call->sort);
}

cull_status sort_call_run(const SortCall* call) {
  return cull_sort_run(call->sort, &call->tensors, workspace_data(call->workspace),
                       workspace_bytes(call->workspace), stream);
}

void assert_sorted(const SortCall* call, const SortJob* job, const int64_t* expected) {
  const Geometry g = geometry_of(job);
  int64_t* from_oracle = expected == NULL ? oracle_sort(job) : NULL;
  uint64_t* values = call->values ? tensor_read_bits(call->values) : NULL;
  uint64_t* indices = call->indices ? tensor_read_bits(call->indices) : NULL;
  for (int64_t at = 0; at < g.outer * g.k * g.inner; ++at) {
    const int64_t index = expected == NULL ? from_oracle[at] : expected[at];
    const int64_t source = (at / (g.k * g.inner) * g.length + index) * g.inner + at % g.inner;
    if ((values && values[at] != job->bits[source]) ||
        (indices && indices[at] != bits_of(job->index_type, (double)index))) {
      fail_msg("[%ld, %ld, %ld] of type %d/%d, k %ld: element %ld is not the one at %ld",
               (long)g.outer, (long)g.length, (long)g.inner, job->dtype.code, job->dtype.bits,
               (long)g.k, (long)at, (long)index);
    }
  }
  free(from_oracle);
  free(values);
  free(indices);
}

void assert_sort_gives(const SortJob* job, const int64_t* expected) {
  SortCall call = sort_call_new(job);
  assert_ok(sort_call_run(&call));
  assert_sorted(&call, job, expected);
  sort_call_free(&call);
}
