// Division by a number that is known before the launch, as a multiplication and a shift.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "core/portable.h"

namespace cull {

// Exact for divisors and dividends under 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(uint32_t value)
      : value_(value),
        shift_(31 + std::bit_width(value - 1)),
        factor_(static_cast<uint32_t>((uint64_t{1} << shift_) / value + 1)) {}

  [[nodiscard]] CULL_HOST_DEVICE uint32_t value() const { return value_; }

  [[nodiscard]] CULL_HOST_DEVICE uint32_t divide(uint32_t dividend) const {
    return static_cast<uint32_t>(uint64_t{dividend} * factor_ >> shift_);
  }

 private:
  uint32_t value_;
  uint32_t shift_;
  uint32_t factor_;
};

// The same interface for any size, by plain division.
class WideDivisor {
 public:
  WideDivisor() = default;
  explicit WideDivisor(int64_t value) : value_(value) {}

  [[nodiscard]] CULL_HOST_DEVICE int64_t value() const { return value_; }

  [[nodiscard]] CULL_HOST_DEVICE int64_t divide(int64_t dividend) const {
    return value_ == 1 ? dividend : dividend / value_;
  }

 private:
  int64_t value_;
};

template <class Int>
using DivisorOf = std::conditional_t<sizeof(Int) == 4, Divisor, WideDivisor>;

// Divides `number`, and gives the remainder.
template <class Int>
CULL_HOST_DEVICE Int take_digit(Int& number, const DivisorOf<Int>& base) {
  const Int whole = number;
  number = static_cast<Int>(base.divide(whole));
  return whole - number * static_cast<Int>(base.value());
}

}  // namespace cull
