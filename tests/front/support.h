/* What the tests of the front ends share. Each compares with the NMS oracle. */
#ifndef TESTS_FRONT_SUPPORT_H
#define TESTS_FRONT_SUPPORT_H

#include "nms/scenes.h"

/* Makes a tensor that lasts until release_all. NULL values leave it dirty. */
Tensor* held(DLDataType dtype, int ndim, const int64_t* shape, Layout layout, const double* values);
/* Zeroed, and lasts as long. */
double* held_doubles(int64_t count);
/* A tensor's row-major values, which last as long too. */
double* held_values(const Tensor* tensor);
void release_all(void);

#define SHAPE(...) \
  (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), (const int64_t[]) { __VA_ARGS__ }

/* A tensor of one element. */
const DLTensor* scalar(DLDataType dtype, double value);

/* A dirty workspace of the size asked for, which may not pass the bound. */
Tensor* held_workspace(size_t bytes, double bound);

/* Boxes of a random kind, in the format of the options, and rounded to the type. */
double* random_boxes(const cull_nms_options* options, DLDataType dtype, int images, int boxes,
                     Random* random);

/* Checks that a tensor holds these row-major values. All NaNs are equal. */
#define assert_holds(tensor, expected) expect_values(tensor, expected, #tensor)
void expect_values(const Tensor* tensor, const double* expected, const char* name);

void fill(double* values, int64_t count, double value);

#endif
