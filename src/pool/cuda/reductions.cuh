// What a window is reduced to, for each channel of a group.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "pool/cuda/channel_group.cuh"

namespace cull::pool {

template <class Reduction>
concept WindowReduction = requires(Reduction reduced, typename Reduction::Taps taps, int position,
                                   RealOf<typename Reduction::Element> divisor) {
  // The result of no taps, to which the taps from that position on may be appended.
  { Reduction::before(position) } -> std::same_as<Reduction>;
  // The result of one tap.
  { Reduction::of(taps, position) } -> std::same_as<Reduction>;
  // Takes in taps that all come later in row-major order.
  reduced.append(reduced);
  // Takes in taps from anywhere.
  reduced.merge(reduced);
  { reduced.values(divisor) } -> std::same_as<typename Reduction::Taps>;
  // Whether a tap may be taken in twice, so that padding can be read from the nearest input.
  { Reduction::kRepeatable } -> std::convertible_to<bool>;
  // Whether there is a `position` for each channel.
  { Reduction::kIndexed } -> std::convertible_to<bool>;
  // How many channels suit a thread, if they are one vector in memory.
  { Reduction::kPackedChannels } -> std::convertible_to<int>;
};

template <class T>
__device__ __forceinline__ T lowest() {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::is_signed_v<T> ? INT8_MIN : 0);
  } else {
    return static_cast<T>(-INFINITY);
  }
}

template <class T>
__device__ __forceinline__ bool is_nan(T value) {
  return value != value;
}

template <class T>
__device__ __forceinline__ T max_or_nan(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else if constexpr (sizeof(T) == 2) {
    return __hmax_nan(a, b);
  } else
#endif
  {
    return b > a || is_nan(b) ? b : a;
  }
}

// max_or_nan of each of the elements of type T that 32 bits hold.
template <class T>
__device__ __forceinline__ uint32_t max_of_packed(uint32_t a, uint32_t b) {
  if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? __vmaxs4(a, b) : __vmaxu4(a, b);
  } else {
#if __CUDA_ARCH__ >= 800
    using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
    return bit_cast<uint32_t>(__hmax2_nan(bit_cast<Pair>(a), bit_cast<Pair>(b)));
#else
    const auto x = bit_cast<Pack<T, 2>>(a), y = bit_cast<Pack<T, 2>>(b);
    return bit_cast<uint32_t>(
        Pack<T, 2>{max_or_nan(x.element[0], y.element[0]), max_or_nan(x.element[1], y.element[1])});
#endif
  }
}

template <class T, int kChannels, class Int>
struct Max {
  using Element = T;
  using Taps = Pack<T, kChannels>;
  static constexpr bool kRepeatable = true;
  static constexpr bool kIndexed = false;
  static constexpr int kPackedChannels = kVectorBytes / sizeof(T);

  // Narrow channels stay packed in 32 bits, on which the instructions work.
  static constexpr bool kIn32Bits = sizeof(T) < 4 && sizeof(T) * kChannels % 4 == 0;
  using Unit = std::conditional_t<kIn32Bits, uint32_t, T>;
  static constexpr int kUnits = sizeof(T) * kChannels / sizeof(Unit);

  Unit best[kUnits];

  static __device__ __forceinline__ Max before(Int first) {
    Pack<T, kChannels> none;
#pragma unroll
    for (T& channel : none.element) channel = lowest<T>();
    return of(none, first);
  }

  static __device__ __forceinline__ Max of(const Pack<T, kChannels>& taps, Int /*position*/) {
    return bit_cast<Max>(taps);
  }

  __device__ __forceinline__ void append(const Max& later) {
#pragma unroll
    for (int i = 0; i < kUnits; ++i) {
      if constexpr (kIn32Bits) {
        best[i] = max_of_packed<T>(best[i], later.best[i]);
      } else {
        best[i] = max_or_nan(best[i], later.best[i]);
      }
    }
  }

  __device__ __forceinline__ void merge(const Max& other) { append(other); }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kChannels> values(RealOf<T> /*divisor*/) const {
    return bit_cast<Pack<T, kChannels>>(*this);
  }
};

