/* A sort problem as plain host data, and the ways to solve and check it. */
#ifndef TESTS_SORT_JOB_H
#define TESTS_SORT_JOB_H

#include "support/tensors.h"

typedef struct {
  int ndim;
  int64_t shape[MAX_AXES];
  cull_sort_options options;
  DLDataType dtype, index_type;
  Layout input_layout, output_layout;
  int without_values, without_indices;
  int pooled; /* passes no workspace; otherwise the workspace is dirty and misaligned */

  /* Row-major. sort_job_free frees both. */
  uint64_t* bits;
  double* valid_counts; /* may be NULL */
} SortJob;

/* The tensor as [outer, length, inner], with the sorted axis in the middle. */
typedef struct {
  int axis;
  int64_t outer, length, inner, k;
} Geometry;

/* Zero bits, int64 indices, default options. */
SortJob sort_job_new(DLDataType dtype, int ndim, const int64_t* shape);
void sort_job_free(SortJob* job);
Geometry geometry_of(const SortJob* job);

/* A job's arguments on the device. */
typedef struct {
  cull_sort* sort;
  Tensor *input, *valid_counts, *values, *indices, *workspace;
  cull_sort_tensors tensors;
} SortCall;

SortCall sort_call_new(const SortJob* job);
void sort_call_free(SortCall* call);
cull_status sort_call_run(const SortCall* call);

/* Checks both outputs against row-major indices, or against the oracle's if NULL. */
void assert_sorted(const SortCall* call, const SortJob* job, const int64_t* expected);

/* Runs the job and checks the outputs likewise. */
void assert_sort_gives(const SortJob* job, const int64_t* expected);

#endif
