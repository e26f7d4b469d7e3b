// A key that k of a stretch are very likely within, and few more. Compiled once for each SIMD
// target.
#if defined(CULL_SORT_CPU_GUESS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_GUESS_INL_H
#undef CULL_SORT_CPU_GUESS_INL_H
#else
#define CULL_SORT_CPU_GUESS_INL_H
#endif

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cpu/scratch.h"
#include "sort/cpu/cutoff-inl.h"
#include "sort/cpu/source-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

template <class Key, class Source>
class Guess {
 public:
  // Gives the greatest key if a guess would not pay.
  static HWY_NOINLINE Key of(const Source& source, Stretch stretch, size_t k, Scratch<Key>& spare) {
    constexpr size_t kMostForLanes = 24, kCached = 1 << 13;
    const size_t length = stretch.end - stretch.first;
    if (k > kMostForLanes || length < 2 * kLanes || length > kCached) {
      return from_sample(source, stretch.first, length, k, spare);
    }
    return kth_of(best_of_lanes(source, stretch.first, length - length % kLanes, spare), k);
  }

 private:
  static constexpr size_t kLanes = 64;
  using Lanes = std::array<Key, kLanes>;

  // A sample holds its share of the best k, to within a few standard deviations.
  static HWY_INLINE Key from_sample(const Source& source, size_t first, size_t length, size_t k,
                                    Scratch<Key>& spare) {
    constexpr size_t kRun = 16, kLeastK = 64, kMostShare = 32;
    const size_t share = std::clamp<size_t>(k / 8, 1, kMostShare), runs = length / (kRun * share);
    const size_t rank = k / share + 3 * static_cast<size_t>(std::sqrt(k / share)) + 3;
    if (k < kLeastK || runs * kRun < 2 * rank) return ~Key{0};
    Key* const sample = spare.room_for(runs * kRun);
    for (size_t run = 0; run < runs; ++run) {
      fill_keys(source, first + run * kRun * share, kRun, sample + run * kRun);
    }
    return Cutoff<Key>({sample, runs * kRun}, rank).bound();
  }

  static HWY_INLINE Lanes best_of_lanes(const Source& source, size_t first, size_t length,
                                        Scratch<Key>& spare) {
    using Real = PlainOf<Key>;
    Lanes best;
    if (const Real* const values = source.plain()) {
      const Real sign = source.falls() ? 1 : -1;
      std::array<Real, kLanes> peaks;
      peaks.fill(-INFINITY);
      for (const Real* own = values + first; own < values + first + length; own += kLanes) {
        for (size_t i = 0; i < kLanes; ++i) peaks[i] = greater(own[i] * sign, peaks[i]);
      }
      for (size_t i = 0; i < kLanes; ++i) best[i] = source.key_of(peaks[i] * sign);
      return best;
    }
    Key* const keys = spare.room_for(length);
    fill_keys(source, first, length, keys);
    best.fill(~Key{0});
    for (const Key* own = keys; own < keys + length; own += kLanes) {
      for (size_t i = 0; i < kLanes; ++i) best[i] = lesser(own[i], best[i]);
    }
    return best;
  }

  // Lanes are first joined, since fewer are quicker to choose among.
  static HWY_INLINE Key kth_of(Lanes best, size_t k) {
    constexpr size_t kTogether = 8;
    size_t lanes = kLanes;
    for (; lanes >= 8 * k && lanes > kTogether; lanes /= 2) {
      for (size_t i = 0; i < lanes / 2; ++i) best[i] = lesser(best[i], best[lanes / 2 + i]);
    }
    Lanes within{};
    for (size_t first = 0; first < lanes; first += kTogether) {
      for (size_t other = 0; other < lanes; ++other) {
        for (size_t i = first; i < first + kTogether; ++i) within[i] += best[other] <= best[i];
      }
    }
    Key bound = ~Key{0};
    for (size_t i = 0; i < lanes; ++i) bound = lesser(bound, within[i] >= k ? best[i] : ~Key{0});
    return bound;
  }
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
