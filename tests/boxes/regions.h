/* Corner boxes in an image, and counts of them, for the operators that read inside boxes. */
#ifndef TESTS_BOXES_REGIONS_H
#define TESTS_BOXES_REGIONS_H

#include "support/random.h"
#include "support/tensors.h"

typedef enum {
  PLAIN_REGIONS,   /* from under a pixel to most of the image, and some past its edges */
  ODD_REGIONS,     /* also empty, flipped, far away, huge and not finite */
  FILLING_REGIONS, /* about the whole image */
  LARGE_REGIONS,   /* up to several times the image */
  SMALL_REGIONS,   /* about a tenth of the image's sides */
  PILED_REGIONS,   /* all near one spot */
  REGION_KINDS
} RegionKind;

/* Writes x1, y1, x2 and y2, which both `dtype` and float32 hold exactly. */
void draw_region(RegionKind kind, double width, double height, DLDataType dtype, Random* random,
                 double* corners);

/* A value near `value` that both the real type and float32 hold exactly. */
double fitted_to(DLDataType dtype, double value);

DLDataType any_float_type(Random* random);
DLDataType any_real_type(Random* random);
DLDataType any_integer_type(Random* random);

/* Mostly from 0 to `most`, but also negative or far too large. */
double draw_count(int64_t most, DLDataType dtype, Random* random);

#endif
