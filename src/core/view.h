// Typed access to a checked tensor, on the host or the device. The element type is a run-time
// value, so kernels are not instantiated for each one.
#pragma once

#include <cstdint>

#include "core/half.h"
#include "core/portable.h"

namespace cull {

enum class Dtype : uint8_t {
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
  constexpr int kBytes[] = {2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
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
    const uint16_t bits = at<uint16_t>(i, j, k);
    return dtype == Dtype::kFloat16 ? widen_half(bits) : widen_bfloat(bits);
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
