/* Tensors that span more than 2^31 elements or bytes, and are nearly all zero. Needs 6 GB on a GPU.
 */
#include <stdlib.h>

#include "pool/job.h"
#include "support/held.h"

static size_t bytes_of(const DLTensor* tensor) {
  return (size_t)count_elements(tensor->ndim, tensor->shape) * tensor->dtype.bits / 8;
}

/* On the CPU, pages that are only read then take no memory. */
static DLTensor zeros(DLDataType dtype, int ndim, int64_t* shape) {
  DLTensor tensor = {.device = device, .ndim = ndim, .dtype = dtype, .shape = shape};
  const size_t bytes = bytes_of(&tensor);
  if (device.device_type == kDLCPU) {
    tensor.data = allocate(bytes, 1);
    return tensor;
  }
  assert_ok(cull_buffer_create(context, CULL_MEMORY_DEVICE, bytes, &tensor.data));
  assert_ok(cull_buffer_copy(context, tensor.data, "", 1, stream));
  for (size_t done = 1; done < bytes; done *= 2) {
    const size_t more = done < bytes - done ? done : bytes - done;
    assert_ok(cull_buffer_copy(context, (char*)tensor.data + done, tensor.data, more, stream));
  }
  return tensor;
}

static void release(const DLTensor* tensor) {
  if (device.device_type == kDLCPU) {
    free(tensor->data);
  } else {
    assert_ok(cull_buffer_destroy(context, tensor->data));
  }
}

static char* from_end(const DLTensor* tensor, size_t elements) {
  return (char*)tensor->data + bytes_of(tensor) - elements * tensor->dtype.bits / 8;
}

static uint64_t read_from_end(const DLTensor* tensor, size_t elements) {
  uint64_t bits = 0;
  assert_ok(
      cull_buffer_copy(context, &bits, from_end(tensor, elements), tensor->dtype.bits / 8, stream));
  assert_ok(cull_stream_wait(context, stream));
  return bits;
}

/* With a last_index of 0, no indices are asked for. */
static void assert_finds_a_final_seven(DLDataType dtype, int64_t* shape, int64_t kernel,
                                       int64_t stride, uint64_t last_index) {
  cull_pool_options options;
  assert_ok(cull_pool_options_init(&options, sizeof options));
  options.kernel[0] = options.kernel[1] = kernel;
  options.stride[0] = options.stride[1] = stride;
  options.index_scope = CULL_INDEX_IN_TENSOR;
  cull_pool* pool = NULL;
  assert_ok(cull_pool_create(context, &options, &pool));

  const DLTensor input = zeros(dtype, 4, shape);
  const uint64_t seven = bits_of(dtype, 7);
  assert_ok(cull_buffer_copy(context, from_end(&input, 1), &seven, dtype.bits / 8, stream));
  cull_pool_tensors tensors = {.struct_size = sizeof tensors, .input = &input};
  int32_t ndim = 0;
  int64_t pooled[4] = {0};
  assert_ok(cull_pool_output_shape(pool, &tensors, &ndim, pooled));
  const DLTensor output = zeros(dtype, 4, pooled),
                 indices = zeros(INT64, last_index ? 4 : 0, pooled);
  tensors.output = &output;
  tensors.indices = last_index ? &indices : NULL;
  assert_ok(cull_pool_run(pool, &tensors, NULL, 0, stream));
  assert_int_equal(read_from_end(&output, 1), seven);
  assert_int_equal(read_from_end(&output, 2), 0);
  assert_int_equal(read_from_end(&indices, 1), last_index);
  release(&input);
  release(&output);
  release(&indices);
  cull_pool_destroy(pool);
}

TEST(many_planes) {
  assert_finds_a_final_seven(FLOAT16, (int64_t[]){1, 2049, 1024, 1024}, 2, 2, 0);
}

TEST(indices_over_many_planes) {
  assert_finds_a_final_seven(UINT8, (int64_t[]){3, 1400, 1024, 1024}, 4, 255,
                             (UINT64_C(4200) << 20) - 1);
}

TEST(indices_in_one_plane) {
  assert_finds_a_final_seven(UINT8, (int64_t[]){1, 1, 66003, 66003}, 3, 6000,
                             UINT64_C(66003) * 66003 - 1);
}

static void assert_unpools_rows_far_apart(const DLTensor* memory, DLDataType dtype) {
  const size_t size = dtype.bits / 8;
  const int64_t row_step = (INT64_C(1) << 31) / (int64_t)size;
  const DLTensor rows = {.data = memory->data,
                         .device = device,
                         .ndim = 4,
                         .dtype = dtype,
                         .shape = (int64_t[]){1, 1, 2, 1},
                         .strides = (int64_t[]){0, 0, row_step, 1}};
  const uint64_t seven = bits_of(dtype, 7);
  const uint64_t nine = bits_of(dtype, 9);
  assert_ok(cull_buffer_copy(context, memory->data, &seven, size, stream));
  assert_ok(cull_buffer_copy(context, from_end(memory, 8), &nine, size, stream));
  const Tensor* indices = held(INT32, SHAPE(1, 1, 2, 1), DENSE, (const double[]){3, 0});
  const Tensor* output = held(dtype, SHAPE(1, 1, 2, 2), DENSE, NULL);

  cull_unpool_options options;
  assert_ok(cull_unpool_options_init(&options, sizeof options));
  options.output_size[0] = options.output_size[1] = 2;
  cull_unpool* unpool = NULL;
  assert_ok(cull_unpool_create(context, &options, &unpool));
  const cull_unpool_tensors tensors = {sizeof tensors, &rows, &indices->dl, &output->dl};
  assert_ok(cull_unpool_run(unpool, &tensors, NULL, 0, stream));
  const double unpooled[] = {9, 0, 0, 7};
  assert_holds(output, unpooled);
  if (size > 1) {
    const Tensor* gradient = held(dtype, SHAPE(1, 1, 2, 2), DENSE, (const double[]){1, 2, 3, 4});
    const cull_pool_backward_tensors back = {sizeof back, &gradient->dl, &indices->dl, &rows};
    assert_ok(cull_unpool_backward_run(unpool, &back, NULL, 0, stream));
    uint64_t last = 0;
    assert_ok(cull_buffer_copy(context, &last, from_end(memory, 8), size, stream));
    assert_ok(cull_stream_wait(context, stream));
    assert_int_equal(last, bits_of(dtype, 1));
  }
  cull_unpool_destroy(unpool);
  release_all();
}

TEST(unpooling_rows_far_apart) {
  const DLDataType dtypes[] = {UINT8, FLOAT16, FLOAT32, FLOAT64};
  int64_t bytes = (INT64_C(1) << 31) + 8;
  const DLTensor memory = zeros(UINT8, 1, &bytes);
  for (int i = 0; i < LENGTH(dtypes); ++i) assert_unpools_rows_far_apart(&memory, dtypes[i]);
  release(&memory);
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(many_planes),
      cmocka_unit_test(indices_over_many_planes),
      cmocka_unit_test(indices_in_one_plane),
      cmocka_unit_test(unpooling_rows_far_apart),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
