/* Each operator's test program defines a random_NAME_case, which ./dev generate finds. The function
 * makes a random problem with rows of up to about `most`, runs it, and checks the result against
 * the oracle. */
#ifndef TESTS_STRESS_CASES_H
#define TESTS_STRESS_CASES_H

#include "support/random.h"

#define MAKER(name) void name(Random* random, int most);
#include "stress/makers.inc"
#undef MAKER

#endif