template <class T, int kChannels, class Int>
struct ArgMax {
  using Element = T;
  using Taps = Pack<T, kChannels>;
  static constexpr bool kRepeatable = true;
  static constexpr bool kIndexed = true;
  static constexpr int kPackedChannels = kWideChannels<T>;

  Int position[kChannels];
  Pack<T, kChannels> best;

  static __device__ __forceinline__ ArgMax before(Int first) {
    return of(Max<T, kChannels, Int>::before(first).values(1), first);
  }

  static __device__ __forceinline__ ArgMax of(const Pack<T, kChannels>& taps, Int at) {
    ArgMax made;
    made.best = taps;
#pragma unroll
    for (Int& channel : made.position) channel = at;
    return made;
  }

  __device__ __forceinline__ void append(const ArgMax& later) {
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      take(later, i, (later.best.element[i] > best.element[i]) | is_nan(later.best.element[i]));
    }
  }

  __device__ __forceinline__ void merge(const ArgMax& other) {
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      const T own = best.element[i], theirs = other.best.element[i];
      const bool wins_if_later = (theirs > own) | is_nan(theirs);
      const bool wins_if_earlier = !((own > theirs) | is_nan(own));
      take(other, i, other.position[i] > position[i] ? wins_if_later : wins_if_earlier);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kChannels> values(RealOf<T> /*divisor*/) const {
    return best;
  }

 private:
  __device__ __forceinline__ void take(const ArgMax& other, int channel, bool wins) {
    best.element[channel] = wins ? other.best.element[channel] : best.element[channel];
    position[channel] = wins ? other.position[channel] : position[channel];
  }
};

template <class T, int kChannels, class Int>
struct Sum {
  using Element = T;
  using Taps = Pack<T, kChannels>;
  static constexpr bool kRepeatable = false;
  static constexpr bool kIndexed = false;
  static constexpr int kPackedChannels = kWideChannels<T>;

  RealOf<T> total[kChannels];

  static __device__ __forceinline__ Sum before(Int /*first*/) { return {}; }

  static __device__ __forceinline__ Sum of(const Pack<T, kChannels>& taps, Int /*position*/) {
    Sum made;
#pragma unroll
    for (int i = 0; i < kChannels; ++i) made.total[i] = static_cast<RealOf<T>>(taps.element[i]);
    return made;
  }

  __device__ __forceinline__ void append(const Sum& later) {
#pragma unroll
    for (int i = 0; i < kChannels; ++i) total[i] += later.total[i];
  }

  __device__ __forceinline__ void merge(const Sum& other) { append(other); }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kChannels> values(RealOf<T> divisor) const {
    Pack<T, kChannels> means;
#pragma unroll
    for (int i = 0; i < kChannels; ++i) means.element[i] = static_cast<T>(total[i] / divisor);
    return means;
  }
};

template <class Reduction>
__device__ __forceinline__ Reduction joined(Reduction earlier, const Reduction& later) {
  earlier.append(later);
  return earlier;
}

// Discards a tap that was read from the nearest input because its own place is padding.
template <class Reduction>
__device__ __forceinline__ Reduction unless_padding(bool is_input, const Reduction& read) {
  return Reduction::kRepeatable || is_input ? read : Reduction::before(0);
}

// A reduction for each thread of a block, in shared memory. Each is stored a unit at a time, so
// that neighbours use different banks.
template <class Reduction>
class Exchange {
 public:
  __device__ __forceinline__ void put(int thread, const Reduction& reduction) {
    const auto units = bit_cast<LoadUnits<Reduction>>(reduction);
#pragma unroll
    for (int i = 0; i < kUnits; ++i) units_[i][thread] = units.element[i];
  }

  [[nodiscard]] __device__ __forceinline__ Reduction get(int thread) const {
    LoadUnits<Reduction> units;
#pragma unroll
    for (int i = 0; i < kUnits; ++i) units.element[i] = units_[i][thread];
    return bit_cast<Reduction>(units);
  }

 private:
  static constexpr int kUnits = sizeof(Reduction) / sizeof(LoadUnit<sizeof(Reduction)>);

  LoadUnit<sizeof(Reduction)> units_[kUnits][kBlockSize];
};

}  // namespace cull::pool
