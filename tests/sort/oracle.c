#include "sort/oracle.h"

#include <math.h>
#include <stdlib.h>

/* A 64-bit integer is exact as its two halves. */
typedef struct {
  int is_nan;
  double high, low;
  int64_t index;
} Element;

static Element read_float(uint64_t bits, int width, int mantissa_bits) {
  const int exponent_bits = width - 1 - mantissa_bits;
  const uint64_t one = UINT64_C(1) << mantissa_bits;
  const uint64_t mantissa = bits & (one - 1);
  const int exponent = (int)(bits >> mantissa_bits) & ((1 << exponent_bits) - 1);
  const int scale =
      (exponent == 0 ? 1 : exponent) - ((1 << (exponent_bits - 1)) - 1) - mantissa_bits;
  double magnitude = ldexp((double)(exponent == 0 ? mantissa : one + mantissa), scale);
  if (exponent == (1 << exponent_bits) - 1) {
    if (mantissa != 0) return (Element){.is_nan = 1};
    magnitude = INFINITY;
  }
  return (Element){.high = bits >> (width - 1) ? -magnitude : magnitude};
}

static Element read_element(DLDataType dtype, uint64_t bits) {
  if (dtype.code == kDLBfloat) return read_float(bits, 16, 7);
  if (dtype.code == kDLFloat) {
    return read_float(bits, dtype.bits, dtype.bits == 16 ? 10 : dtype.bits == 32 ? 23 : 52);
  }
  const int negative = dtype.code == kDLInt && bits >> (dtype.bits - 1);
  return (Element){.high = (double)(bits >> 32) - (negative ? 0x1p32 : 0), .low = (uint32_t)bits};
}

static int direction;

static int in_order(const void* left, const void* right) {
  const Element* a = left;
  const Element* b = right;
  if (a->is_nan != b->is_nan) return direction * (a->is_nan - b->is_nan);
  if (a->high != b->high) return a->high < b->high ? -direction : direction;
  if (a->low != b->low) return a->low < b->low ? -direction : direction;
  return a->index < b->index ? -1 : 1;
}

int64_t* oracle_sort(const SortJob* job) {
  const Geometry g = geometry_of(job);
  int64_t* result = allocate((size_t)(g.outer * g.k * g.inner), sizeof *result);
  Element* row = allocate((size_t)g.length, sizeof *row);
  direction = job->options.descending ? -1 : 1;
  for (int64_t outer = 0; outer < g.outer; ++outer) {
    for (int64_t inner = 0; inner < g.inner; ++inner) {
      for (int64_t i = 0; i < g.length; ++i) {
        row[i] = read_element(job->dtype, job->bits[(outer * g.length + i) * g.inner + inner]);
        row[i].index = i;
      }
      double valid = (double)g.length;
      if (job->valid_counts) {
        valid = fmin(valid, fmax(0, job->valid_counts[outer * g.inner + inner]));
      }
      qsort(row, (size_t)valid, sizeof *row, in_order);
      for (int64_t i = 0; i < g.k; ++i) result[(outer * g.k + i) * g.inner + inner] = row[i].index;
    }
  }
  free(row);
  return result;
}
