#include "pool/job.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pool/oracle.h"

int64_t count_elements(int ndim, const int64_t* shape) {
  int64_t count = 1;
  for (int axis = 0; axis < ndim; ++axis) count *= shape[axis];
  return count;
}

PoolJob pool_job_new(DLDataType dtype, int ndim, const int64_t* shape, int64_t kernel,
                     int64_t stride, int64_t padding) {
  PoolJob job = {.ndim = ndim, .dtype = dtype, .index_type = INT64, .with_indices = 1};
  memcpy(job.shape, shape, (size_t)ndim * sizeof *shape);
  assert_ok(cull_pool_options_init(&job.options, sizeof job.options));
  job.options.spatial_axes = ndim - 2;
  for (int axis = 0; axis < 3; ++axis) {
    job.options.kernel[axis] = kernel;
    job.options.stride[axis] = stride;
    job.options.pad_begin[axis] = job.options.pad_end[axis] = padding;
  }
  job.values = allocate((size_t)count_elements(ndim, shape), sizeof *job.values);
  return job;
}

void pool_job_free(PoolJob* job) { free(job->values); }

static int is_average(const PoolJob* job) { return job->options.reduction == CULL_POOL_AVERAGE; }

static int is_float(DLDataType dtype) { return dtype.code == kDLFloat || dtype.code == kDLBfloat; }

void fill_values(PoolJob* job, int odd, Random* random) {
  const double oddities[] = {-0.0, 0.0, -0.0, -INFINITY, -INFINITY, -INFINITY, INFINITY, NAN, -NAN};
  const int spreads[] = {2, 9, 120};
  const int spread = PICK(random, spreads);
  const int lowest =
      job->dtype.code == kDLUInt ? 130 * below(random, 2) : -below(random, spread + 3);
  const double odd_share = odd && is_float(job->dtype) ? pow(uniform(random, 0, 1), 4) : 0;
  for (int64_t i = count_elements(job->ndim, job->shape) - 1; i >= 0; --i) {
    const int is_odd = uniform(random, 0, 1) < odd_share;
    job->values[i] = is_odd ? PICK(random, oddities) : lowest + below(random, spread);
  }
}

PoolCall pool_call_new(const PoolJob* job) {
  PoolCall call = {.tensors = {.struct_size = sizeof call.tensors}};
  assert_ok(cull_pool_create(context, &job->options, &call.pool));
  call.input = tensor_new(job->dtype, job->ndim, job->shape, job->input_layout, job->values);
  call.tensors.input = &call.input->dl;

  int32_t ndim = 0;
  int64_t shape[MAX_AXES] = {0}, expected[MAX_AXES] = {0};
  assert_ok(cull_pool_output_shape(call.pool, &call.tensors, &ndim, shape));
  assert_true(oracle_pooled_shape(job, expected));
  assert_int_equal(ndim, job->ndim);
  assert_memory_equal(shape, expected, sizeof shape);
  call.output = tensor_new(job->dtype, job->ndim, shape, job->output_layout, NULL);
  call.tensors.output = &call.output->dl;
  if (job->with_indices && !is_average(job)) {
    call.indices = tensor_new(job->index_type, job->ndim, shape, job->output_layout, NULL);
    call.tensors.indices = &call.indices->dl;
  }
  size_t bytes = 0;
  assert_ok(cull_pool_workspace_size(call.pool, &call.tensors, &bytes));
  assert_true(bytes <= 1 << 20);
  call.workspace = workspace_new(bytes);
  return call;
}

void pool_call_free(PoolCall* call) {
  Tensor* tensors[] = {call->input, call->output, call->indices, call->workspace};
  for (int i = 0; i < LENGTH(tensors); ++i) tensor_free(tensors[i]);
  cull_pool_destroy(call->pool);
}

cull_status pool_call_run(const PoolCall* call) {
  return cull_pool_run(call->pool, &call->tensors, workspace_data(call->workspace),
                       workspace_bytes(call->workspace), stream);
}

