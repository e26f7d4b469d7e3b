// The DLPack dtype of a C++ type.
#pragma once

#include <cullkit/cullkit.h>

#include <type_traits>

namespace cullkit {

// These name the bits of 16-bit floats, and do no arithmetic.
struct Float16 {
  uint16_t bits;
};
struct Bfloat16 {
  uint16_t bits;
};

namespace detail {

template <class T>
constexpr DLDataType builtin_dtype() {
  static_assert(
      std::is_arithmetic_v<T>,
      "This element type has no dtype. Give the view one, or specialise cullkit::kDtype.");
  uint8_t code = std::is_signed_v<T> ? kDLInt : kDLUInt;
  if (std::is_floating_point_v<T>) code = kDLFloat;
  if (std::is_same_v<T, bool>) code = CULL_DL_BOOL;
  return {code, 8 * sizeof(T), 1};
}

}  // namespace detail

// Specialise this for another element type, such as CUDA's __half.
template <class T>
inline constexpr DLDataType kDtype = detail::builtin_dtype<T>();
template <>
inline constexpr DLDataType kDtype<Float16>{kDLFloat, 16, 1};
template <>
inline constexpr DLDataType kDtype<Bfloat16>{kDLBfloat, 16, 1};

}  // namespace cullkit
