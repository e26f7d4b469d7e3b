/* Versions, statuses, contexts, buffers and the layout of the structs. */
#include <string.h>

#include "support/harness.h"
#include "support/operators.h"

TEST(version_matches_the_header) {
  assert_int_equal(cull_version(),
                   CULL_VERSION_MAJOR * 10000 + CULL_VERSION_MINOR * 100 + CULL_VERSION_PATCH);
}

TEST(every_status_has_a_name) {
  for (cull_status status = CULL_OK; status <= CULL_INTERNAL_ERROR; ++status) {
    assert_memory_equal(cull_status_name(status), "CULL_", 5);
  }
  assert_string_equal(cull_status_name(-1), "unknown status");
}

/* A later field could hide in padding. Without any, the order and types of the fields fix their
 * offsets, and abi/check.sh holds both to each release's. */
TEST(options_have_no_padding) {
  assert_int_equal(sizeof(cull_context_options), 24);
  for (const Operator* op = OPERATORS; op < OPERATORS + OPERATOR_COUNT; ++op) {
    size_t end = sizeof(size_t);
    for (size_t i = 0; i < op->option_count; ++i) end += op->options[i].bytes;
    if (end != op->options_bytes) fail_msg("the options of %s have padding", op->name);
  }
}

TEST(bad_contexts_are_refused) {
  cull_context_options options;
  cull_context* made = context;
  assert_ok(cull_context_options_init(&options, sizeof options));
  options.device_type = kDLVulkan;
  assert_status(cull_context_create(&options, &made), CULL_INVALID_ARGUMENT, "device_type");
  assert_null(made);
  options.device_type = kDLCUDA;
  options.device_id = 4096;
  assert_status(cull_context_create(&options, &made), CULL_NO_DEVICE, "");
  options.cpu_threads = -1;
  assert_status(cull_context_create(&options, &made), CULL_INVALID_ARGUMENT, "cpu_threads");
  assert_status(cull_context_create(NULL, NULL), CULL_INVALID_ARGUMENT, "context");
}

TEST(no_gpu_comes_with_a_reason) {
  int32_t count = -1;
  const cull_status status = cull_cuda_device_count(&count);
  assert_int_equal(status, count > 0 ? CULL_OK : CULL_NO_DEVICE);
  assert_true(count > 0 || (count == 0 && strlen(cull_last_error()) > 0));
}

TEST(the_build_says_what_it_has_for_gpus) {
  int32_t count = 0;
  const int without_cuda =
      cull_cuda_device_count(&count) != CULL_OK && strstr(cull_last_error(), "without CUDA");
  const char* build = cull_cuda_build();
  assert_true(without_cuda ? *build == '\0' : strstr(build, "CUDA 1") == build);
  assert_int_equal(cull_context_compiles_ptx(NULL), 0);
  if (device.device_type == kDLCPU) assert_int_equal(cull_context_compiles_ptx(context), 0);
}

TEST(a_context_tells_its_threads) {
  const int64_t asked[] = {1, 5, INT64_MAX}, given[] = {1, 5, 1024};
  for (int i = 0; i < LENGTH(asked); ++i) {
    const cull_context_options options = {sizeof options, (int32_t)device.device_type, 0, asked[i]};
    cull_context* own = NULL;
    assert_ok(cull_context_create(&options, &own));
    assert_int_equal(cull_context_cpu_threads(own), device.device_type == kDLCPU ? given[i] : 0);
    cull_context_destroy(own);
  }
  assert_int_equal(cull_context_cpu_threads(NULL), 0);
}

TEST(error_text_outlasts_a_success) {
  assert_status(cull_stream_wait(NULL, NULL), CULL_INVALID_ARGUMENT, "context");
  assert_ok(cull_stream_wait(context, stream));
  assert_string_equal(cull_last_error(), "context: expected a pointer, got NULL");
}

TEST(buffers_carry_bytes_there_and_back) {
  for (int32_t memory = CULL_MEMORY_DEVICE; memory <= CULL_MEMORY_PINNED; ++memory) {
    const char sent[] = "boxes";
    char received[sizeof sent] = "";
    void* buffer = NULL;
    assert_ok(cull_buffer_create(context, memory, sizeof sent, &buffer));
    assert_int_equal((uintptr_t)buffer % 256, 0);
    assert_ok(cull_buffer_copy(context, buffer, sent, sizeof sent, stream));
    assert_ok(cull_buffer_copy(context, received, buffer, sizeof sent, stream));
    assert_ok(cull_stream_wait(context, stream));
    assert_string_equal(received, sent);
    assert_ok(cull_buffer_destroy(context, buffer));
  }
}

