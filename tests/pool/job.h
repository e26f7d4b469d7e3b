/* A pooling problem as plain host data, and the ways to solve and check it. */
#ifndef TESTS_POOL_JOB_H
#define TESTS_POOL_JOB_H

#include "support/random.h"
#include "support/tensors.h"

typedef struct {
  int ndim;
  int64_t shape[MAX_AXES];
  cull_pool_options options;
  DLDataType dtype, index_type;
  int with_indices;
  Layout input_layout, output_layout;
  double* values; /* row-major; pool_job_free frees them */
} PoolJob;

/* Zeros, max pooling with int64 indices, and the same window on every spatial axis. */
PoolJob pool_job_new(DLDataType dtype, int ndim, const int64_t* shape, int64_t kernel,
                     int64_t stride, int64_t padding);
void pool_job_free(PoolJob* job);
int64_t count_elements(int ndim, const int64_t* shape);

/* Small whole numbers, so that there are many ties and sums are exact. `odd` adds signed zeros,
 * infinities and NaNs. */
void fill_values(PoolJob* job, int odd, Random* random);

/* A job's arguments on the device. */
typedef struct {
  cull_pool* pool;
  Tensor *input, *output, *indices, *workspace;
  cull_pool_tensors tensors;
} PoolCall;

PoolCall pool_call_new(const PoolJob* job);
void pool_call_free(PoolCall* call);
cull_status pool_call_run(const PoolCall* call);

/* Checks a finished call against the oracle. */
void assert_pooled(const PoolCall* call, const PoolJob* job);

/* Gives the input's gradient, from the indices of a finished call. The caller frees the result. */
Tensor* run_backward(const PoolCall* call, const PoolJob* job, const double* grad_output);

/* Runs the job, and its backward pass if it has one, and checks both against the oracle. */
void assert_pools_like_the_oracle(const PoolJob* job);

#endif
