/* Which of a head's candidates become detections, straight from the header's words. */
#ifndef TESTS_DETECT_HEAD_ORACLE_H
#define TESTS_DETECT_HEAD_ORACLE_H

#include "detect/head.h"

/* Every score of one image and its box, with the library's own bits. */
typedef struct {
  double* scores;       /* [N, scores_of_a_box] */
  const double** boxes; /* one for each score that is not NaN */
} Census;

typedef struct {
  double score;
  const double* decoded;
  int box, label;
} Detection;

/* Writes up to a detection for each score, best first, and gives the count that fits the slots. */
int oracle_detect(const Head* head, int64_t image, const Census* census, Detection* found);

/* A decoded box as it is written out. */
void frame_box(const Head* head, int64_t image, const double* decoded, double* framed);

#endif
