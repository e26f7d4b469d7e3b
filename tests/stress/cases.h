/* Each operator's test program gives one of these. It makes a random problem with rows of up to
 * about `most`, runs it, and checks the result against the oracle. */
#ifndef TESTS_STRESS_CASES_H
#define TESTS_STRESS_CASES_H

#include "support/random.h"

void random_nms_case(Random* random, int most);
void random_soft_nms_case(Random* random, int most);
void random_overlap_case(Random* random, int most);
void random_detect_case(Random* random, int most);
void random_class_nms_case(Random* random, int most);
void random_tvm_case(Random* random, int most);
void random_sort_case(Random* random, int most);
void random_pool_case(Random* random, int most);
void random_unpool_case(Random* random, int most);

#endif
