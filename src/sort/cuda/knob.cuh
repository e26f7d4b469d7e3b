#pragma once
#include <cstdlib>
inline long knob(const char* name, long otherwise) {
  const char* v = getenv(name);
  return v ? atol(v) : otherwise;
}
