#include "boxes/regions.h"

#include <math.h>

double fitted_to(DLDataType dtype, double value) {
  if (dtype.code != kDLInt && dtype.code != kDLUInt) return representable(dtype, (float)value);
  const int is_signed = dtype.code == kDLInt;
  const double end = ldexp(1, dtype.bits - is_signed);
  return truncf((float)fmin(fmax(value, is_signed ? -end : 0), end * (1 - 0x1p-24))) + 0.0;
}

static void draw_span(RegionKind kind, double side, Random* random, double* from, double* to) {
  const double a = uniform(random, 0, 1), b = uniform(random, 0, 1);
  double centre = 1.2 * a - 0.1, size = 1.1 * b * b;
  if (kind == FILLING_REGIONS) centre = 0.49 + 0.02 * a, size = 0.98 + 0.06 * b;
  if (kind == LARGE_REGIONS) size = 0.5 + 4 * b;
  if (kind == SMALL_REGIONS) size = 0.03 + 0.12 * b;
  if (kind == PILED_REGIONS) centre = 0.4 + 0.02 * a, size = 0.2 + 0.05 * b;
  *from = (centre - size / 2) * side;
  *to = (centre + size / 2) * side;
}

static void spoil_span(double side, Random* random, double* from, double* to) {
  const double oddities[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 3e9, -3e9, 2e4, -2e4, -0.0};
  const double first = *from;
  switch (below(random, 8)) {
    case 0: *to = first; break;
    case 1: *from = *to, *to = first; break;
    case 2: *from += 2 * side + 9, *to += 2 * side + 9; break;
    case 3: *from -= 2 * side + 9, *to -= 2 * side + 9; break;
    case 4: *from = PICK(random, oddities); break;
    case 5: *to = PICK(random, oddities); break;
    case 6: *to = PICK(random, oddities), *from = -*to; break;
    default: *from = -below(random, 3), *to = side + below(random, 3) - 1;
  }
}

void draw_region(RegionKind kind, double width, double height, DLDataType dtype, Random* random,
                 double* corners) {
  /* Round corners put samples on the borders between cells. */
  const double steps[] = {0, 0, 0, 1, 0.5, 0.25};
  const double step = PICK(random, steps);
  for (int axis = 0; axis < 2; ++axis) {
    const double side = axis == 0 ? width : height;
    draw_span(kind, side, random, &corners[axis], &corners[axis + 2]);
    if (kind == ODD_REGIONS && below(random, 3) == 0) {
      spoil_span(side, random, &corners[axis], &corners[axis + 2]);
    }
  }
  for (int i = 0; i < 4; ++i) {
    corners[i] = fitted_to(dtype, step > 0 ? round(corners[i] / step) * step : corners[i]);
  }
}

DLDataType any_float_type(Random* random) {
  const DLDataType dtypes[] = {FLOAT32, FLOAT32, FLOAT16, BFLOAT16, FLOAT64};
  return PICK(random, dtypes);
}

DLDataType any_integer_type(Random* random) {
  const DLDataType dtypes[] = {INT32, INT32, INT64,  INT64,  INT8,
                               INT16, UINT8, UINT16, UINT32, UINT64};
  return PICK(random, dtypes);
}

DLDataType any_real_type(Random* random) {
  return below(random, 6) ? any_float_type(random) : any_integer_type(random);
}

double draw_count(int64_t most, DLDataType dtype, Random* random) {
  const double oddities[] = {-1, -0x1p32, -1e30, (double)most + 1, 0x1p32, 1e30};
  return fitted_to(dtype, below(random, 4) ? below(random, (int)most + 1) : PICK(random, oddities));
}
