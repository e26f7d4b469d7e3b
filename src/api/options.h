// Checks of the kinds of option that several operators have.
#pragma once

#include <cstdint>

#include "core/error.h"

namespace cull {

inline void check_cap(int64_t cap, const char* name) {
  if (cap < 0 && cap != CULL_NO_LIMIT) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected 0 or more, or CULL_NO_LIMIT, got ", cap);
  }
}

inline void check_choice(int32_t value, int32_t last, const char* name, const char* expected) {
  if (value < 0 || value > last) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected ", expected, ", got ", value);
  }
}

}  // namespace cull
