/* Inputs whose right result is known without the oracle. */
#include <math.h>
#include <stdlib.h>

#include "sort/job.h"

#define ROW(dtype, ...) \
  row_of(dtype, (const double[]){__VA_ARGS__}, LENGTH(((const double[]){__VA_ARGS__})))
/* Checks the library and the oracle, and that values keep their bits. */
#define assert_order(job, ...)                                 \
  do {                                                         \
    assert_sort_gives(&(job), (const int64_t[]){__VA_ARGS__}); \
    assert_sort_gives(&(job), NULL);                           \
  } while (0)

static SortJob row_of(DLDataType dtype, const double* values, int64_t length) {
  SortJob job = sort_job_new(dtype, 1, &length);
  for (int64_t i = 0; i < length; ++i) job.bits[i] = bits_of(dtype, values[i]);
  return job;
}

/* Expects first, first + step and so on. */
static void assert_steps(const SortJob* job, int64_t first, int64_t step) {
  const int64_t k = geometry_of(job).k;
  int64_t* expected = allocate((size_t)k, sizeof *expected);
  for (int64_t i = 0; i < k; ++i) expected[i] = first + i * step;
  assert_sort_gives(job, expected);
  free(expected);
}

TEST(zeros_tie_and_nans_are_highest) {
  const DLDataType floats[] = {FLOAT16, BFLOAT16, FLOAT32, FLOAT64};
  for (int i = 0; i < LENGTH(floats); ++i) {
    SortJob zeros = ROW(floats[i], 0.0, -0.0, 0.0, -0.0);
    SortJob nans = ROW(floats[i], -NAN, INFINITY, -1, NAN, -INFINITY);
    assert_order(zeros, 0, 1, 2, 3);
    assert_order(nans, 4, 2, 1, 0, 3);
    zeros.options.descending = nans.options.descending = 1;
    assert_order(zeros, 0, 1, 2, 3);
    assert_order(nans, 0, 3, 1, 2, 4);
    sort_job_free(&zeros);
    sort_job_free(&nans);
  }
}

TEST(integers_sort_by_their_signedness) {
  SortJob job = ROW(INT8, -128, 127, -1, 0);
  assert_order(job, 0, 2, 3, 1);
  job.dtype = UINT8;
  assert_order(job, 3, 1, 0, 2);
  sort_job_free(&job);
}

TEST(top_k_takes_the_first_of_equals) {
  SortJob job = ROW(FLOAT32, 7, 9, 7, 9, 7);
  job.options.descending = 1;
  job.options.k = 3;
  assert_order(job, 1, 3, 0);
  sort_job_free(&job);

  job = sort_job_new(FLOAT32, 1, (const int64_t[]){300000});
  job.options.descending = 1;
  job.options.k = 300;
  assert_steps(&job, 0, 1);
  sort_job_free(&job);
}

TEST(no_length_or_k_is_a_cliff) {
  const int64_t switches[] = {2,   5,    9,    17,    96,    128,   256,   512,
                              640, 2048, 4096, 16384, 17408, 33660, 750000};
  for (int i = 0; i < 3 * LENGTH(switches); ++i) {
    const int64_t n = switches[i / 3] - 1 + i % 3;
    SortJob job = sort_job_new(FLOAT32, 1, &n);
    for (int64_t at = 0; at < n; ++at) job.bits[at] = bits_of(FLOAT32, (double)at);
    job.options.descending = 1;
    const int64_t ks[] = {1, 17, 513, 8192, 8193, n / 16, n / 16 + 1, n / 4, n / 4 + 1, n - 1, n};
    for (int j = 0; j < LENGTH(ks); ++j) {
      job.options.k = ks[j];
      if (ks[j] <= n) assert_steps(&job, n - 1, -1);
    }
    sort_job_free(&job);
  }
}

TEST(byte_offset_is_honoured) {
  SortJob job = ROW(FLOAT32, 99, 1, 3, 2);
  job.options.descending = 1;
  job.options.k = 1;
  SortCall call = sort_call_new(&job);
  call.input->shape[0] = 3;
  call.input->dl.byte_offset = 4;
  assert_ok(sort_call_run(&call));
  uint64_t* value = tensor_read_bits(call.values);
  int64_t* index = tensor_read(call.indices);
  assert_true(*value == bits_of(FLOAT32, 3) && *index == 1);
  free(value);
  free(index);
  sort_call_free(&call);
  sort_job_free(&job);
}

TEST(only_the_valid_prefix_moves) {
  SortJob job = ROW(UINT32, 5, 0xffffffff, 2, 1, 0);
  job.valid_counts = allocate(1, sizeof(double));
  assert_order(job, 0, 1, 2, 3, 4);
  job.valid_counts[0] = 3;
  assert_order(job, 2, 0, 1, 3, 4);
  job.valid_counts[0] = 99;
  assert_order(job, 4, 3, 2, 0, 1);
  sort_job_free(&job);
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(zeros_tie_and_nans_are_highest),
      cmocka_unit_test(integers_sort_by_their_signedness),
      cmocka_unit_test(top_k_takes_the_first_of_equals),
      cmocka_unit_test(no_length_or_k_is_a_cliff),
      cmocka_unit_test(byte_offset_is_honoured),
      cmocka_unit_test(only_the_valid_prefix_moves),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
