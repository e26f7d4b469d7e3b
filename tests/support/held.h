/* Tensors and arrays that a test frees all at once, and checks of their values. */
#ifndef TESTS_SUPPORT_HELD_H
#define TESTS_SUPPORT_HELD_H

#include "support/tensors.h"

/* Makes a tensor that lasts until release_all. NULL values leave the tensor dirty. */
Tensor* held(DLDataType dtype, int ndim, const int64_t* shape, Layout layout, const double* values);
/* Makes a zeroed array that lasts until release_all. */
double* held_doubles(int64_t count);
/* A tensor's row-major values, which last until release_all. */
double* held_values(const Tensor* tensor);
void release_all(void);

#define SHAPE(...) \
  (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (const int64_t[]) { __VA_ARGS__ }

#define VALUES(...) ((double[]){__VA_ARGS__})

/* A tensor of one element. */
const DLTensor* scalar(DLDataType dtype, double value);

/* A dirty workspace of the size asked for, which may not pass the bound. */
Tensor* held_workspace(size_t bytes, double bound);

/* Checks that a tensor holds these row-major values. All NaNs are equal. */
#define assert_holds(tensor, expected) expect_values(tensor, expected, #tensor)
void expect_values(const Tensor* tensor, const double* expected, const char* name);
/* Allows each value an error of `share` of its size. */
void expect_near(const Tensor* tensor, const double* expected, double share, const char* name);

void fill(double* values, int64_t count, double value);

#endif