TEST(each_path_once_of_a_write) {
  enum { MOST = 9000 };
  const size_t sizes[] = {1, 256, 257, 4064, MOST};
  static char sent[MOST], expected[MOST + 1], received[MOST + 1];
  char* buffer = NULL;
  assert_ok(cull_buffer_create(context, CULL_MEMORY_DEVICE, sizeof expected, (void**)&buffer));
  assert_ok(cull_buffer_copy(context, buffer, expected, sizeof expected, stream));
  assert_ok(cull_stream_wait(context, stream));
  for (int i = 0; i < LENGTH(sizes); ++i) {
    for (size_t j = 0; j < sizes[i]; ++j) expected[1 + j] = sent[j] = (char)(1 + (j + i) % 101);
    assert_ok(cull_buffer_write(context, buffer + 1, sent, sizes[i], stream));
    memset(sent, 0, sizeof sent);
    assert_ok(cull_buffer_copy(context, received, buffer, sizeof received, stream));
    assert_ok(cull_stream_wait(context, stream));
    assert_memory_equal(received, expected, sizeof expected);
  }
  assert_status(cull_buffer_write(context, buffer, NULL, 1, stream), CULL_INVALID_ARGUMENT,
                "source");
  assert_ok(cull_buffer_destroy(context, buffer));
}

TEST(bad_buffers_are_refused) {
  void* buffer = context;
  assert_status(cull_buffer_create(context, CULL_MEMORY_DEVICE, (size_t)1 << 60, &buffer),
                CULL_OUT_OF_MEMORY, "");
  assert_null(buffer);
  assert_status(cull_buffer_create(context, 9, 1, &buffer), CULL_INVALID_ARGUMENT, "memory");
  assert_status(cull_buffer_copy(context, NULL, "a", 1, stream), CULL_INVALID_ARGUMENT, "target");
  assert_ok(cull_buffer_destroy(context, NULL));
}

TEST(a_managed_tensor_outlives_its_context) {
  const cull_context_options options = {sizeof options, (int32_t)device.device_type, 0, 0};
  cull_context* own = NULL;
  int64_t shape[] = {2, 3, 4};
  DLTensor like = {.ndim = 3, .dtype = {kDLInt, 16, 1}, .shape = shape};
  DLManagedTensor* tensor = NULL;
  assert_ok(cull_context_create(&options, &own));
  assert_ok(cull_tensor_create(own, &like, &tensor));
  cull_context_destroy(own);
  const DLTensor* made = &tensor->dl_tensor;
  assert_int_equal(made->device.device_type, device.device_type);
  assert_memory_equal(made->shape, shape, sizeof shape);
  assert_memory_equal(made->strides, ((int64_t[]){12, 4, 1}), sizeof shape);
  const int16_t sent[24] = {[23] = 7};
  int16_t received[24] = {0};
  assert_ok(cull_buffer_copy(context, made->data, sent, sizeof sent, stream));
  assert_ok(cull_buffer_copy(context, received, made->data, sizeof sent, stream));
  assert_ok(cull_stream_wait(context, stream));
  assert_int_equal(received[23], 7);
  tensor->deleter(tensor);

  shape[0] = INT64_MAX / 2;
  assert_status(cull_tensor_create(context, &like, &tensor), CULL_UNSUPPORTED, "2^63 bytes");
  assert_null(tensor);
  like.dtype.lanes = 2;
  assert_status(cull_tensor_create(context, &like, &tensor), CULL_INVALID_DTYPE, "like");
}

int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_matches_the_header),
      cmocka_unit_test(every_status_has_a_name),
      cmocka_unit_test(options_have_no_padding),
      cmocka_unit_test(bad_contexts_are_refused),
      cmocka_unit_test(no_gpu_comes_with_a_reason),
      cmocka_unit_test(the_build_says_what_it_has_for_gpus),
      cmocka_unit_test(a_context_tells_its_threads),
      cmocka_unit_test(error_text_outlasts_a_success),
      cmocka_unit_test(buffers_carry_bytes_there_and_back),
      cmocka_unit_test(each_path_once_of_a_write),
      cmocka_unit_test(bad_buffers_are_refused),
      cmocka_unit_test(a_managed_tensor_outlives_its_context),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
