// Stable sort of a few keys: a lane for each counts those before it. Compiled once for each SIMD
// target.
#if defined(CULL_SORT_CPU_COUNTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_COUNTER_INL_H
#undef CULL_SORT_CPU_COUNTER_INL_H
#else
#define CULL_SORT_CPU_COUNTER_INL_H
#endif

#include <algorithm>
#include <array>
#include <span>

#include "sort/cpu/radix.h"
#include "sort/cpu/source-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

template <class Key>
class Counter {
 public:
  // Counting serves more where there is no quick network.
  static constexpr size_t kMost = HWY_ARCH_X86 && HWY_MAX_BYTES < 32 ? 96
                                  : sizeof(Key) == 4                 ? 72
                                                                     : 40;

  std::array<Key, kMost> keys{};

  // Sorts the first `count` of `keys`.
  template <class IndexAt>
  HWY_INLINE std::span<const Entry<Key>> sort(size_t count, const IndexAt& index_at) {
    using Signed = typename SignedKeys<Key>::Signed;
    const typename SignedKeys<Key>::Tag tag;
    const size_t lanes = hn::Lanes(tag);
    for (size_t i = 0; i < count; i += lanes)
      hn::StoreU(SignedKeys<Key>::load(&keys[i]), tag, &signed_[i]);
    for (size_t first = 0; first < count; first += lanes) {
      const size_t end = std::min(count, first + lanes);
      const auto own = hn::LoadU(tag, &signed_[first]);
      const auto other = [&](size_t i) HWY_ATTR { return hn::Set(tag, signed_[i]); };
      const auto ones = [&](auto mask) HWY_ATTR { return hn::VecFromMask(tag, mask); };  // -1 each
      auto ranks = hn::Set(tag, static_cast<Signed>(first));
#pragma GCC unroll 4
      for (size_t i = 0; i < first; ++i) ranks = hn::Add(ranks, ones(hn::Gt(other(i), own)));
#pragma GCC unroll 4
      for (size_t i = first; i < count; ++i) ranks = hn::Sub(ranks, ones(hn::Lt(other(i), own)));
      for (size_t i = first; i + 1 < end; ++i) {
        const auto later = hn::Gt(hn::Iota(tag, 0), hn::Set(tag, static_cast<Signed>(i - first)));
        ranks = hn::Sub(ranks, ones(hn::And(later, hn::Eq(other(i), own))));
      }
      std::array<Signed, 32 / sizeof(Key)> places{};
      hn::StoreU(ranks, tag, places.data());
      for (size_t i = first; i < end; ++i) ranked_[places[i - first]] = {keys[i], index_at(i)};
    }
    return {ranked_.data(), count};
  }

 private:
  std::array<std::make_signed_t<Key>, kMost> signed_;
  std::array<Entry<Key>, kMost> ranked_;
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
