/* Seeded keys, each kind of which stresses another part of sorting and selection. */
#ifndef TESTS_SORT_KEYS_H
#define TESTS_SORT_KEYS_H

#include "sort/job.h"
#include "support/random.h"

typedef enum {
  ANY_BITS, /* the type's whole range, with NaNs of every sign and payload */
  SPREAD,
  CROWDED, /* differing only in the last bits */
  ALL_EQUAL,
  RISING,
  FALLING,
  EXTREMES, /* zeros, infinities, NaNs, and the least and greatest integers */
  KEY_KINDS
} KeyKind;

void fill_keys(SortJob* job, KeyKind kind, Random* random);

#endif
