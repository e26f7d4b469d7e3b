// Conversions between float32 and the bits of narrower floats. The 16-bit conversions have no
// branches on the host, so that their loops vectorise.
#pragma once

#include <cstdint>

#include "core/portable.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace cull {

CULL_HOST_DEVICE uint32_t choose_bits(bool condition, uint32_t if_true, uint32_t if_false) {
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return (if_true & mask) | (if_false & ~mask);
}

// What moves an exponent's bias from float16's 15 to float32's 127.
inline constexpr uint32_t kHalfRebias = 112U << 23;

CULL_HOST_DEVICE float widen_half(uint16_t half) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(half));
#else
  const int32_t magnitude = half & 0x7fff;
  const uint32_t normal =
      (magnitude << 13) + choose_bits(magnitude >= 0x7c00, 2 * kHalfRebias, kHalfRebias);
  const auto subnormal = bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return bit_cast<float>(choose_bits(magnitude < 0x0400, subnormal, normal) |
                         (uint32_t{half} & 0x8000U) << 16);
#endif
}

CULL_HOST_DEVICE float widen_bfloat(uint16_t bfloat) {
  return bit_cast<float>(uint32_t{bfloat} << 16);
}

// An e4m3 has a float16's bits with an exponent that is 8 too small, and no infinity.
CULL_HOST_DEVICE float widen_e4m3(uint8_t bits) {
  if ((bits & 0x7fU) == 0x7fU) return widen_half(0x7e00);
  return widen_half(static_cast<uint16_t>((bits & 0x80U) << 8 | (bits & 0x7fU) << 7)) * 256;
}

CULL_HOST_DEVICE float widen_e5m2(uint8_t bits) {
  return widen_half(static_cast<uint16_t>(bits << 8));
}

// Both narrowings round to the nearest, ties to even.
CULL_HOST_DEVICE uint16_t narrow_to_half(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffffU;
  const uint32_t normal = (magnitude - kHalfRebias + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
  // In a sum with 0.5, the last place is that of float16's subnormals.
  const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
  const uint32_t finite = choose_bits(magnitude < 0x38800000U, subnormal, lesser(normal, 0x7c00U));
  return static_cast<uint16_t>(choose_bits(magnitude > 0x7f800000U, 0x7e00U, finite) |
                               (bits >> 16 & 0x8000U));
}

CULL_HOST_DEVICE uint16_t narrow_to_bfloat(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16;
  return static_cast<uint16_t>(choose_bits((bits & 0x7fffffffU) > 0x7f800000U, 0x7fc0U, rounded));
}

}  // namespace cull
