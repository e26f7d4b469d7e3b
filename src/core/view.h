// Typed access to a checked tensor, on the host or the device. The element type is a run-time
// value, so kernels are not instantiated for each one.
#pragma once

#include <cstdint>

#include "core/half.h"
#include "core/portable.h"

namespace cull {

enum class Dtype : uint8_t {
  kFloat8E4m3,
  kFloat8E5m2,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kBool,
};

CULL_SHARED bool is_float(Dtype dtype) { return dtype <= Dtype::kFloat64; }

inline bool is_signed(Dtype dtype) { return dtype <= Dtype::kInt64; }

inline int size_of(Dtype dtype) {
  constexpr int kBytes[] = {1, 1, 2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kBytes[static_cast<int>(dtype)];
}

// Calls body with an unsigned integer as wide as an element.
template <class Body>
void with_bits_of(Dtype dtype, const Body& body) {
  switch (size_of(dtype)) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    default: return body(uint64_t{});
  }
}

struct View {
  static constexpr int kAxes = 3;

  char* data = nullptr;        // null for an absent tensor
  int64_t stride[kAxes] = {};  // in bytes
  Dtype dtype = Dtype::kFloat32;

  CULL_SHARED explicit operator bool() const { return data != nullptr; }

  template <class T>
  [[nodiscard]] CULL_SHARED T& at(int64_t i, int64_t j = 0, int64_t k = 0) const {
    return *reinterpret_cast<T*>(data + i * stride[0] + j * stride[1] + k * stride[2]);
  }

  template <class Real>
  [[nodiscard]] CULL_SHARED bool holds() const {
    return dtype == (sizeof(Real) == 4 ? Dtype::kFloat32 : Dtype::kFloat64);
  }

  // For float tensors.
  template <class Real>
  [[nodiscard]] CULL_SHARED Real real(int64_t i, int64_t j = 0, int64_t k = 0) const {
    if (dtype == Dtype::kFloat32) return at<float>(i, j, k);
    if (dtype == Dtype::kFloat64) return static_cast<Real>(at<double>(i, j, k));
    if (dtype < Dtype::kFloat16) {
      const uint8_t bits = at<uint8_t>(i, j, k);
      return dtype == Dtype::kFloat8E4m3 ? widen_e4m3(bits) : widen_e5m2(bits);
    }
    const uint16_t bits = at<uint16_t>(i, j, k);
    return dtype == Dtype::kFloat16 ? widen_half(bits) : widen_bfloat(bits);
  }

  // For float tensors of 16 bits or more.
  template <class Real>
  CULL_SHARED void set_real(int64_t i, int64_t j, int64_t k, Real value) const {
    if (dtype == Dtype::kFloat32) {
      at<float>(i, j, k) = static_cast<float>(value);
    } else if (dtype == Dtype::kFloat64) {
      at<double>(i, j, k) = value;
    } else {
      const auto single = static_cast<float>(value);
      at<uint16_t>(i, j, k) =
          dtype == Dtype::kFloat16 ? narrow_to_half(single) : narrow_to_bfloat(single);
    }
  }

  // For int32 and int64 tensors.
  CULL_SHARED void set_integer(int64_t i, int64_t j, int64_t k, int64_t value) const {
    if (dtype == Dtype::kInt64) {
      at<int64_t>(i, j, k) = value;
    } else {
      at<int32_t>(i, j, k) = static_cast<int32_t>(value);
    }
  }

  // The same tensor, from that place on along an axis.
  [[nodiscard]] CULL_SHARED View from(int axis, int64_t place) const {
    View rest = *this;
    if (data != nullptr) rest.data += place * stride[axis];
    return rest;
  }

  // For integer and bool tensors. A uint64 keeps its bits.
  [[nodiscard]] CULL_SHARED int64_t integer(int64_t i, int64_t j = 0) const {
    switch (dtype) {
      case Dtype::kInt64:
      case Dtype::kUint64: return at<int64_t>(i, j);
      case Dtype::kInt32: return at<int32_t>(i, j);
      case Dtype::kUint32: return at<uint32_t>(i, j);
      case Dtype::kInt16: return at<int16_t>(i, j);
      case Dtype::kUint16: return at<uint16_t>(i, j);
      case Dtype::kInt8: return at<int8_t>(i, j);
      default: return at<uint8_t>(i, j);
    }
  }

  // For integer tensors: a count that could not be checked, clamped to the range 0 to `most`.
  [[nodiscard]] CULL_SHARED int32_t count(int64_t i, int32_t most) const {
    const int64_t value = integer(i);
    if (value < 0) return dtype == Dtype::kUint64 ? most : 0;
    return value < most ? static_cast<int32_t>(value) : most;
  }

  // For int32, int64, float32 and float64 tensors.
  CULL_SHARED void set_index(int64_t i, int64_t j, int32_t index) const {
    if (dtype == Dtype::kInt64) {
      at<int64_t>(i, j) = index;
    } else if (dtype == Dtype::kInt32) {
      at<int32_t>(i, j) = index;
    } else if (dtype == Dtype::kFloat32) {
      at<float>(i, j) = static_cast<float>(index);
    } else {
      at<double>(i, j) = index;
    }
  }
};

}  // namespace cull
