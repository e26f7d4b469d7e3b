/* Max unpooling and its backward pass. */
#include <math.h>
#include <stdlib.h>

#include "pool/job.h"
#include "stress/cases.h"

static struct {
  cull_unpool* unpool;
  Tensor *input, *indices, *output, *workspace;
  cull_unpool_tensors tensors;
} call;

static void open_call(DLDataType dtype, DLDataType index_type, int ndim, const int64_t* shape,
                      const int64_t* output_size, const Layout* layouts) {
  cull_unpool_options options;
  assert_ok(cull_unpool_options_init(&options, sizeof options));
  for (int axis = 0; axis < ndim - 2; ++axis) options.output_size[axis] = output_size[axis];
  assert_ok(cull_unpool_create(context, &options, &call.unpool));
  call.input = tensor_new(dtype, ndim, shape, layouts[0], NULL);
  call.indices = tensor_new(index_type, ndim, shape, layouts[1], NULL);
  call.tensors =
      (cull_unpool_tensors){sizeof call.tensors, &call.input->dl, &call.indices->dl, NULL};

  int32_t rank = 0;
  int64_t full[MAX_AXES] = {0};
  assert_ok(cull_unpool_output_shape(call.unpool, &call.tensors, &rank, full));
  assert_int_equal(rank, ndim);
  assert_memory_equal(full, shape, 2 * sizeof *shape);
  assert_memory_equal(full + 2, output_size, (size_t)(ndim - 2) * sizeof *shape);
  call.output = tensor_new(dtype, ndim, full, layouts[2], NULL);
  call.tensors.output = &call.output->dl;
  size_t bytes = 0;
  assert_ok(cull_unpool_workspace_size(call.unpool, &call.tensors, &bytes));
  assert_true(bytes <= (1 << 20) + 4 * (size_t)call.output->elements);
  call.workspace = workspace_new(bytes);
}

static void close_call(void) {
  Tensor* tensors[] = {call.input, call.indices, call.output, call.workspace};
  for (int i = 0; i < LENGTH(tensors); ++i) tensor_free(tensors[i]);
  cull_unpool_destroy(call.unpool);
}

static cull_status run(void) {
  return cull_unpool_run(call.unpool, &call.tensors, workspace_data(call.workspace),
                         workspace_bytes(call.workspace), stream);
}

static void assert_bits(const Tensor* tensor, const uint64_t* expected) {
  uint64_t* bits = tensor_read_bits(tensor);
  assert_memory_equal(bits, expected, (size_t)tensor->elements * sizeof *bits);
  free(bits);
}

static const Layout ALL_DENSE[] = {DENSE, DENSE, DENSE};

TEST(the_last_repeated_index_wins) {
  open_call(UINT8, INT64, 3, (const int64_t[]){1, 1, 6}, (const int64_t[]){4}, ALL_DENSE);
  tensor_write(call.input, (const double[]){9, 2, 3, 4, 5, 6});
  tensor_write(call.indices, (const double[]){1, 3, 1, 4, -1, 0x1p32});
  assert_ok(run());
  assert_bits(call.output, (const uint64_t[]){0, 3, 0, 2});
  close_call();
}

/* Any bits as values, and indices that repeat or lie outside the plane. With a spread, they stay
 * that near to a steady rise, as pooling's do. */
static void check_random_contents(Random* random, int spread) {
  const int64_t count = call.input->elements;
  const int64_t inputs = count_elements(call.input->dl.ndim - 2, call.input->shape + 2);
  const int64_t outputs = count_elements(call.output->dl.ndim - 2, call.output->shape + 2);
  uint64_t* values = allocate((size_t)count, sizeof *values);
  double* indices = allocate((size_t)count, sizeof *indices);
  uint64_t* expected = allocate((size_t)call.output->elements, sizeof *expected);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t index = spread == 0
                              ? below(random, (int)outputs + 2) - 1
                              : i % inputs * outputs / inputs + below(random, 2 * spread) - spread;
    indices[i] = (double)index;
    values[i] = random->state >> (64 - call.input->dl.dtype.bits);
    if (index >= 0 && index < outputs) expected[i / inputs * outputs + index] = values[i];
  }
  tensor_write_bits(call.input, values);
  tensor_write(call.indices, indices);
  assert_ok(run());
  assert_bits(call.output, expected);

  if (call.input->dl.dtype.bits > 8) {
    const cull_pool_backward_tensors tensors = {sizeof tensors, &call.output->dl, &call.indices->dl,
                                                &call.input->dl};
    size_t bytes = 1;
    assert_ok(cull_unpool_backward_workspace_size(call.unpool, &tensors, &bytes));
    assert_int_equal(bytes, 0);
    assert_ok(cull_unpool_backward_run(call.unpool, &tensors, NULL, 0, stream));
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = (int64_t)indices[i];
      values[i] = index >= 0 && index < outputs ? expected[i / inputs * outputs + index] : 0;
    }
    assert_bits(call.input, values);
  }
  free(values);
  free(indices);
  free(expected);
}

static void check_random_shape(Random* random, int batch, int axes, int longest) {
  const DLDataType dtypes[] = {FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT8};
  const Layout layouts[] = {DENSE, CHANNELS_LAST, SCATTERED};
  const int channels[] = {1, 3, 40};
  int64_t shape[MAX_AXES] = {batch, PICK(random, channels)};
  int64_t output_size[3] = {0};
  Layout chosen[3];
  for (int i = 0; i < 3; ++i) {
    shape[2 + i] = 1 + below(random, longest);
    output_size[i] = 1 + below(random, 2 * longest);
    chosen[i] = PICK(random, layouts);
  }
  const DLDataType index_type = below(random, 2) ? INT32 : INT64;
  open_call(PICK(random, dtypes), index_type, axes + 2, shape, output_size, chosen);
  check_random_contents(random, 0);
  close_call();
}

