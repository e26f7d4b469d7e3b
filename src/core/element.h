// One element of a tensor, on the host or the device. Its type is a run-time value, so that kernels
// are not instantiated for each one. Every accessor refuses a type that it does not know.
#pragma once

#include <cstdint>

#include "core/dtype.h"
#include "core/half.h"

namespace cull {

struct Element {
  char* address;
  Dtype dtype;

  // Unchecked: for a caller that has dispatched on the dtype.
  template <class T>
  [[nodiscard]] CULL_HOST_DEVICE T& as() const {
    return *reinterpret_cast<T*>(address);
  }

  // Reads any float, and as a double also any integer.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real real() const {
    if (dtype == Dtype::kFloat32) return as<float>();
    if (dtype == Dtype::kFloat64) return static_cast<Real>(as<double>());
    if constexpr (sizeof(Real) == 8) {
      if (!is_float(dtype)) return widened_integer(*this);
    }
    return narrow_float(*this);
  }

  // Writes a float of 16 bits or more.
  template <class Real>
  CULL_HOST_DEVICE void set_real(Real value) const {
    if (dtype == Dtype::kFloat32) {
      as<float>() = static_cast<float>(value);
    } else if (dtype == Dtype::kFloat64) {
      as<double>() = value;
    } else {
      set_narrow_float(*this, static_cast<float>(value));
    }
  }

  // Takes the bits of a float of the same dtype, of 16 bits or more.
  CULL_HOST_DEVICE void copy_float(Element source) const {
    switch (dtype) {
      case Dtype::kFloat32: as<uint32_t>() = source.as<uint32_t>(); break;
      case Dtype::kFloat64: as<uint64_t>() = source.as<uint64_t>(); break;
      case Dtype::kFloat16:
      case Dtype::kBfloat16: as<uint16_t>() = source.as<uint16_t>(); break;
      default: refuse_dtype(dtype);
    }
  }

  // Reads any integer or bool. A uint64 keeps its bits.
  [[nodiscard]] CULL_HOST_DEVICE int64_t integer() const {
    switch (dtype) {
      case Dtype::kInt64:
      case Dtype::kUint64: return as<int64_t>();
      case Dtype::kInt32: return as<int32_t>();
      case Dtype::kUint32: return as<uint32_t>();
      case Dtype::kInt16: return as<int16_t>();
      case Dtype::kUint16: return as<uint16_t>();
      case Dtype::kInt8: return as<int8_t>();
      case Dtype::kUint8:
      case Dtype::kBool: return as<uint8_t>();
      default: refuse_dtype(dtype);
    }
  }

  // Reads a count that could not be checked, clamped to the range 0 to `most`.
  [[nodiscard]] CULL_HOST_DEVICE int32_t count(int32_t most) const {
    const int64_t value = integer();
    if (value < 0) return dtype == Dtype::kUint64 ? most : 0;
    return value < most ? static_cast<int32_t>(value) : most;
  }

  // Writes an int32 or int64.
  CULL_HOST_DEVICE void set_integer(int64_t value) const {
    if (dtype == Dtype::kInt64) {
      as<int64_t>() = value;
    } else if (dtype == Dtype::kInt32) {
      as<int32_t>() = static_cast<int32_t>(value);
    } else {
      refuse_dtype(dtype);
    }
  }

  // Writes an int32, int64, float32 or float64.
  CULL_HOST_DEVICE void set_index(int32_t index) const {
    if (dtype == Dtype::kInt64) {
      as<int64_t>() = index;
    } else if (dtype == Dtype::kInt32) {
      as<int32_t>() = index;
    } else if (dtype == Dtype::kFloat32) {
      as<float>() = static_cast<float>(index);
    } else {
      if (dtype != Dtype::kFloat64) refuse_dtype(dtype);
      as<double>() = index;
    }
  }

 private:
  // Not `integer`, whose branches would nest too deeply in a kernel: see tests/gpu/barriers.py.
  static CULL_HOST_CALL_DEVICE_INLINE double widened_integer(Element element) {
    const int log_bytes = (static_cast<int>(element.dtype) - static_cast<int>(Dtype::kInt8)) & 3;
    uint64_t bits = element.as<uint8_t>();
    if (log_bytes == 1) bits = element.as<uint16_t>();
    if (log_bytes == 2) bits = element.as<uint32_t>();
    if (log_bytes == 3) bits = element.as<uint64_t>();
    const int spare = 64 - (8 << log_bytes);
    return element.dtype <= Dtype::kInt64
               ? static_cast<double>(static_cast<int64_t>(bits << spare) >> spare)
               : static_cast<double>(bits);
  }

  static CULL_HOST_CALL_DEVICE_INLINE float narrow_float(Element element) {
    if (element.dtype == Dtype::kFloat16 || element.dtype == Dtype::kBfloat16) {
      const uint16_t bits = element.as<uint16_t>();
      return element.dtype == Dtype::kFloat16 ? widen_half(bits) : widen_bfloat(bits);
    }
    if (!is_float(element.dtype)) refuse_dtype(element.dtype);
    const uint8_t bits = element.as<uint8_t>();
    return element.dtype == Dtype::kFloat8E4m3 ? widen_e4m3(bits) : widen_e5m2(bits);
  }

  static CULL_HOST_CALL_DEVICE_INLINE void set_narrow_float(Element element, float value) {
    const bool is_half = element.dtype == Dtype::kFloat16;
    if (!is_half && element.dtype != Dtype::kBfloat16) refuse_dtype(element.dtype);
    element.as<uint16_t>() = is_half ? narrow_to_half(value) : narrow_to_bfloat(value);
  }
};

}  // namespace cull
