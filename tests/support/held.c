#include "support/held.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HELD = 512 };
static Tensor* tensors[MOST_HELD];
static double* arrays[MOST_HELD];
static int tensor_count, array_count;

Tensor* held(DLDataType dtype, int ndim, const int64_t* shape, Layout layout,
             const double* values) {
  if (tensor_count == MOST_HELD) abort();
  return tensors[tensor_count++] = tensor_new(dtype, ndim, shape, layout, values);
}

double* held_doubles(int64_t count) {
  if (array_count == MOST_HELD) abort();
  return arrays[array_count++] = allocate((size_t)count, sizeof(double));
}

void release_all(void) {
  while (tensor_count > 0) tensor_free(tensors[--tensor_count]);
  while (array_count > 0) free(arrays[--array_count]);
}

const DLTensor* scalar(DLDataType dtype, double value) {
  return &held(dtype, SHAPE(1), DENSE, &value)->dl;
}

Tensor* held_workspace(size_t bytes, double bound) {
  assert_true((double)bytes <= bound);
  return held(UINT8, SHAPE((int64_t)bytes + 1), DENSE, NULL);
}

double* held_values(const Tensor* tensor) {
  uint64_t* bits = tensor_read_bits(tensor);
  double* values = held_doubles(tensor->elements);
  for (int64_t i = 0; i < tensor->elements; ++i) values[i] = value_of(tensor->dl.dtype, bits[i]);
  free(bits);
  return values;
}

void expect_values(const Tensor* tensor, const double* expected, const char* name) {
  expect_near(tensor, expected, 0, name);
}

void expect_near(const Tensor* tensor, const double* expected, double share, const char* name) {
  uint64_t* bits = tensor_read_bits(tensor);
  for (int64_t i = 0; i < tensor->elements; ++i) {
    const double got = value_of(tensor->dl.dtype, bits[i]);
    const int is_near = got == expected[i] || fabs(got - expected[i]) < share * fabs(expected[i]);
    if (!is_near && !(isnan(got) && isnan(expected[i]))) {
      fail_msg("element %ld of %s is %.9g, not %.9g", (long)i, name, got, expected[i]);
    }
  }
  free(bits);
}

void fill(double* values, int64_t count, double value) {
  for (int64_t i = 0; i < count; ++i) values[i] = value;
}
