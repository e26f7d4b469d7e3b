/* Small inputs with known answers, most of which other libraries have got wrong. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pool/job.h"

#define VALUES(...) \
  (const double[]){__VA_ARGS__}, (int64_t)(sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static PoolJob row_job(const double* values, int64_t length, int64_t kernel, int64_t stride,
                       int64_t padding) {
  PoolJob job = pool_job_new(FLOAT32, 3, (const int64_t[]){1, 1, length}, kernel, stride, padding);
  memcpy(job.values, values, (size_t)length * sizeof *values);
  return job;
}

/* NULL indices are not checked. */
static void assert_gives(const PoolJob* job, const double* values, int64_t count,
                         const int64_t* indices) {
  PoolCall call = pool_call_new(job);
  assert_ok(pool_call_run(&call));
  assert_int_equal(call.output->elements, count);
  uint64_t* bits = tensor_read_bits(call.output);
  for (int64_t i = 0; i < count; ++i) assert_int_equal(bits[i], bits_of(job->dtype, values[i]));
  free(bits);
  if (indices != NULL) {
    int64_t* found = tensor_read(call.indices);
    assert_memory_equal(found, indices, (size_t)count * sizeof *found);
    free(found);
  }
  pool_call_free(&call);
}

TEST(ceil_mode_adds_no_empty_window) {
  PoolJob job = row_job(VALUES(1, 2, 3, 4, 5), 2, 2, 1);
  job.options.ceil_mode = 1;
  assert_gives(&job, VALUES(1, 3, 5), (const int64_t[]){0, 2, 4});
  pool_job_free(&job);
}

TEST(infinities_nans_and_ties) {
  PoolJob job = row_job(VALUES(1, 2, -INFINITY, -INFINITY, NAN, 5, 3, 3), 2, 0, 0);
  const DLDataType dtypes[] = {FLOAT16, BFLOAT16, FLOAT32, FLOAT64};
  for (int i = 0; i < LENGTH(dtypes); ++i) {
    job.dtype = dtypes[i];
    assert_gives(&job, VALUES(2, -INFINITY, NAN, 3), (const int64_t[]){1, 2, 4, 6});
  }
  pool_job_free(&job);
}

TEST(the_last_nan_and_the_first_zero_win) {
  PoolJob job = row_job(VALUES(NAN, 9, -NAN, -0.0, 0, -1), 3, 0, 0);
  assert_gives(&job, VALUES(-NAN, -0.0), (const int64_t[]){2, 3});
  pool_job_free(&job);
}

TEST(a_tie_goes_to_the_earlier_row) {
  PoolJob job = pool_job_new(FLOAT32, 4, (const int64_t[]){1, 1, 4, 4}, 4, 0, 0);
  job.values[7] = job.values[8] = 1;
  job.input_layout = SCATTERED;
  assert_gives(&job, VALUES(1), (const int64_t[]){7});
  job.options.column_major_indices = 1;
  assert_gives(&job, VALUES(1), (const int64_t[]){13});
  pool_job_free(&job);
}

TEST(an_average_counts_padding_but_no_overhang) {
  PoolJob job = row_job(VALUES(6, 6, 6, 6, 6, 6), 3, 2, 1);
  job.options.reduction = CULL_POOL_AVERAGE;
  job.options.ceil_mode = 1;
  assert_gives(&job, VALUES(4, 6, 6, 3), NULL);
  job.options.count_include_pad = 0;
  assert_gives(&job, VALUES(6, 6, 6, 6), NULL);
  job.options.divisor = -2;
  assert_gives(&job, VALUES(-6, -9, -9, -3), NULL);
  pool_job_free(&job);
}

TEST(same_padding_spans_the_dilation) {
  PoolJob job = row_job(VALUES(1, 2, 3, 4, 5), 2, 1, 0);
  job.options.dilation[0] = 3;
  job.options.auto_pad = CULL_PAD_SAME_UPPER;
  assert_gives(&job, VALUES(3, 4, 5, 3, 4), NULL);
  job.options.auto_pad = CULL_PAD_SAME_LOWER;
  assert_gives(&job, VALUES(2, 3, 4, 5, 3), NULL);
  pool_job_free(&job);
}

