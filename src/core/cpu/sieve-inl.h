// Finds the few floats of a plain array that pass a limit. Compiled once for each SIMD target.
#if defined(CULL_CORE_CPU_SIEVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_CORE_CPU_SIEVE_INL_H
#undef CULL_CORE_CPU_SIEVE_INL_H
#else
#define CULL_CORE_CPU_SIEVE_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <span>

#include "core/cpu/cache_line.h"
#include "core/cpu/mask_bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class Sieve {
 public:
  static constexpr size_t kBlock = 64, kMostValues = 1024;

  // The values that are read next are `bytes_ahead` further on.
  explicit Sieve(int64_t bytes_ahead = 2048) : bytes_ahead_(bytes_ahead) {}

  // Lists the places of the values that are no worse than the limit, and of NaNs. A NaN limit lets
  // all through. The count is in whole blocks. Stops early if over `most` pass.
  HWY_NOINLINE std::span<const uint16_t> sift(const Real* values, size_t count, bool falling,
                                              Real limit, size_t most) {
    return {places_.data(), falling ? list<true>(values, count, limit, most)
                                    : list<false>(values, count, limit, most)};
  }

 private:
  using Tag = hn::CappedTag<Real, 32 / sizeof(Real)>;
  static constexpr size_t kLanes = hn::MaxLanes(Tag());

  template <bool kFalling>
  HWY_INLINE size_t list(const Real* values, size_t count, Real limit, size_t most) {
    const Tag tag;
    const auto limits = hn::Set(tag, limit);
    const auto fails = [&](const Real* own) HWY_ATTR {
      return kFalling ? hn::Lt(hn::LoadU(tag, own), limits) : hn::Gt(hn::LoadU(tag, own), limits);
    };
    const bool sparse = sparse_;
    const int64_t ahead = bytes_ahead_;
    size_t found = 0;
    for (size_t first = 0; first < count && found <= most; first += kBlock) {
      const Real* const block = values + first;
      for (size_t byte = 0; byte < kBlock * sizeof(Real); byte += kCacheLine) {
        __builtin_prefetch(reinterpret_cast<const char*>(block) + ahead + byte);
      }
      if (sparse) {
        auto all = fails(block);
        for (size_t i = kLanes; i < kBlock; i += kLanes) all = hn::And(all, fails(block + i));
        if (hn::AllTrue(tag, all)) continue;
      }
      uint64_t passing = 0;
      for (size_t i = 0; i < kBlock; i += kLanes) passing |= mask_bits(tag, fails(block + i)) << i;
      passing = ~passing;
      // A few places are written whether they pass or not, which spares most branches.
      uint16_t* next = &places_[found];
      found += std::popcount(passing);
      do {
        for (int i = 0; i < 3; ++i, passing &= passing - 1) {
          *next++ = static_cast<uint16_t>(first + std::countr_zero(passing));
        }
      } while (passing != 0);
    }
    sparse_ = found * 4 * kBlock <= count;
    return found;
  }

  int64_t bytes_ahead_;
  bool sparse_ = true;  // whether most blocks had none, the last time
  std::array<uint16_t, kMostValues + 3> places_;
};

}  // namespace cull::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
