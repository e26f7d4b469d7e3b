// The element types as the CPU back end holds them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/cpu/floats.h"
#include "core/view.h"

namespace cull::pool {

// Calls body with a value of the dtype's type: a float, or one of the Others.
template <class... Others, class Body>
void with_host_float_or(Dtype dtype, const Body& body) {
  with_type<Half, Bfloat, float, double, Others...>(dtype, body);
}

// Whether a divisor is a power of 2, so that a product is quicker and gives the same result.
inline bool has_exact_inverse(double divisor) {
  constexpr int kMantissaBits = 52;
  return divisor >= 1 && bit_cast<uint64_t>(divisor) << (64 - kMantissaBits) == 0;
}

template <class T>
CULL_HOST_DEVICE T& element_at(char* address) {
  return *reinterpret_cast<T*>(address);
}

}  // namespace cull::pool
