// Conversions of floats whose type a loop is compiled for.
#pragma once

#include "core/dtype.h"
#include "core/half.h"

namespace cull {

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

}  // namespace cull
