/* Bad input, and the workspace query. What all operators check alike is tested with NMS. */
#include "pool/job.h"

static PoolCall call;

static void assert_nothing_written(void) {
  assert_untouched(call.output);
  if (call.indices != NULL) assert_untouched(call.indices);
}

#define assert_refused(field, value, status, words) \
  assert_refused_with(field, value, pool_call_run(&call), status, words, assert_nothing_written)

static cull_pool* refused;

static void assert_not_created(void) { assert_null(refused); }

#define assert_option_refused(field, value, status, words)                                         \
  assert_refused_with(options.field, value, cull_pool_create(context, &options, &refused), status, \
                      words, assert_not_created)

TEST(bad_options) {
  cull_pool_options options;
  assert_ok(cull_pool_options_init(&options, sizeof options));
  assert_option_refused(spatial_axes, 0, CULL_INVALID_ARGUMENT, "spatial_axes");
  assert_option_refused(spatial_axes, 4, CULL_INVALID_ARGUMENT, "spatial_axes");
  assert_option_refused(reduction, 2, CULL_INVALID_ARGUMENT, "reduction");
  assert_option_refused(adaptive, 2, CULL_INVALID_ARGUMENT, "adaptive");
  assert_option_refused(auto_pad, 4, CULL_INVALID_ARGUMENT, "auto_pad");
  assert_option_refused(ceil_mode, -1, CULL_INVALID_ARGUMENT, "ceil_mode");
  assert_option_refused(count_include_pad, 2, CULL_INVALID_ARGUMENT, "count_include_pad");
  assert_option_refused(index_scope, 2, CULL_INVALID_ARGUMENT, "index_scope");
  assert_option_refused(column_major_indices, 2, CULL_INVALID_ARGUMENT, "column_major_indices");
  assert_option_refused(kernel[1], 0, CULL_INVALID_ARGUMENT,
                        "kernel: expected 1 to 2^31 - 1 on spatial axis 1, got 0");
  assert_option_refused(kernel[0], INT64_MAX, CULL_UNSUPPORTED, "kernel");
  assert_option_refused(stride[0], -1, CULL_INVALID_ARGUMENT, "stride");
  assert_option_refused(dilation[0], 0, CULL_INVALID_ARGUMENT, "dilation");
  assert_option_refused(pad_begin[0], -1, CULL_INVALID_ARGUMENT, "pad_begin");
  assert_option_refused(pad_end[1], -1, CULL_INVALID_ARGUMENT, "pad_end");
  options.auto_pad = CULL_PAD_SAME_UPPER;
  assert_option_refused(pad_end[1], 1, CULL_INVALID_ARGUMENT, "no explicit padding");
  options.adaptive = 1;
  assert_option_refused(output_size[0], 0, CULL_INVALID_ARGUMENT, "output_size");
}

TEST(bad_tensors) {
  PoolJob job = pool_job_new(FLOAT32, 4, (const int64_t[]){2, 3, 70, 80}, 64, 4, 0);
  job.index_type = INT32;
  call = pool_call_new(&job);
  assert_refused(call.tensors.input, NULL, CULL_INVALID_ARGUMENT, "input: expected a tensor");
  assert_refused(call.tensors.output, NULL, CULL_INVALID_ARGUMENT, "output: expected a tensor");
  assert_refused(call.input->dl.ndim, 3, CULL_INVALID_ARGUMENT, "N, C and 2 spatial axes");
  assert_refused(call.input->dl.dtype, INT32, CULL_INVALID_DTYPE, "input: expected");
  assert_refused(call.input->shape[2], 0, CULL_INVALID_ARGUMENT, "spatial axis 0, of size 0");
  assert_refused(call.input->shape[3], 63, CULL_INVALID_ARGUMENT,
                 "spatial axis 1, of size 63: expected room for a window that spans 64");
  assert_refused(call.input->shape[0], INT64_MAX, CULL_UNSUPPORTED, "2^40 elements");
  assert_refused(call.output->dl.dtype, FLOAT16, CULL_INVALID_DTYPE, "float32 like input");
  assert_refused(call.output->shape[3], 4, CULL_INVALID_ARGUMENT,
                 "output: expected shape [2, 3, 2, 5]");
  assert_refused(call.indices->shape[0], 1, CULL_INVALID_ARGUMENT, "indices: expected shape");
  assert_refused(call.indices->dl.dtype, INT16, CULL_INVALID_DTYPE, "indices: expected");
  assert_refused(call.output->dl.data, call.input->dl.data, CULL_INVALID_ARGUMENT,
                 "overlaps input");
  if (device.device_type == kDLCUDA) {
    assert_refused(call.workspace->bytes, call.workspace->bytes - 1, CULL_WORKSPACE_TOO_SMALL,
                   "workspace");
  }
  assert_ok(pool_call_run(&call));
  assert_pooled(&call, &job);
  pool_call_free(&call);
  pool_job_free(&job);
}

