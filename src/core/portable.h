// What code shared by the host and the device needs.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define CULL_SHARED __host__ __device__ __forceinline__
#define CULL_SHARED_CALL __host__ __device__ __noinline__  // for long, rare work
#else
#define CULL_SHARED inline __attribute__((always_inline))
#define CULL_SHARED_CALL __attribute__((noinline))
#endif

#ifdef __CUDA_ARCH__
#define CULL_NO_UNROLL _Pragma("unroll 1")
#else
#define CULL_NO_UNROLL
#endif

namespace cull {

// std::bit_cast is not callable from device code.
template <class To, class From>
CULL_SHARED To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// By value, and one instruction on both devices. With a NaN, either operand may come back.
template <class T>
CULL_SHARED T lesser(T a, T b) {
#ifdef __CUDA_ARCH__
  return ::min(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class T>
CULL_SHARED T greater(T a, T b) {
#ifdef __CUDA_ARCH__
  return ::max(a, b);
#else
  return a > b ? a : b;
#endif
}

CULL_SHARED float magnitude(float value) { return ::fabsf(value); }
CULL_SHARED double magnitude(double value) { return ::fabs(value); }

CULL_SHARED float next_after(float from, float to) { return ::nextafterf(from, to); }
CULL_SHARED double next_after(double from, double to) { return ::nextafter(from, to); }

CULL_SHARED int lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

CULL_SHARED constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace cull