static void fail_at(const PoolJob* job, const char* what, int64_t at, double got, double expected) {
  const cull_pool_options* o = &job->options;
  for (int i = 0; i < o->spatial_axes; ++i) {
    printf("size %ld, kernel %ld, stride %ld, dilation %ld, padding %ld and %ld, output %ld\n",
           (long)job->shape[2 + i], (long)o->kernel[i], (long)o->stride[i], (long)o->dilation[i],
           (long)o->pad_begin[i], (long)o->pad_end[i], (long)o->output_size[i] * o->adaptive);
  }
  fail_msg("%ld x %ld planes of type %d/%d, layouts %d and %d, reduction %d: %s %ld is %g, not %g",
           (long)job->shape[0], (long)job->shape[1], job->dtype.code, job->dtype.bits,
           job->input_layout, job->output_layout, o->reduction, what, (long)at, got, expected);
}

/* Allows one rounding to the element type, and a few in the sums' type of numbers up to `scale`. */
static int is_close(DLDataType dtype, double got, double expected, double scale) {
  const double of_element = dtype.bits > 16 ? 0 : dtype.code == kDLBfloat ? 0x1p-8 : 0x1p-11;
  const double of_sums = dtype.bits == 64 ? 0x1p-48 : 0x1p-19;
  if (dtype.bits == 16 && dtype.code == kDLFloat) {
    if (fabs(expected) >= 65520) return got == copysign(INFINITY, expected);
    if (fabs(got - expected) <= 0x1p-25) return 1;
  }
  if (!isfinite(expected)) return isnan(expected) ? isnan(got) : got == expected;
  return fabs(got - expected) <= of_element * fabs(expected) + of_sums * scale;
}

void assert_pooled(const PoolCall* call, const PoolJob* job) {
  Pooled expected = oracle_pool(job);
  uint64_t* bits = tensor_read_bits(call->output);
  int64_t* indices = call->indices ? tensor_read(call->indices) : NULL;
  for (int64_t i = 0; i < call->output->elements; ++i) {
    const double got = value_of(job->dtype, bits[i]), wanted = expected.values[i];
    const int right = is_average(job) ? is_close(job->dtype, got, wanted, fabs(wanted))
                      : indices       ? bits[i] == bits_of(job->dtype, wanted)
                                      : got == wanted || (isnan(got) && isnan(wanted));
    if (!right) fail_at(job, "output", i, got, wanted);
    if (indices && indices[i] != expected.indices[i]) {
      fail_at(job, "index", i, (double)indices[i], (double)expected.indices[i]);
    }
  }
  free(expected.values);
  free(expected.indices);
  free(bits);
  free(indices);
}

Tensor* run_backward(const PoolCall* call, const PoolJob* job, const double* grad_output) {
  Tensor* given =
      tensor_new(job->dtype, job->ndim, call->output->shape, job->output_layout, grad_output);
  Tensor* grad_input = tensor_new(job->dtype, job->ndim, job->shape, job->input_layout, NULL);
  const cull_pool_backward_tensors tensors = {sizeof tensors, &given->dl, call->tensors.indices,
                                              &grad_input->dl};
  size_t bytes = 1;
  assert_ok(cull_pool_backward_workspace_size(call->pool, &tensors, &bytes));
  assert_int_equal(bytes, 0);
  assert_ok(cull_pool_backward_run(call->pool, &tensors, NULL, 0, stream));
  assert_ok(cull_stream_wait(context, stream));
  tensor_free(given);
  return grad_input;
}

static void assert_backward(const PoolCall* call, const PoolJob* job) {
  Random random = {(uint64_t)call->output->elements};
  double* grad_output = allocate((size_t)call->output->elements, sizeof *grad_output);
  for (int64_t i = 0; i < call->output->elements; ++i) grad_output[i] = 1 + below(&random, 9);
  Tensor* grad_input = run_backward(call, job, grad_output);
  uint64_t* bits = tensor_read_bits(grad_input);
  double* expected = oracle_pool_backward(job, grad_output);
  for (int64_t i = 0; i < grad_input->elements; ++i) {
    const double got = value_of(job->dtype, bits[i]);
    if (!is_close(job->dtype, got, expected[i], is_average(job) ? 4 * fabs(expected[i]) : 0)) {
      fail_at(job, "gradient", i, got, expected[i]);
    }
  }
  free(expected);
  free(bits);
  free(grad_output);
  tensor_free(grad_input);
}

void assert_pools_like_the_oracle(const PoolJob* job) {
  PoolCall call = pool_call_new(job);
  assert_ok(pool_call_run(&call));
  assert_pooled(&call, job);
  if (is_float(job->dtype) && (is_average(job) || job->with_indices)) assert_backward(&call, job);
  pool_call_free(&call);
}
