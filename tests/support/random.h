/* Seeded random numbers that are the same on every platform. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

/* A fuzzer's bytes. While any are left, each decides the first 8 bits of a number. */
extern struct Tape {
  const uint8_t* next;
  size_t left;
} tape;

/* SplitMix64, scaled to [low, high). */
static inline double uniform(Random* random, double low, double high) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
  bits ^= bits >> 31;
  if (tape.left > 0) --tape.left, bits = (uint64_t)*tape.next++ << 56 | bits >> 8;
  return low + (high - low) * (double)(bits >> 11) * 0x1p-53;
}

static inline int below(Random* random, int bound) { return (int)uniform(random, 0, bound); }

#define PICK(random, array) (array)[below(random, (int)(sizeof(array) / sizeof((array)[0])))]

#endif
