// The way in to this module on the CPU: the first k of one row's stable sort. Compiled once for
// each SIMD target.
//
// Keys stream past a threshold, a vector at a time. Whenever enough have passed, the best k of
// them stay and the threshold tightens. What remains is ranked by counting, or radix sorted.
#if defined(CULL_SORT_CPU_FIRST_K_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_FIRST_K_INL_H
#undef CULL_SORT_CPU_FIRST_K_INL_H
#else
#define CULL_SORT_CPU_FIRST_K_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <type_traits>

#include "core/cpu/huge_pages.h"
#include "core/cpu/mask_bits-inl.h"
#include "core/portable.h"
#include "sort/cpu/radix.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::mask_bits;

struct SkipsNone {
  bool operator()(size_t /*first*/, size_t /*count*/) const { return false; }
};

// Tells the best k of more than k keys, the earlier first among equals.
template <class Key>
class Cutoff {
 public:
  // Bisects the range of keys, since counting vectorises and has no branch to mispredict.
  HWY_INLINE Cutoff(std::span<const Key> keys, size_t k) {
    Key low = ~Key{0};
    Key high = 0;
    for (const Key key : keys) low = lesser(low, key), high = greater(high, key);
    size_t under_low = 0;
    while (low < high) {
      const Key middle = low + (high - low) / 2;
      Key within = 0;
      for (const Key key : keys) within += key <= middle;
      if (within == k) under_low = 0, low = middle;  // no tie is left to break
      if (within >= k) {
        high = middle;
      } else {
        under_low = within, low = middle + 1;
      }
    }
    bound_ = low;
    ties_ = k - under_low;
  }

  // Call once for each key, in their order.
  HWY_INLINE bool admits(Key key) {
    const bool tie = (key == bound_) & (ties_ > 0);
    ties_ -= tie;
    return (key < bound_) | tie;
  }

 private:
  Key bound_;
  size_t ties_;
};

// A FirstK keeps its memory from one row to the next.
template <class Key>
class FirstK {
 public:
  using Entries = std::span<const Entry<Key>>;

  // fill(first, count, keys) writes that many of the row's keys. Keys over last_key are left out,
  // so there may be fewer than k. k is at least 1. The result lasts until the next call.
  // skips(first, count) may say that all of that stretch is left out, which spares making its keys.
  template <class Fill, class Skips = SkipsNone>
  Entries run(const Fill& fill, size_t length, size_t k, Key last_key = ~Key{0},
              const Skips& skips = {}) {
    Entries sorted;
    if (length <= kCountingUpTo && length < kSelectShare * k + kLeastSlack) {
      fill(0, length, keys_.data());
      sorted = rank_by_counting(length, [](size_t i) { return static_cast<int32_t>(i); });
      while (!sorted.empty() && sorted.back().key > last_key)
        sorted = sorted.first(sorted.size() - 1);
    } else {
      sorted = sort(length < kSelectShare * k ? take_all(fill, skips, length, last_key)
                                              : select(fill, skips, length, k, last_key));
    }
    return sorted.first(std::min(k, sorted.size()));
  }

 private:
  // Vectors compare signed numbers.
  using Signed = std::make_signed_t<Key>;
  static constexpr Key kSign = ~(~Key{0} >> 1);
  using Tag = hn::CappedTag<Signed, 32 / sizeof(Key)>;

  static constexpr size_t kChunk = 256;
  static constexpr size_t kCountingUpTo = sizeof(Key) == 4 && HWY_MAX_BYTES >= 32 ? 256 : 96;
  static constexpr size_t kSelectShare = 6;
  static constexpr size_t kLeastSlack = 32;
  static constexpr size_t kScanned = 32;  // keys between two branches

  void reserve(size_t count) {
    if (count <= capacity_) return;
    entries_ = std::make_unique_for_overwrite<Entry<Key>[]>(2 * count);
    capacity_ = count;
    prefer_huge_pages(entries_.get(), 2 * count * sizeof(Entry<Key>));
  }

  template <class Fill, class Skips>
  size_t take_all(const Fill& fill, const Skips& skips, size_t length, Key last_key) {
    reserve(length);
    Entry<Key>* const entries = entries_.get();
    size_t count = 0;
    for (size_t first = 0; first < length; first += kChunk) {
      const size_t size = std::min(kChunk, length - first);
      if (skips(first, size)) continue;
      fill(first, size, keys_.data());
      for (size_t i = 0; i < size; ++i) {
        const Key key = keys_[i];
        entries[count] = {key, static_cast<int32_t>(first + i)};
        count += key <= last_key;
      }
    }
    return count;
  }

