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

template <class T>
CULL_HOST_DEVICE T& element_at(char* address) {
  return *reinterpret_cast<T*>(address);
}

}  // namespace cull::pool
