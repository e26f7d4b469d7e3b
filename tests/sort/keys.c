#include "sort/keys.h"

#include <math.h>

static uint64_t any_bits(Random* random) {
  const uint64_t high = (uint64_t)uniform(random, 0, 0x1p32);
  return high << 32 | (uint64_t)uniform(random, 0, 0x1p32);
}

void fill_keys(SortJob* job, KeyKind kind, Random* random) {
  const DLDataType dtype = job->dtype;
  const int is_float = dtype.code == kDLFloat || dtype.code == kDLBfloat;
  const uint64_t all = UINT64_MAX >> (64 - dtype.bits);
  const uint64_t sign = all - (all >> 1);
  const uint64_t top = is_float ? bits_of(dtype, INFINITY) : sign - 2;
  const uint64_t extremes[] = {0,       sign,     1,   sign + 1,   all,
                               all - 1, sign - 1, top, sign + top, top + 1};
  const uint64_t base = below(random, 2) ? any_bits(random) : PICK(random, extremes);
  const Geometry g = geometry_of(job);
  for (int64_t at = 0; at < g.outer * g.length * g.inner; ++at) {
    const uint64_t place = (uint64_t)(at / g.inner % g.length);
    uint64_t bits = base;
    if (kind == ANY_BITS || (kind == SPREAD && !is_float)) {
      bits = any_bits(random);
    } else if (kind == SPREAD) {
      bits = bits_of(dtype, representable(dtype, uniform(random, -1, 3)));
    } else if (kind == CROWDED) {
      bits = base + (uint64_t)below(random, 40);
    } else if (kind == RISING || kind == FALLING) {
      bits = kind == RISING ? place : top - place / 3;
    } else if (kind == EXTREMES) {
      bits = PICK(random, extremes);
    }
    job->bits[at] = bits & all;
  }
}
