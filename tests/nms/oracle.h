#ifndef TESTS_NMS_ORACLE_H
#define TESTS_NMS_ORACLE_H

#include "nms/job.h"

/* Sequential NMS, straight from the header's words. Gives [images, slots], padded with -1,
 * and after that any suppressors. The caller frees the result. */
int64_t* oracle_nms(const Job* job);

#endif
