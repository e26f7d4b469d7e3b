// The element types as the CPU back end holds them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/half.h"
#include "core/view.h"

namespace cull::pool {

template <class T>
CULL_HOST_DEVICE RealOf<T> widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return widen_half(static_cast<uint16_t>(value));
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    return widen_bfloat(static_cast<uint16_t>(value));
  } else {
    return value;
  }
}

template <class T>
CULL_HOST_DEVICE T narrow(RealOf<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return Half{narrow_to_half(value)};
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    return Bfloat{narrow_to_bfloat(value)};
  } else {
    return value;
  }
}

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
