#ifndef TESTS_SORT_ORACLE_H
#define TESTS_SORT_ORACLE_H

#include "sort/job.h"

/* The row-major indices, by comparing the numbers themselves. The caller frees the result. */
int64_t* oracle_sort(const SortJob* job);

#endif
