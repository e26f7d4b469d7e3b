/* Overlaps straight from the header's words. */
#ifndef TESTS_BOXES_OVERLAPS_H
#define TESTS_BOXES_OVERLAPS_H

#include "support/tensors.h"

enum { MOST_COLUMNS = 7 };

int columns_of(int32_t format);
int is_rotated(int32_t format);

/* One float32 operation equals the float64 one, rounded. */
double rounded_to(DLDataType dtype, double value);

typedef struct {
  int32_t format, metric;
  DLDataType dtype;
} Measure;

typedef struct {
  double low[3], high[3]; /* of a rotated box: some room around it */
  double rotated[5];
  int finite;
} Box;

Box read_box(const Measure* measure, const double* row);

static inline int apart(const Box* a, const Box* b) {
  return a->high[0] <= b->low[0] || b->high[0] <= a->low[0] || a->high[1] <= b->low[1] ||
         b->high[1] <= a->low[1];
}

typedef struct {
  int intersect;
  double value;
} Overlap;

/* The library's own bits for upright boxes, and the true value for rotated ones. */
Overlap overlap_of(const Measure* measure, const Box* a, const Box* b);

/* Whether the library promises to be within ROTATED_TOLERANCE for these rotated boxes. */
int is_promised(const Measure* measure, const Box* a, const Box* b);
#define ROTATED_TOLERANCE 1e-4

/* The bits that the library's CPU back end gives for rotated boxes, for calls too close to judge.
 */
Overlap rounded_overlap_of(const Measure* measure, const Box* a, const Box* b);

#endif