void random_unpool_case(Random* random, int most) {
  const int axes = 1 + below(random, 3);
  check_random_shape(random, below(random, 3), axes, (int)pow(most / 2.0, 1.0 / axes));
}

TEST(each_path_once) {
  const int longest[] = {500, 24, 8};
  Random random = {1};
  for (int i = 0; i < 150; ++i) {
    check_random_shape(&random, i == 0 ? 0 : 1 + below(&random, 2), 1 + i % 3, longest[i % 3]);
  }
}

/* With the values and the output both dense, a GPU fetches by a place in memory. */
TEST(each_path_once_in_channels_last) {
  const DLDataType dtypes[] = {INT8, FLOAT16, FLOAT32, FLOAT64};
  Random random = {4};
  for (int i = 0; i < LENGTH(dtypes); ++i) {
    const Layout layouts[] = {CHANNELS_LAST, i % 2 ? DENSE : CHANNELS_LAST, CHANNELS_LAST};
    open_call(dtypes[i], INT64, 4, (const int64_t[]){1 + i, 5, 9, 11}, (const int64_t[]){19, 23},
              layouts);
    check_random_contents(&random, 0);
    close_call();
  }
}

/* Around the sizes at which a GPU changes its method. The indices are near their own places, or
 * anywhere, which takes another way. */
TEST(each_path_once_in_large_planes) {
  const int64_t sizes[][2] = {{9000, 32769}, {70000, 310000}, {70000, 470000},
                              {3, 470000},   {3, 90000},      {90000, 40000}};
  const DLDataType dtypes[] = {INT8, FLOAT32, FLOAT16, FLOAT64, FLOAT32};
  const int spreads[] = {3, 20000, 0};
  Random random = {3};
  for (int i = 0; i < LENGTH(sizes) * LENGTH(spreads); ++i) {
    const int64_t* size = sizes[i / LENGTH(spreads)];
    open_call(dtypes[i % LENGTH(dtypes)], i % 2 ? INT32 : INT64, 3,
              (const int64_t[]){1, 2, size[0]}, &size[1], ALL_DENSE);
    check_random_contents(&random, spreads[i % LENGTH(spreads)]);
    close_call();
  }
}

TEST(dense_planes_of_any_size) {
  const int64_t lengths[] = {1, 5, 4096, 4097, 8192, 8193, 20000, 65536, 65537};
  Random random = {2};
  for (int i = 0; i < 2 * LENGTH(lengths); ++i) {
    const int64_t length = lengths[i / 2];
    open_call(i % 3 ? FLOAT32 : FLOAT16, i % 2 ? INT32 : INT64, 3,
              (const int64_t[]){2, length < 9 ? 2000 : 3, i % 2 ? length / 4 + 1 : length + 7},
              &length, ALL_DENSE);
    check_random_contents(&random, 0);
    close_call();
  }
}

static void assert_nothing_written(void) { assert_untouched(call.output); }

#define assert_refused(field, value, status, words) \
  assert_refused_with(field, value, run(), status, words, assert_nothing_written)

TEST(bad_tensors) {
  open_call(FLOAT32, INT64, 3, (const int64_t[]){1, 2, 3}, (const int64_t[]){6}, ALL_DENSE);
  assert_refused(call.tensors.input, NULL, CULL_INVALID_ARGUMENT, "input: expected a tensor");
  assert_refused(call.tensors.indices, NULL, CULL_INVALID_ARGUMENT, "indices: expected a tensor");
  assert_refused(call.tensors.output, NULL, CULL_INVALID_ARGUMENT, "output: expected a tensor");
  assert_refused(call.input->dl.ndim, 1, CULL_INVALID_ARGUMENT, "1 to 3 spatial axes");
  assert_refused(call.indices->shape[2], 2, CULL_INVALID_ARGUMENT, "indices: expected shape");
  assert_refused(call.indices->dl.dtype, FLOAT32, CULL_INVALID_DTYPE, "indices");
  assert_refused(call.output->shape[2], 5, CULL_INVALID_ARGUMENT, "expected shape [1, 2, 6]");
  assert_refused(call.output->dl.dtype, FLOAT16, CULL_INVALID_DTYPE, "like input");
  assert_refused(call.input->dl.data, call.output->dl.data, CULL_INVALID_ARGUMENT, "overlaps");
  if (device.device_type == kDLCUDA) {
    assert_refused(call.workspace->bytes, 9, CULL_WORKSPACE_TOO_SMALL, "workspace");
  }
  call.indices->dl.shape = call.input->shape;
  assert_refused(call.input->shape[2], 0, CULL_INVALID_ARGUMENT, "an element on spatial axis 0");
  assert_refused(call.input->shape[2], INT64_C(1) << 32, CULL_UNSUPPORTED, "under 2^32");
  call.indices->dl.ndim = 4;
  call.input->shape[3] = 1;
  assert_refused(call.input->dl.ndim, 4, CULL_INVALID_ARGUMENT,
                 "output_size: expected 1 or more on spatial axis 1");
  close_call();
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_last_repeated_index_wins),
      cmocka_unit_test(each_path_once),
      cmocka_unit_test(each_path_once_in_channels_last),
      cmocka_unit_test(each_path_once_in_large_planes),
      cmocka_unit_test(dense_planes_of_any_size),
      cmocka_unit_test(bad_tensors),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