  // Leaves at least the best k, in index order.
  template <class Fill, class Skips>
  size_t select(const Fill& fill, const Skips& skips, size_t length, size_t k, Key last_key) {
    const size_t enough = k + std::max(k, kLeastSlack);
    reserve(enough + kScanned);
    size_t count = 0;
    for (size_t first = 0; first < length; first += kChunk) {
      const size_t size = std::min(kChunk, length - first);
      if (skips(first, size)) continue;
      fill(first, size, keys_.data());
      if (first == 0) last_key = std::min(last_key, bound_from_stretches(size, k));
      for (size_t start = 0; start < size; start += kScanned) {
        uint64_t passing = at_most(&keys_[start], last_key);
        if (size - start < kScanned) passing &= (uint64_t{1} << (size - start)) - 1;
        for (; passing != 0; passing &= passing - 1) {
          const size_t i = start + lowest_bit(passing);
          entries_[count++] = {keys_[i], static_cast<int32_t>(first + i)};
        }
        if (count < enough) continue;
        const Key worst = keep_best(count, k);
        if (worst == 0) return k;
        count = k;
        last_key = worst - 1;  // a later equal key loses the tie
      }
    }
    return count > k + kLeastSlack ? (keep_best(count, k), k) : count;
  }

  // For a small k, a key that k of the first chunk's are within: the worst of k stretches' best.
  [[nodiscard]] Key bound_from_stretches(size_t size, size_t k) const {
    const size_t stretch = size / k;
    if (stretch < kSelectShare) return ~Key{0};
    Key bound = 0;
    for (const Key* keys = keys_.data(); k > 0; --k, keys += stretch) {
      Key best = ~Key{0};
      for (size_t i = 0; i < stretch; ++i) best = lesser(best, keys[i]);
      bound = greater(bound, best);
    }
    return bound;
  }

  static auto load_signed(const Key* keys) {
    return hn::Xor(hn::LoadU(Tag(), reinterpret_cast<const Signed*>(keys)), broadcast_bits(kSign));
  }
  static auto broadcast_bits(Key bits) { return hn::Set(Tag(), static_cast<Signed>(bits)); }

  // A bit for each of kScanned keys.
  static HWY_INLINE uint64_t at_most(const Key* keys, Key last_key) {
    uint64_t over = 0;
    for (size_t i = 0; i < kScanned; i += hn::Lanes(Tag())) {
      over |= mask_bits(Tag(), hn::Gt(load_signed(keys + i), broadcast_bits(last_key ^ kSign)))
              << i;
    }
    return over ^ ((uint64_t{1} << kScanned) - 1);
  }

  // Moves the best k to the front, in order of index, and returns the worst of their keys.
  HWY_NOINLINE Key keep_best(size_t count, size_t k) {
    Entry<Key>* const entries = entries_.get();
    auto* const keys = reinterpret_cast<Key*>(entries + capacity_);
    for (size_t i = 0; i < count; ++i) keys[i] = entries[i].key;
    Cutoff<Key> cutoff({keys, count}, k);
    size_t kept = 0;
    Key worst = 0;
    for (size_t i = 0; i < count; ++i) {
      const Entry<Key> entry = entries[i];
      const bool stays = cutoff.admits(entry.key);
      entries[kept] = entry;
      kept += stays;
      worst = greater<Key>(worst, stays ? entry.key : 0);
    }
    return worst;
  }

  Entries sort(size_t count) {
    Entry<Key>* const entries = entries_.get();
    if (count > kCountingUpTo)
      return radix_sort<Key>({entries, count}, {entries + capacity_, count});
    for (size_t i = 0; i < count; ++i) keys_[i] = entries[i].key;
    return rank_by_counting(count, [&](size_t i) { return entries[i].index; });
  }

  // A lane for each key counts the keys before it. Sorts the first `count` of keys_.
  template <class IndexAt>
  HWY_INLINE Entries rank_by_counting(size_t count, const IndexAt& index_at) {
    const Tag tag;
    const size_t lanes = hn::Lanes(tag);
    for (size_t i = 0; i < count; i += lanes) hn::StoreU(load_signed(&keys_[i]), tag, &signed_[i]);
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
      for (size_t i = first; i < end; ++i) ranked_[places[i - first]] = {keys_[i], index_at(i)};
    }
    return {ranked_.data(), count};
  }

  std::array<Key, kChunk> keys_{};
  std::array<Signed, kCountingUpTo> signed_;
  std::array<Entry<Key>, kCountingUpTo> ranked_;
  std::unique_ptr<Entry<Key>[]> entries_;  // two halves
  size_t capacity_ = 0;
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
