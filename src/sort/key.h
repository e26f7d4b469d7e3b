// Sort keys: unsigned integers whose rising order is the order wanted. Narrow types get 32 bits.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/view.h"

namespace cull::sort {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// Some strategies add 1 to a key, and so serve only keys up to this. A float's key always is.
template <class Key>
inline constexpr Key kLastRoomyKey = ~Key{0} - 1;

// Codec's result by a shortcut, for a float that is not NaN. The two zeros get one key.
template <class Real>
CULL_HOST_DEVICE KeyOf<Real> descending_key(Real value) {
  using Key = KeyOf<Real>;
  const Key bits = bit_cast<Key>(value + Real{0});
  constexpr Key kMagnitude = ~Key{0} >> 1;
  return bits > kMagnitude ? bits : bits ^ kMagnitude;
}

// The float that has this descending_key.
template <class Real>
CULL_HOST_DEVICE Real of_descending_key(KeyOf<Real> key) {
  constexpr KeyOf<Real> kMagnitude = ~KeyOf<Real>{0} >> 1;
  return bit_cast<Real>(key > kMagnitude ? key : key ^ kMagnitude);
}

// Turns the bits of any element type into a key and back. The type is a few constants, not a
// template argument, so that kernels are compiled only for each width of key.
template <class Key>
class Codec {
 public:
  Codec(Dtype dtype, bool descending)
      : bytes_(size_of(dtype)),
        is_float_(is_float(dtype)),
        sign_(is_signed(dtype) ? Key{1} << (8 * bytes_ - 1) : 0),
        all_bits_(~Key{0} >> 8 * (sizeof(Key) - bytes_)),
        flip_(descending ? all_bits_ : 0),
        infinity_((sign_ - 1) >> mantissa_bits(dtype) << mantissa_bits(dtype)),
        zero_(is_float_ ? sign_ ^ flip_ : all_bits_),
        first_number_(is_float_ ? zero_ - infinity_ : 0),
        numbers_span_(is_float_ ? 2 * infinity_ : all_bits_),
        negative_under_(is_float_ ? sign_ : 0) {}

  [[nodiscard]] CULL_HOST_DEVICE int bytes() const { return bytes_; }
  [[nodiscard]] CULL_HOST_DEVICE bool roomy() const { return is_float_ || bytes_ < 4; }

  // No element's key is greater.
  [[nodiscard]] CULL_HOST_DEVICE Key all_bits() const { return all_bits_; }

  // The zeros get one key, and all NaNs the one after +inf.
  [[nodiscard]] CULL_HOST_DEVICE Key encode(Key bits) const {
    const Key magnitude = bits & (sign_ - 1);
    const Key ordered = magnitude == bits ? sign_ + magnitude : sign_ - magnitude;
    const Key of_float = magnitude > infinity_ ? sign_ + infinity_ + 1 : ordered;
    return (is_float_ ? of_float : bits ^ sign_) ^ flip_;
  }

  // False for the keys that several patterns of bits share, and for all_bits(), which elements
  // past a valid length borrow.
  [[nodiscard]] CULL_HOST_DEVICE bool decodes(Key key) const {
    return (key != zero_) & (key - first_number_ <= numbers_span_);
  }

  [[nodiscard]] CULL_HOST_DEVICE Key decode(Key key) const {
    const Key rising = key ^ flip_;
    return (rising < negative_under_ ? sign_ - rising : rising) ^ sign_;
  }

 private:
  static int mantissa_bits(Dtype dtype) {
    if (dtype == Dtype::kFloat16) return 10;
    if (dtype == Dtype::kBfloat16) return 7;
    return sizeof(Key) == 8 ? 52 : 23;
  }

  int bytes_;
  bool is_float_;
  Key sign_;
  Key all_bits_;
  Key flip_;
  Key infinity_;
  // For decoding. An integer type has all_bits_ in place of a zero's key.
  Key zero_, first_number_, numbers_span_, negative_under_;
};

}  // namespace cull::sort