TEST(half_precision_sums_do_not_overflow_or_stall) {
  PoolJob job = pool_job_new(FLOAT16, 4, (const int64_t[]){1, 1, 100, 100}, 100, 0, 0);
  job.options.reduction = CULL_POOL_AVERAGE;
  for (int i = 0; i < 10000; ++i) job.values[i] = 1000;
  assert_gives(&job, VALUES(1000), NULL);
  pool_job_free(&job);
}

/* In another order the middle sum would be 1. */
TEST(backward_is_the_same_in_every_plane_and_run) {
  enum { PLANES = 3000 };
  PoolJob job = pool_job_new(FLOAT32, 3, (const int64_t[]){1, PLANES, 3}, 3, 1, 1);
  static double grad_output[PLANES][3];
  for (int plane = 0; plane < PLANES; ++plane) {
    job.values[3 * plane + 1] = 9;
    memcpy(grad_output[plane], (const double[]){1e8, 1, -1e8}, sizeof grad_output[plane]);
  }
  PoolCall call = pool_call_new(&job);
  assert_ok(pool_call_run(&call));
  for (int run = 0; run < 5; ++run) {
    Tensor* grad_input = run_backward(&call, &job, (const double*)grad_output);
    uint64_t* bits = tensor_read_bits(grad_input);
    for (int i = 0; i < 3 * PLANES; ++i) assert_int_equal(bits[i], 0);
    free(bits);
    tensor_free(grad_input);
  }
  pool_call_free(&call);
  pool_job_free(&job);
}

TEST(backward_skips_indices_outside_the_plane) {
  PoolJob job = pool_job_new(FLOAT32, 4, (const int64_t[]){1, 2, 2, 4}, 2, 0, 0);
  PoolCall call = pool_call_new(&job);
  tensor_write(call.indices, (const double[]){-1, 8, 1e9, 7});
  Tensor* grad_input = run_backward(&call, &job, (const double[]){1, 2, 3, 4});
  uint64_t* bits = tensor_read_bits(grad_input);
  for (int i = 0; i < 16; ++i) assert_int_equal(bits[i], bits_of(FLOAT32, i == 15 ? 4 : 0));
  free(bits);
  tensor_free(grad_input);
  pool_call_free(&call);
  pool_job_free(&job);
}

TEST(empty_batches_and_pinned_memory) {
  const int64_t shapes[][4] = {{0, 3, 4, 4}, {3, 0, 4, 4}, {2, 3, 4, 4}};
  for (int i = 0; i < LENGTH(shapes); ++i) {
    PoolJob job = pool_job_new(FLOAT32, 4, shapes[i], 2, 0, 0);
    job.input_layout = job.output_layout = PINNED;
    fill_values(&job, 0, &(Random){1});
    assert_pools_like_the_oracle(&job);
    pool_job_free(&job);
  }
}

/* ctest: every SIMD target */
int main(int argc, char** argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ceil_mode_adds_no_empty_window),
      cmocka_unit_test(infinities_nans_and_ties),
      cmocka_unit_test(the_last_nan_and_the_first_zero_win),
      cmocka_unit_test(a_tie_goes_to_the_earlier_row),
      cmocka_unit_test(an_average_counts_padding_but_no_overhang),
      cmocka_unit_test(same_padding_spans_the_dilation),
      cmocka_unit_test(half_precision_sums_do_not_overflow_or_stall),
      cmocka_unit_test(backward_is_the_same_in_every_plane_and_run),
      cmocka_unit_test(backward_skips_indices_outside_the_plane),
      cmocka_unit_test(empty_batches_and_pinned_memory),
  };
  open_device(argc, argv);
  return cmocka_run_group_tests(tests, NULL, close_device);
}
