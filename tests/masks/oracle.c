#include "masks/oracle.h"

#include <math.h>
#include <stdlib.h>

typedef enum { CLEAR, SET, EITHER } Verdict;

/* The pixels from `from` and below `to` read a plane. Pixel p is at (p + 0.5) * scale + offset in
 * it, where a cell's centre is a whole number. */
typedef struct {
  double from, to, scale, offset;
  int64_t cells;
} Axis;

/* One mask before it is resampled. */
typedef struct {
  Axis x, y;
  double* values;
  double range; /* of the finite values */
  int is_finite;
  Verdict outside;
} Plane;

typedef struct {
  double at;
  double doubt; /* how far float32 may be from it */
} Place;

static double frame_value(const MaskJob* j, const double* values, int64_t image, int axis,
                          double absent) {
  return values == NULL ? absent : values[j->is_frame_square ? image : 2 * image + axis];
}

static Axis prototype_axis(const MaskJob* j, int64_t image, const double* box, int axis) {
  const int64_t cells = axis == 0 ? j->columns : j->rows;
  const int64_t network = axis == 0 ? j->network_width : j->network_height;
  const int64_t pixels = network > 0 ? network : axis == 0 ? j->width : j->height;
  const double ratio = (double)cells / (double)pixels;
  const double clip = frame_value(j, j->clip, image, axis, INFINITY);
  return (Axis){box[axis], isnan(clip) || clip < box[axis + 2] ? clip : box[axis + 2],
                frame_value(j, j->scale, image, axis, 1) * ratio,
                frame_value(j, j->offset, image, axis, 0) * ratio - 0.5, cells};
}

static Plane mixed_plane(const MaskJob* j, int64_t mask) {
  const int64_t image = mask / j->detections, area = j->rows * j->columns;
  const double* box = &j->boxes[4 * mask];
  const Plane plane = {.x = prototype_axis(j, image, box, 0),
                       .y = prototype_axis(j, image, box, 1),
                       .values = allocate((size_t)area, sizeof(double)),
                       .outside = CLEAR};
  for (int64_t e = 0; e < j->prototypes; ++e) {
    const double* prototype = &j->sources[(image * j->prototypes + e) * area];
    for (int64_t i = 0; i < area; ++i) {
      plane.values[i] += j->coefficients[mask * j->prototypes + e] * prototype[i];
    }
  }
  return plane;
}

static Axis pasted_axis(const MaskJob* j, const double* box, int axis) {
  const float growth = (float)(j->columns + 2) / (float)j->columns;
  const float low = (float)box[axis], high = (float)box[axis + 2];
  const float centre = (high + low) * 0.5F, half = (high - low) * 0.5F * growth;
  const double first = truncf(centre - half), last = truncf(centre + half);
  const int64_t cells = (axis == 0 ? j->columns : j->rows) + 2;
  if (!isfinite(first) || !isfinite(last) || last < first) return (Axis){NAN, NAN, 0, 0, cells};
  const double scale = (double)cells / (last - first + 1);
  return (Axis){first, last + 1, scale, -first * scale - 0.5, cells};
}

static Plane pasted_plane(const MaskJob* j, int64_t mask) {
  const double* box = &j->boxes[4 * mask];
  Plane plane = {.x = pasted_axis(j, box, 0), .y = pasted_axis(j, box, 1)};
  plane.outside = j->threshold < 0 && !isnan(plane.x.from) && !isnan(plane.y.from) ? SET : CLEAR;
  /* Far enough out, float32 cannot tell a box of one pixel from a flipped one. */
  const int is_lost = (float)plane.x.to == plane.x.from || (float)plane.y.to == plane.y.from;
  if (plane.outside == SET && is_lost) plane.outside = EITHER;
  plane.values = allocate((size_t)(plane.x.cells * plane.y.cells), sizeof(double));
  const double* source = &j->sources[mask * j->rows * j->columns];
  for (int64_t row = 1; row <= j->rows; ++row) {
    for (int64_t column = 1; column <= j->columns; ++column) {
      plane.values[row * plane.x.cells + column] = *source++;
    }
  }
  return plane;
}

static void measure_values(Plane* plane) {
  double least = 0, most = 0;
  plane->is_finite = 1;
  for (int64_t i = 0; i < plane->x.cells * plane->y.cells; ++i) {
    const double value = plane->values[i];
    if (isfinite(value)) least = fmin(least, value), most = fmax(most, value);
    plane->is_finite &= isfinite(value) != 0;
  }
  plane->range = most - least;
}

static Place place_of(const Axis* axis, int64_t pixel) {
  const double scaled = ((double)pixel + 0.5) * axis->scale, at = scaled + axis->offset;
  const double last = (double)axis->cells - 1;
  const double doubt = 0x1p-22 * (fabs(scaled) + fabs(axis->offset));
  if (!isfinite(at)) return (Place){NAN, 0};
  if (at < -doubt) return (Place){0, 0};
  if (at > last + doubt) return (Place){last, 0};
  return (Place){at < 0 ? 0 : at > last ? last : at, doubt};
}

/* The header does not say whether a cell of no weight spreads its NaN, nor what an infinity does.
 */
