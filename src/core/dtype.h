// Element types, and the one dispatch from a run-time type to code that is compiled for it.
#pragma once

#include <cassert>
#include <cstdint>
#include <type_traits>

#include "core/portable.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace cull {

// The floats come first, and then the signed and the unsigned integers, each by rising size.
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

CULL_HOST_DEVICE bool is_float(Dtype dtype) { return dtype <= Dtype::kFloat64; }

inline bool is_signed(Dtype dtype) { return dtype <= Dtype::kInt64; }

inline int size_of(Dtype dtype) {
  constexpr int kBytes[] = {1, 1, 2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kBytes[static_cast<int>(dtype)];
}

[[noreturn, gnu::cold]] void fail_on_unknown_dtype(Dtype dtype);

// For a dtype that an argument's check let through to code that cannot take it: the library's own
// fault. The host gives CULL_INTERNAL_ERROR. Both devices share the checks and the accessors, so
// kernels test for it only in a debug build: a trap between loads keeps them from overlapping.
[[noreturn]] CULL_HOST_DEVICE void refuse_dtype([[maybe_unused]] Dtype dtype) {
#ifdef __CUDA_ARCH__
  assert(false);
  __builtin_unreachable();
#else
  fail_on_unknown_dtype(dtype);
#endif
}

// The CPU's 16-bit floats. Structs in place of enumerations would keep loops from vectorising.
enum class Half : uint16_t {};
enum class Bfloat : uint16_t {};

// Only a type with a dtype has an overload, so a dispatch over any other does not compile.
template <class T>
void dtype_of(T) = delete;
CULL_HOST_DEVICE constexpr Dtype dtype_of(Half) { return Dtype::kFloat16; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(Bfloat) { return Dtype::kBfloat16; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(float) { return Dtype::kFloat32; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(double) { return Dtype::kFloat64; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(int8_t) { return Dtype::kInt8; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(int32_t) { return Dtype::kInt32; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(int64_t) { return Dtype::kInt64; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(uint8_t) { return Dtype::kUint8; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(uint16_t) { return Dtype::kUint16; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(uint32_t) { return Dtype::kUint32; }
CULL_HOST_DEVICE constexpr Dtype dtype_of(uint64_t) { return Dtype::kUint64; }
#ifdef __CUDACC__
CULL_HOST_DEVICE Dtype dtype_of(__half) { return Dtype::kFloat16; }
CULL_HOST_DEVICE Dtype dtype_of(__nv_bfloat16) { return Dtype::kBfloat16; }
#endif

// Calls body with a value of the one of Types that has this dtype, and refuses any other dtype.
template <class... Types, class Body>
void with_type(Dtype dtype, const Body& body) {
  const bool known = ((dtype == dtype_of(Types{}) && (body(Types{}), true)) || ...);
  if (!known) refuse_dtype(dtype);
}

// The type that floats of type T are computed in, and the same for a dtype. Integers are computed
// in float64, where a box's area cannot overflow.
template <class T>
using RealOf = std::conditional_t<sizeof(T) == 8, double, float>;

CULL_HOST_DEVICE Dtype real_dtype(Dtype dtype) {
  return dtype >= Dtype::kFloat64 ? Dtype::kFloat64 : Dtype::kFloat32;
}

// Calls body with a value of the type that a tensor is computed in.
template <class Body>
void with_real(Dtype dtype, const Body& body) {
  with_type<float, double>(real_dtype(dtype), body);
}

// The unsigned integer of 1, 2, 4 or 8 bytes.
inline Dtype bits_dtype(int bytes) {
  return static_cast<Dtype>(static_cast<int>(Dtype::kUint8) + lowest_bit(bytes));
}

// Calls body with an unsigned integer as wide as an element.
template <class Body>
void with_bits_of(Dtype dtype, const Body& body) {
  with_type<uint8_t, uint16_t, uint32_t, uint64_t>(bits_dtype(size_of(dtype)), body);
}

}  // namespace cull
