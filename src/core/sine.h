// The sine and cosine from correctly rounded operations alone, so that every device gives the same
// bits. Compile without FMA contraction.
#pragma once

#include <cstdint>

#include "core/portable.h"

namespace cull {

struct Direction {
  double cosine, sine;
};

// Within 3e-16 up to 2^20 radians, and beyond that within the angle's own rounding step. NaN for an
// angle that is not finite.
CULL_HOST_DEVICE Direction direction_of(double angle) {
  // A quarter turn in two parts. The first is short, so that its multiples are exact.
  constexpr double kQuarterHigh = 0x1.921fb544p0;
  constexpr double kQuarterLow = 0x1.0b4611a626331p-34;
  constexpr double kQuarter = kQuarterHigh + kQuarterLow;
  constexpr double kRounder = 0x1.8p52;
  constexpr int kTerms = 8;

  if (::fabs(angle) > 0x1p20) angle = ::fmod(angle, 4 * kQuarter);
  const double shifted = angle * (1 / kQuarter) + kRounder;
  const double quarters = shifted - kRounder;
  const double rest = (angle - quarters * kQuarterHigh) - quarters * kQuarterLow;
  const double square = rest * rest;
  double cosine = 1;
  double sine = 1;
  for (int power = 2 * kTerms; power > 0; power -= 2) {
    cosine = 1 - cosine * (square * (1.0 / (power * (power - 1))));
    sine = 1 - sine * (square * (1.0 / (power * (power + 1))));
  }
  sine *= rest;

  const auto quadrant = bit_cast<uint64_t>(shifted);
  const Direction turned = (quadrant & 1) != 0 ? Direction{-sine, cosine} : Direction{cosine, sine};
  return (quadrant & 2) != 0 ? Direction{-turned.cosine, -turned.sine} : turned;
}

}  // namespace cull
