// exp and the sigmoid from correctly rounded operations alone, so that every device gives the same
// bits. Compile without FMA contraction.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/portable.h"

namespace cull {

// Within 2 units in the last place.
template <class Real>
CULL_HOST_DEVICE Real exponential(Real x) {
  constexpr bool kSingle = sizeof(Real) == 4;
  using Bits = std::conditional_t<kSingle, int32_t, int64_t>;
  constexpr int kFraction = kSingle ? 23 : 52;
  constexpr Bits kBias = kSingle ? 127 : 1023;
  constexpr Real kReach = kSingle ? 110 : 760;  // past which the result is 0 or infinite anyway
  constexpr int kTerms = kSingle ? 7 : 13;
  // ln 2 in two parts. The first is short, so that its multiples are exact.
  constexpr Real kLn2High = kSingle ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  constexpr Real kLn2Low = kSingle ? 0x1.7f7d1cf79abcap-20 : 0x1.a39ef35793c76p-33;
  constexpr auto kRounder = static_cast<Real>(Bits{3} << (kFraction - 1));

  const Real bounded = x < -kReach ? -kReach : x > kReach ? kReach : x;
  const Real shifted = bounded * static_cast<Real>(1.4426950408889634) + kRounder;
  const Real twos = shifted - kRounder;
  const Real rest = (bounded - twos * kLn2High) - twos * kLn2Low;
  Real series = 1;
  for (int term = kTerms; term > 0; --term) series = 1 + series * (rest * (Real{1} / term));

  // In two steps, since the power alone may be out of range. A NaN's power does not matter.
  // NOLINTNEXTLINE(misc-redundant-expression): false for NaN
  const Bits power = x == x ? bit_cast<Bits>(shifted) - bit_cast<Bits>(kRounder) : 0;
  const Bits half = power / 2;
  return series * bit_cast<Real>((half + kBias) << kFraction) *
         bit_cast<Real>((power - half + kBias) << kFraction);
}

// For x up to 0, where the result is added to 1 or more. In float32 it takes half the work, is
// within 4 units in the last place, and is 0 under e^-64.
template <class Real>
CULL_HOST_DEVICE Real small_exponential(Real x) {
  if constexpr (sizeof(Real) == 8) {
    return exponential(x);
  } else {
    constexpr float kRounder = 0x1.8p23F + 127;  // which leaves a biased exponent in the low bits
    const float shifted = x * 1.442695F + kRounder;
    const float twos = shifted - kRounder;
    const float rest = (x - twos * 0x1.62e4p-1F) - twos * 0x1.7f7d1cp-20F;
    // Pairs of terms, which do not wait for each other.
    const float square = rest * rest;
    const float high = (rest * (1.0F / 120) + 1.0F / 24) + square * (1.0F / 720);
    const float series = (1 + rest) + square * ((rest * (1.0F / 6) + 0.5F) + square * high);
    return x < -64 ? 0 : series * bit_cast<float>(bit_cast<uint32_t>(shifted) << 23);
  }
}

template <class Real>
CULL_HOST_DEVICE Real sigmoid(Real x) {
  return 1 / (1 + exponential(-x));
}

}  // namespace cull
