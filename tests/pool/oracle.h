/* Pooling by its definition, in doubles. The caller frees the results. */
#ifndef TESTS_POOL_ORACLE_H
#define TESTS_POOL_ORACLE_H

#include "pool/job.h"

typedef struct {
  double* values;
  int64_t* indices;
} Pooled;

/* Returns 0 if an axis has no window, or one without input. */
int oracle_pooled_shape(const PoolJob* job, int64_t* shape);

Pooled oracle_pool(const PoolJob* job);
double* oracle_pool_backward(const PoolJob* job, const double* grad_output);

#endif
