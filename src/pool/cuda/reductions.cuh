// What a window is reduced to, lane by lane. Each reduction offers:
//   before(first)   the result of no taps, to which those from that position on may be appended
//   of(taps, at)    the result of one tap
//   append(later)   takes in taps that all come later in row-major order
//   merge(other)    takes in taps from anywhere
// A tap of a kRepeatable one may be taken in twice, so padding can be read from the nearest input.
#pragma once

#include <cmath>
#include <limits>

#include "pool/cuda/lanes.cuh"

namespace cull::pool {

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

// The same for all the elements of type T in a word.
template <class T>
__device__ __forceinline__ uint32_t max_in_word(uint32_t a, uint32_t b) {
  if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? __vmaxs4(a, b) : __vmaxu4(a, b);
  } else {
#if __CUDA_ARCH__ >= 800
    using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
    return bit_cast<uint32_t>(__hmax2_nan(bit_cast<Pair>(a), bit_cast<Pair>(b)));
#else
    const auto x = bit_cast<Pack<T, 2>>(a), y = bit_cast<Pack<T, 2>>(b);
    return bit_cast<uint32_t>(
        Pack<T, 2>{max_or_nan(x.lane[0], y.lane[0]), max_or_nan(x.lane[1], y.lane[1])});
#endif
  }
}

template <class T, int kLanes, class Int>
struct Max {
  using Element = T;
  static constexpr bool kRepeatable = true;
  static constexpr bool kIndexed = false;
  static constexpr int kPackedLanes = kVectorBytes / sizeof(T);

  // Narrow lanes stay together in words, on which the instructions work.
  static constexpr bool kInWords = sizeof(T) < 4 && sizeof(T) * kLanes % 4 == 0;
  using Unit = std::conditional_t<kInWords, uint32_t, T>;
  static constexpr int kUnits = sizeof(T) * kLanes / sizeof(Unit);

  Unit best[kUnits];

  static __device__ __forceinline__ Max before(Int first) {
    Pack<T, kLanes> none;
#pragma unroll
    for (T& lane : none.lane) lane = lowest<T>();
    return of(none, first);
  }

  static __device__ __forceinline__ Max of(const Pack<T, kLanes>& taps, Int /*position*/) {
    return bit_cast<Max>(taps);
  }

  __device__ __forceinline__ void append(const Max& later) {
#pragma unroll
    for (int i = 0; i < kUnits; ++i) {
      if constexpr (kInWords) {
        best[i] = max_in_word<T>(best[i], later.best[i]);
      } else {
        best[i] = max_or_nan(best[i], later.best[i]);
      }
    }
  }

  __device__ __forceinline__ void merge(const Max& other) { append(other); }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kLanes> values(RealOf<T> /*divisor*/) const {
    return bit_cast<Pack<T, kLanes>>(*this);
  }
};

template <class T, int kLanes, class Int>
struct ArgMax {
  using Element = T;
  static constexpr bool kRepeatable = true;
  static constexpr bool kIndexed = true;
  static constexpr int kPackedLanes = kWideLanes<T>;

  Int position[kLanes];
  Pack<T, kLanes> best;

  static __device__ __forceinline__ ArgMax before(Int first) {
    return of(Max<T, kLanes, Int>::before(first).values(1), first);
  }

  static __device__ __forceinline__ ArgMax of(const Pack<T, kLanes>& taps, Int at) {
    ArgMax made;
    made.best = taps;
#pragma unroll
    for (Int& lane : made.position) lane = at;
    return made;
  }

  __device__ __forceinline__ void append(const ArgMax& later) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      take(later, i, (later.best.lane[i] > best.lane[i]) | is_nan(later.best.lane[i]));
    }
  }

  __device__ __forceinline__ void merge(const ArgMax& other) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      const T own = best.lane[i], theirs = other.best.lane[i];
      const bool wins_if_later = (theirs > own) | is_nan(theirs);
      const bool wins_if_earlier = !((own > theirs) | is_nan(own));
      take(other, i, other.position[i] > position[i] ? wins_if_later : wins_if_earlier);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kLanes> values(RealOf<T> /*divisor*/) const {
    return best;
  }

 private:
  __device__ __forceinline__ void take(const ArgMax& other, int lane, bool wins) {
    best.lane[lane] = wins ? other.best.lane[lane] : best.lane[lane];
    position[lane] = wins ? other.position[lane] : position[lane];
  }
};

template <class T, int kLanes, class Int>
struct Sum {
  using Element = T;
  static constexpr bool kRepeatable = false;
  static constexpr bool kIndexed = false;
  static constexpr int kPackedLanes = kWideLanes<T>;

  RealOf<T> total[kLanes];

  static __device__ __forceinline__ Sum before(Int /*first*/) { return {}; }

  static __device__ __forceinline__ Sum of(const Pack<T, kLanes>& taps, Int /*position*/) {
    Sum made;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) made.total[i] = static_cast<RealOf<T>>(taps.lane[i]);
    return made;
  }

  __device__ __forceinline__ void append(const Sum& later) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) total[i] += later.total[i];
  }

  __device__ __forceinline__ void merge(const Sum& other) { append(other); }

  [[nodiscard]] __device__ __forceinline__ Pack<T, kLanes> values(RealOf<T> divisor) const {
    Pack<T, kLanes> means;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) means.lane[i] = static_cast<T>(total[i] / divisor);
    return means;
  }
};

template <class Reduction>
__device__ __forceinline__ Reduction joined(Reduction earlier, const Reduction& later) {
  earlier.append(later);
  return earlier;
}

// For what was read from the nearest input, in case the place itself is padding.
template <class Reduction>
__device__ __forceinline__ Reduction unless_padding(bool is_input, const Reduction& read) {
  return Reduction::kRepeatable || is_input ? read : Reduction::before(0);
}

// A reduction for each thread of a block, in shared memory. It is stored a word at a time, so that
// neighbours use different banks.
template <class Reduction>
class Exchange {
 public:
  __device__ __forceinline__ void put(int thread, const Reduction& reduction) {
    const auto words = bit_cast<Words<Reduction>>(reduction);
#pragma unroll
    for (int i = 0; i < kWords; ++i) words_[i][thread] = words.lane[i];
  }

  [[nodiscard]] __device__ __forceinline__ Reduction get(int thread) const {
    Words<Reduction> words;
#pragma unroll
    for (int i = 0; i < kWords; ++i) words.lane[i] = words_[i][thread];
    return bit_cast<Reduction>(words);
  }

 private:
  static constexpr int kWords = sizeof(Reduction) / sizeof(Word<sizeof(Reduction)>);

  Word<sizeof(Reduction)> words_[kWords][kBlockSize];
};

}  // namespace cull::pool
