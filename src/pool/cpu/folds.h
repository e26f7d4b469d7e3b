// What a window is folded into on the CPU: one number, by an operation whose order does not matter
// and that has no branches, so that plain loops vectorise.
#pragma once

#include <limits>

#include "pool/cpu/elements.h"

namespace cull::pool {

// A signed integer in the order of the elements, in which both zeros are equal and all NaNs are the
// greatest.
template <class T>
struct Order {
  using Key =
      std::conditional_t<std::is_integral_v<T>, int16_t,
                         std::conditional_t<sizeof(T) == 2, int16_t,
                                            std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;
  static constexpr Key kNan = std::numeric_limits<Key>::max();
  static constexpr Key kLowest = std::numeric_limits<Key>::min();
  static constexpr auto kInfinity = static_cast<Key>(std::is_same_v<T, Half>     ? 0x7c00
                                                     : std::is_same_v<T, Bfloat> ? 0x7f80
                                                     : sizeof(T) == 4            ? 0x7f800000
                                                                                 : 0x7ffLL << 52);

  static CULL_SHARED Key encode(T value) {
    if constexpr (std::is_integral_v<T>) {
      return value;
    } else {
      const auto bits = bit_cast<Key>(value);
      const Key magnitude = bits & kNan;
      const Key key = bits < 0 ? -magnitude : magnitude;
      return magnitude > kInfinity ? kNan : key;
    }
  }

  static CULL_SHARED T decode(Key key) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(key);
    } else {
      return bit_cast<T>(static_cast<Key>(key < 0 ? -key | kLowest : key));
    }
  }
};

template <class T>
struct MaxFold {
  using Element = T;
  using State = typename Order<T>::Key;
  using Position = uint32_t;
  static constexpr bool kIndexed = false;
  static constexpr bool kSums = false;
  static constexpr State kNone = Order<T>::kLowest;

  static CULL_SHARED State of(T value) { return Order<T>::encode(value); }
  static CULL_SHARED State join(State a, State b) { return greater(a, b); }
};

// The key above a rank, which favours the first of equal numbers and the last of NaNs.
template <class T, bool kWide>
struct ArgMaxFold {
  using Element = T;
  using State = std::conditional_t<kWide, __int128, int64_t>;
  using Position = std::conditional_t<kWide, uint64_t, uint32_t>;
  using Key = typename Order<T>::Key;
  static constexpr bool kIndexed = true;
  static constexpr bool kSums = false;
  static constexpr int kRankBits = 8 * sizeof(Position);
  static constexpr State kNone = State{Order<T>::kLowest} << kRankBits;

  static CULL_SHARED State of(Key key, Position position) {
    return State{key} << kRankBits | flip(key, position);
  }

  static CULL_SHARED State join(State a, State b) { return greater(a, b); }
  static CULL_SHARED Key key_of(State state) { return static_cast<Key>(state >> kRankBits); }

  static CULL_SHARED Position position_of(State state) {
    return flip(key_of(state), static_cast<Position>(state));
  }

 private:
  static CULL_SHARED Position flip(Key key, Position position) {
    return key == Order<T>::kNan ? position : ~position;
  }
};

template <class T>
struct SumFold {
  using Element = T;
  using State = SumOf<T>;
  using Position = uint32_t;
  static constexpr bool kIndexed = false;
  static constexpr bool kSums = true;
  static constexpr State kNone = 0;

  static CULL_SHARED State of(T value) { return widen(value); }
  static CULL_SHARED State join(State a, State b) { return a + b; }
};

}  // namespace cull::pool
