// What a window is folded into on the CPU: one number, by an operation whose order does not matter
// and that has no branches, so that plain loops vectorise.
#pragma once

#include <concepts>
#include <limits>

#include "pool/cpu/elements.h"

namespace cull::pool {

// A state is a float, for a sum, or else a signed integer, for a maximum.
template <class State>
CULL_HOST_DEVICE State join(State a, State b) {
  if constexpr (std::is_floating_point_v<State>) {
    return a + b;
  } else {
    return greater(a, b);
  }
}

// The state of no taps.
template <class State>
inline constexpr State kNone =
    std::is_floating_point_v<State> ? 0 : std::numeric_limits<State>::min();

template <class Key>
inline constexpr Key kNanKey = std::numeric_limits<Key>::max();

template <class Fold>
concept WindowFold = requires(typename Fold::Element tap, typename Fold::State state) {
  { Fold::of(tap) } -> std::same_as<typename Fold::State>;
  // Takes a maximum's state, or a sum that has been divided.
  { Fold::result(state) } -> std::same_as<typename Fold::Element>;
};

// A signed integer in the order of the elements, in which both zeros are equal and all NaNs are the
// greatest.
template <class T>
struct Order {
  using Key =
      std::conditional_t<std::is_integral_v<T>, int16_t,
                         std::conditional_t<sizeof(T) == 2, int16_t,
                                            std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;
  static constexpr Key kNan = kNanKey<Key>;
  static constexpr Key kLowest = std::numeric_limits<Key>::min();
  static constexpr auto kInfinity = static_cast<Key>(std::is_same_v<T, Half>     ? 0x7c00
                                                     : std::is_same_v<T, Bfloat> ? 0x7f80
                                                     : sizeof(T) == 4            ? 0x7f800000
                                                                                 : 0x7ffLL << 52);

  static CULL_HOST_DEVICE Key encode(T value) {
    if constexpr (std::is_integral_v<T>) {
      return value;
    } else {
      const auto bits = bit_cast<Key>(value);
      const Key magnitude = bits & kNan;
      const Key key = bits < 0 ? -magnitude : magnitude;
      return magnitude > kInfinity ? kNan : key;
    }
  }

  static CULL_HOST_DEVICE T decode(Key key) {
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

  static CULL_HOST_DEVICE State of(T value) { return Order<T>::encode(value); }
  static CULL_HOST_DEVICE T result(State key) { return Order<T>::decode(key); }
};

template <class T>
struct SumFold {
  using Element = T;
  using State = RealOf<T>;

  static CULL_HOST_DEVICE State of(T value) { return widen(value); }
  static CULL_HOST_DEVICE T result(State mean) { return narrow<T>(mean); }
};

// The state of a maximum with its index: an Order's key above a rank, which favours the first of
// equal numbers and the last of NaNs.
template <class OrderKey, bool kWide>
struct RankedKey {
  using Key = OrderKey;
  using State = std::conditional_t<kWide, __int128, int64_t>;
  using Position = std::conditional_t<kWide, uint64_t, uint32_t>;
  static constexpr int kRankBits = 8 * sizeof(Position);

  static CULL_HOST_DEVICE State of(Key key, Position position) {
    return State{key} << kRankBits | flip(key, position);
  }

  static CULL_HOST_DEVICE Key key_of(State state) { return static_cast<Key>(state >> kRankBits); }

  static CULL_HOST_DEVICE Position position_of(State state) {
    return flip(key_of(state), static_cast<Position>(state));
  }

 private:
  static CULL_HOST_DEVICE Position flip(Key key, Position position) {
    return key == kNanKey<Key> ? position : ~position;
  }
};

}  // namespace cull::pool
