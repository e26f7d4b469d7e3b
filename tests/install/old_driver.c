/* Stands in for libcuda.so.1: a T4 under a driver that is too old for any build of cullkit. */
#include <stdio.h>

enum { MAJOR_ATTRIBUTE = 75 };

/* NOLINTBEGIN(misc-use-internal-linkage): these are the exports */
int cuInit(unsigned flags) { return (int)flags; }

int cuDriverGetVersion(int* version) {
  *version = 11080;
  return 0;
}

int cuDeviceGet(int* card, int ordinal) {
  *card = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int length, int card) {
  snprintf(name, (size_t)length, "Tesla T4");
  return card;
}

int cuDeviceGetAttribute(int* value, int attribute, int card) {
  *value = attribute == MAJOR_ATTRIBUTE ? 7 : 5;
  return card;
}
/* NOLINTEND(misc-use-internal-linkage) */
