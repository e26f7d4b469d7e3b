/* Masks as the header defines them, pixel by pixel and in float64. */
#ifndef TESTS_MASKS_ORACLE_H
#define TESTS_MASKS_ORACLE_H

#include "masks/job.h"

/* Checks dense masks. A pixel may be either way only where rounding could decide it. */
void assert_masks_follow_the_header(const MaskJob* job, const uint64_t* dense);

/* Checks that a result in any format says just what the dense masks say. */
void assert_same_masks(const MaskJob* job, int64_t format, const uint64_t* got,
                       const uint64_t* dense);

#endif
