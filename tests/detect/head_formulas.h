/* What a head's numbers mean, in float64 and straight from the header's words. */
#ifndef TESTS_DETECT_HEAD_FORMULAS_H
#define TESTS_DETECT_HEAD_FORMULAS_H

#include "detect/head.h"

/* Writes scores_of_a_box scores. */
void true_scores(const Head* head, int64_t image, int box, double* scores);

/* The class of a finished row, or -1 if it names none. */
int named_class(const Head* head, int64_t image, int box);

typedef struct {
  double at[5]; /* ordered corners, or the centre, size and angle */
  double terms; /* about the largest number on the way, which sets the rounding error */
} TrueBox;

TrueBox true_box(const Head* head, int64_t image, int box, int label);

/* One channel of a keypoint, before the frame. */
double true_keypoint(const Head* head, int64_t image, int box, int channel);

/* A coordinate in the image's frame, with each step rounded to `real`. A length does not move. */
double in_frame(const Head* head, DLDataType real, int64_t image, int axis, double value,
                int is_length);

#endif