TEST(what_does_not_suit_the_options) {
  PoolJob job = pool_job_new(FLOAT32, 3, (const int64_t[]){1, 2, 4}, 1, 1, 0);
  job.index_type = INT32;
  job.options.adaptive = 1;
  job.options.index_scope = CULL_INDEX_IN_TENSOR;
  call = pool_call_new(&job);
  assert_refused(call.input->shape[2], (1 << 30) + 1, CULL_UNSUPPORTED,
                 "indices: expected int64 for indices up to 2147483649");
  cull_pool_destroy(call.pool);
  job.options.reduction = CULL_POOL_AVERAGE;
  assert_ok(cull_pool_create(context, &job.options, &call.pool));
  assert_refused(call.input->dl.dtype, INT8, CULL_INVALID_DTYPE, "input: expected float16");
  assert_status(pool_call_run(&call), CULL_INVALID_ARGUMENT, "indices: expected NULL");
  pool_call_free(&call);
  pool_job_free(&job);
}

TEST(a_dilation_may_not_step_over_the_input) {
  PoolJob job = pool_job_new(FLOAT32, 3, (const int64_t[]){1, 1, 3}, 2, 1, 3);
  job.options.dilation[0] = 3;
  call = pool_call_new(&job);
  assert_refused(call.input->shape[2], 2, CULL_INVALID_ARGUMENT,
                 "spatial axis 0, of size 2: expected input in every window, got only padding in "
                 "window 2");
  pool_call_free(&call);
  pool_job_free(&job);
}

static Tensor* grad_input;

static void assert_no_gradient_written(void) { assert_untouched(grad_input); }

#define assert_backward_refused(field, value, status, words)                                      \
  assert_refused_with(field, value, cull_pool_backward_run(call.pool, &tensors, NULL, 0, stream), \
                      status, words, assert_no_gradient_written)

TEST(bad_gradients) {
  PoolJob job = pool_job_new(FLOAT32, 3, (const int64_t[]){1, 2, 8}, 2, 2, 0);
  call = pool_call_new(&job);
  grad_input = tensor_new(FLOAT32, 3, job.shape, DENSE, NULL);
  cull_pool_backward_tensors tensors = {sizeof tensors, &call.output->dl, &call.indices->dl,
                                        &grad_input->dl};
  assert_backward_refused(tensors.grad_output, NULL, CULL_INVALID_ARGUMENT, "grad_output");
  assert_backward_refused(tensors.indices, NULL, CULL_INVALID_ARGUMENT, "indices");
  assert_backward_refused(tensors.grad_input, NULL, CULL_INVALID_ARGUMENT, "grad_input");
  assert_backward_refused(grad_input->shape[2], 7, CULL_INVALID_ARGUMENT,
                          "grad_output: expected shape [1, 2, 3]");
  assert_backward_refused(grad_input->dl.dtype, INT8, CULL_INVALID_DTYPE, "grad_input");
  assert_backward_refused(call.output->dl.dtype, FLOAT16, CULL_INVALID_DTYPE, "like grad_input");
  assert_backward_refused(call.output->dl.data, grad_input->dl.data, CULL_INVALID_ARGUMENT,
                          "overlaps grad_output");
  tensor_free(grad_input);
  pool_call_free(&call);
  pool_job_free(&job);
}

TEST(the_workspace_never_shrinks_as_the_input_grows) {
  PoolJob job = pool_job_new(FLOAT32, 4, (const int64_t[]){1, 1, 7, 7}, 1, 1, 0);
  job.options.adaptive = 1;
  job.options.output_size[0] = job.options.output_size[1] = 3;
  call = pool_call_new(&job);
  size_t before = 0, bytes = 0;
  for (int64_t side = 1; side < 400; ++side, before = bytes) {
    call.input->shape[2] = call.input->shape[3] = side;
    assert_ok(cull_pool_workspace_size(call.pool, &call.tensors, &bytes));
    assert_true(bytes >= before && bytes <= 1 << 20 && (side >= 190 || bytes == 0));
  }
  pool_call_free(&call);
  pool_job_free(&job);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bad_options),
      cmocka_unit_test(bad_tensors),
      cmocka_unit_test(what_does_not_suit_the_options),
      cmocka_unit_test(a_dilation_may_not_step_over_the_input),
      cmocka_unit_test(bad_gradients),
      cmocka_unit_test(the_workspace_never_shrinks_as_the_input_grows),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
