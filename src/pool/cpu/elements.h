// The element types as the CPU back end holds them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/half.h"
#include "core/view.h"

namespace cull::pool {

// Enumerations rather than structs, which would keep loops from vectorising.
enum class Half : uint16_t {};
enum class Bfloat : uint16_t {};

// What sums are kept in.
template <class T>
using SumOf = std::conditional_t<sizeof(T) == 8, double, float>;

template <class T>
CULL_SHARED SumOf<T> widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return widen_half(static_cast<uint16_t>(value));
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    return widen_bfloat(static_cast<uint16_t>(value));
  } else {
    return value;
  }
}

template <class T>
CULL_SHARED T narrow(SumOf<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return Half{narrow_to_half(value)};
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    return Bfloat{narrow_to_bfloat(value)};
  } else {
    return value;
  }
}

// Calls body with a value of the type.
template <class Body>
void with_host_float(Dtype dtype, const Body& body) {
  switch (dtype) {
    case Dtype::kFloat16: return body(Half{});
    case Dtype::kBfloat16: return body(Bfloat{});
    case Dtype::kFloat32: return body(float{});
    default: return body(double{});
  }
}

template <class T>
CULL_SHARED T& element_at(char* address) {
  return *reinterpret_cast<T*>(address);
}

}  // namespace cull::pool
