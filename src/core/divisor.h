// Division by a number that is known before the launch, as a multiplication and a shift.
#pragma once

#include <bit>
#include <cstdint>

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

  [[nodiscard]] CULL_SHARED uint32_t value() const { return value_; }

  [[nodiscard]] CULL_SHARED uint32_t divide(uint32_t dividend) const {
    return static_cast<uint32_t>(uint64_t{dividend} * factor_ >> shift_);
  }

 private:
  uint32_t value_;
  uint32_t shift_;
  uint32_t factor_;
};

}  // namespace cull