static int is_in_doubt_of_a_cell(const Plane* plane, Place x, Place y) {
  int is_in_doubt = 0;
  for (int64_t row = (int64_t)y.at - 1; row <= (int64_t)y.at + 2; ++row) {
    for (int64_t column = (int64_t)x.at - 1; column <= (int64_t)x.at + 2; ++column) {
      if (row < 0 || row >= plane->y.cells || column < 0 || column >= plane->x.cells) continue;
      const double value = plane->values[row * plane->x.cells + column];
      const double distance = fmax(fabs((double)row - y.at), fabs((double)column - x.at));
      if (isnan(value) && distance < 0.999 - x.doubt - y.doubt) return 0;
      is_in_doubt |= !isfinite(value) && distance < 1.001 + x.doubt + y.doubt;
    }
  }
  return is_in_doubt;
}

static double between(double a, double b, double share) { return a * (1 - share) + b * share; }

static double value_at(const Plane* plane, double x, double y) {
  const int64_t left = (int64_t)x, right = left + (x > (double)left), top = (int64_t)y;
  const double* upper = &plane->values[top * plane->x.cells];
  const double* lower = y > (double)top ? upper + plane->x.cells : upper;
  const double share = x - (double)left;
  return between(between(upper[left], upper[right], share),
                 between(lower[left], lower[right], share), y - (double)top);
}

static int holds(const Axis* axis, int64_t pixel) {
  return axis->from <= (double)pixel && (double)pixel < axis->to;
}

static Verdict verdict_at(const Plane* plane, int64_t column, int64_t row, double threshold) {
  if (!holds(&plane->x, column) || !holds(&plane->y, row)) return plane->outside;
  const Place x = place_of(&plane->x, column), y = place_of(&plane->y, row);
  if (isnan(x.at) || isnan(y.at)) return CLEAR;
  if (x.doubt + y.doubt > 0.5) return EITHER;
  if (!plane->is_finite && is_in_doubt_of_a_cell(plane, x, y)) return EITHER;
  const double value = value_at(plane, x.at, y.at), error = fabs(value - threshold);
  if (error <= 1e-3 || error <= (x.doubt + y.doubt) * plane->range) return EITHER;
  return value > threshold ? SET : CLEAR;
}

void assert_masks_follow_the_header(const MaskJob* j, const uint64_t* dense) {
  for (int64_t mask = 0; mask < j->images * j->detections; ++mask) {
    const int is_counted =
        j->counts == NULL || (double)(mask % j->detections) < j->counts[mask / j->detections];
    Plane plane = j->is_paste ? pasted_plane(j, mask) : mixed_plane(j, mask);
    measure_values(&plane);
    for (int64_t row = 0; row < j->height; ++row) {
      for (int64_t column = 0; column < j->width; ++column) {
        const uint64_t got = *dense++;
        const Verdict verdict = is_counted ? verdict_at(&plane, column, row, j->threshold) : CLEAR;
        if (got <= 1 && (verdict == EITHER || got == verdict)) continue;
        const double* box = &j->boxes[4 * mask];
        fail_msg("mask %ld of box (%.9g, %.9g, %.9g, %.9g) has %d at x %ld, y %ld", (long)mask,
                 box[0], box[1], box[2], box[3], (int)got, (long)column, (long)row);
      }
    }
    free(plane.values);
  }
}

static uint64_t packed_byte(const MaskJob* j, const uint64_t* dense, int64_t byte) {
  const int64_t row_bytes = (j->width + 7) / 8, first = 8 * (byte % row_bytes);
  const uint64_t* row = &dense[byte / row_bytes * j->width];
  uint64_t bits = 0;
  for (int64_t x = first; x < first + 8; ++x) bits = bits << 1 | (x < j->width ? row[x] : 0);
  return bits;
}

static uint64_t first_set_mask(const MaskJob* j, const uint64_t* dense, int64_t pixel) {
  const int64_t area = j->height * j->width;
  const uint64_t* first = &dense[pixel / area * j->detections * area];
  for (int64_t mask = 0; mask < j->detections; ++mask) {
    if (first[mask * area + pixel % area]) return (uint64_t)mask;
  }
  return bits_of(INT32, -1);
}

void assert_same_masks(const MaskJob* j, int64_t format, const uint64_t* got,
                       const uint64_t* dense) {
  const int64_t rows = j->images * (format == CULL_MASKS_LABELS ? 1 : j->detections) * j->height;
  const int64_t columns = format == CULL_MASKS_BITS ? (j->width + 7) / 8 : j->width;
  for (int64_t i = 0; i < rows * columns; ++i) {
    const uint64_t expected = format == CULL_MASKS_BITS     ? packed_byte(j, dense, i)
                              : format == CULL_MASKS_LABELS ? first_set_mask(j, dense, i)
                                                            : dense[i];
    if (got[i] == expected) continue;
    fail_msg("format %d has %d and not %d in plane %ld of %ld x %ld, at row %ld, column %ld",
             (int)format, (int)got[i], (int)expected, (long)(i / columns / j->height),
             (long)j->height, (long)columns, (long)(i / columns % j->height), (long)(i % columns));
  }
}
