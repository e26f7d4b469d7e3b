// What code shared by the host and the device needs.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define CULL_HOST_DEVICE __host__ __device__ __forceinline__
#define CULL_HOST_DEVICE_CALL __host__ __device__ __noinline__  // for long, rare work
#else
#define CULL_HOST_DEVICE inline __attribute__((always_inline))
#define CULL_HOST_DEVICE_CALL __attribute__((noinline))
#endif

// A kernel inlines such a function, so that its loads overlap with their neighbours'. On the host a
// call costs little, and a copy at every use would multiply the compile time.
#ifdef __CUDACC__
#define CULL_HOST_CALL_DEVICE_INLINE CULL_HOST_DEVICE
#else
#define CULL_HOST_CALL_DEVICE_INLINE CULL_HOST_DEVICE_CALL
#endif

#ifdef __CUDA_ARCH__
#define CULL_NO_UNROLL _Pragma("unroll 1")
#else
#define CULL_NO_UNROLL
#endif

namespace cull {

// std::bit_cast is not callable from device code.
template <class To, class From>
CULL_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// Runs the body. A kernel gets a second copy for float32 alone, with no branch on dtypes between
// its loads: each jump in code that runs once misses the instruction cache.
template <class Body>
CULL_HOST_DEVICE void with_float32_apart([[maybe_unused]] bool is_float32, const Body& body) {
#ifdef __CUDA_ARCH__
  if (is_float32) {
    body();
    asm volatile("");  // or the compiler joins the two copies again
    return;
  }
#endif
  body();
}

// Minimum and maximum by value, one instruction on both devices. With a NaN, either operand may
// come back.
template <class T>
CULL_HOST_DEVICE T lesser(T a, T b) {
#ifdef __CUDA_ARCH__
  return ::min(a, b);
#else
  return a < b ? a : b;
#endif
}

template <class T>
CULL_HOST_DEVICE T greater(T a, T b) {
#ifdef __CUDA_ARCH__
  return ::max(a, b);
#else
  return a > b ? a : b;
#endif
}

CULL_HOST_DEVICE float magnitude(float value) { return ::fabsf(value); }
CULL_HOST_DEVICE double magnitude(double value) { return ::fabs(value); }

CULL_HOST_DEVICE float square_root(float value) { return ::sqrtf(value); }
CULL_HOST_DEVICE double square_root(double value) { return ::sqrt(value); }

CULL_HOST_DEVICE float next_after(float from, float to) { return ::nextafterf(from, to); }
CULL_HOST_DEVICE double next_after(double from, double to) { return ::nextafter(from, to); }

CULL_HOST_DEVICE int lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

CULL_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace cull
