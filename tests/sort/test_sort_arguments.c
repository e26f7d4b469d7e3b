/* Bad input, and the workspace query. What all operators check alike is tested with NMS. */
#include "sort/job.h"

static SortCall call;

static void assert_nothing_written(void) {
  assert_untouched(call.values);
  assert_untouched(call.indices);
}

#define assert_refused(field, value, status, words) \
  assert_refused_with(field, value, sort_call_run(&call), status, words, assert_nothing_written)

TEST(bad_options) {
  cull_sort_options options;
  cull_sort* sort = NULL;
  assert_ok(cull_sort_options_init(&options, sizeof options));
  options.k = -2;
  assert_status(cull_sort_create(context, &options, &sort), CULL_INVALID_ARGUMENT, "k: expected");
  options.k = 0;
  options.descending = 2;
  assert_status(cull_sort_create(context, &options, &sort), CULL_INVALID_ARGUMENT, "descending");
  assert_null(sort);
}

TEST(bad_tensors) {
  SortJob job = sort_job_new(FLOAT32, 2, (const int64_t[]){2, 3000});
  job.options.axis = 1;
  job.options.k = 2500;
  job.index_type = FLOAT32;
  job.valid_counts = allocate(2, sizeof(double));
  call = sort_call_new(&job);
  const cull_sort_tensors no_output = {.struct_size = sizeof no_output, .input = &call.input->dl};
  assert_refused(call.tensors, no_output, CULL_INVALID_ARGUMENT, "at least one");
  assert_refused(call.tensors.input, NULL, CULL_INVALID_ARGUMENT, "input: expected a tensor");
  assert_refused(call.input->dl.ndim, 1, CULL_INVALID_ARGUMENT, "axis of shape [2], got 1");
  assert_refused(call.input->shape[1], 2499, CULL_INVALID_ARGUMENT,
                 "k: expected at most the row's length, 2499");
  assert_refused(call.input->shape[1], INT64_C(1) << 31, CULL_UNSUPPORTED, "under 2^31");
  assert_refused(call.input->shape[1], (1 << 24) + 2, CULL_UNSUPPORTED, "float32 is exact only");
  assert_refused(call.input->dl.dtype.code, kDLComplex, CULL_INVALID_DTYPE, "input: expected");
  assert_refused(call.valid_counts->shape[0], 1, CULL_INVALID_ARGUMENT,
                 "valid_counts: expected shape [2]");
  assert_refused(call.values->dl.dtype, INT32, CULL_INVALID_DTYPE,
                 "values: expected float32 like input");
  assert_refused(call.values->shape[1], 9, CULL_INVALID_ARGUMENT,
                 "values: expected shape [2, 2500]");
  assert_refused(call.indices->shape[0], 1, CULL_INVALID_ARGUMENT, "indices: expected shape");
  assert_refused(call.indices->dl.dtype, INT16, CULL_INVALID_DTYPE, "indices: expected");
  assert_refused(call.values->dl.data, call.input->dl.data, CULL_INVALID_ARGUMENT,
                 "overlaps input");
  if (device.device_type == kDLCUDA) {
    assert_refused(call.workspace->bytes, call.workspace->bytes - 1, CULL_WORKSPACE_TOO_SMALL,
                   "workspace");
  }
  assert_ok(sort_call_run(&call));
  assert_sorted(&call, &job, NULL);
  sort_call_free(&call);
  sort_job_free(&job);
}

static size_t workspace_for(const cull_sort* sort, DLDataType dtype, int64_t rows, int64_t length) {
  int64_t shape[] = {rows, length};
  const DLTensor input = {.device = device, .ndim = 2, .dtype = dtype, .shape = shape};
  const cull_sort_tensors tensors = {.struct_size = sizeof tensors, .input = &input};
  size_t bytes = SIZE_MAX;
  assert_ok(cull_sort_workspace_size(sort, &tensors, &bytes));
  return bytes;
}

TEST(workspace_is_bounded_and_grows_with_the_shape) {
  const int64_t ks[] = {CULL_NO_LIMIT, 1, 33, 300, 4096, 8192, 8193, 100000};
  const DLDataType types[] = {FLOAT16, FLOAT32, FLOAT64};
  for (int i = 0; i < LENGTH(types) * LENGTH(ks); ++i) {
    const DLDataType dtype = types[i % LENGTH(types)];
    cull_sort_options options;
    cull_sort* sort = NULL;
    assert_ok(cull_sort_options_init(&options, sizeof options));
    options.k = ks[i / LENGTH(types)];
    assert_ok(cull_sort_create(context, &options, &sort));
    for (int64_t rows = 1; rows < 100000; rows *= 9) {
      size_t before = 0;
      for (int64_t n = options.k < 0 ? 0 : options.k; n * rows < 2000000000; n += 1 + n / 9) {
        const size_t bytes = workspace_for(sort, dtype, rows, n);
        assert_true(bytes >= before && bytes >= workspace_for(sort, dtype, rows - 1, n));
        assert_true(bytes <= (size_t)((dtype.bits == 64 ? 48 : 24) * rows * n + (1 << 20)));
        before = bytes;
      }
    }
    /* A small k needs less than a quarter of the input's own size. */
    if (options.k == 300 && dtype.bits >= 32) {
      assert_true(workspace_for(sort, dtype, 32, 672000) <
                  (size_t)32 * 672000 * dtype.bits / 8 / 4);
    }
    cull_sort_destroy(sort);
  }
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bad_options),
      cmocka_unit_test(bad_tensors),
      cmocka_unit_test(workspace_is_bounded_and_grows_with_the_shape),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
