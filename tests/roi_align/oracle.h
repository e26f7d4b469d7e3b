/* RoIAlign as the header defines it, sample by sample. Places are rounded as torchvision rounds
 * them, and values are summed in float64. */
#ifndef TESTS_ROI_ALIGN_ORACLE_H
#define TESTS_ROI_ALIGN_ORACLE_H

#include "roi_align/job.h"

/* Checks what run_roi_job gave, to within rounding. */
void assert_roi_result_follows_the_header(const RoiJob* job, Pass pass, const double* got);

/* The root of a region's area over the least that a level takes. NaN if the area is negative. */
double size_for_level(const RoiJob* job, const double* corners, int level);

#endif
