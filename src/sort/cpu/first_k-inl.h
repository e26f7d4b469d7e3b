// The way in to this module on the CPU: the first k of one row's stable sort. Compiled once for
// each SIMD target.
//
// Keys stream past a threshold, a vector at a time. Whenever enough have passed, the best k of
// them stay and the threshold tightens. What remains is ranked by counting, or goes to a Sorter.
//
// A source of keys has `key(index)` and `fill(first, count, keys)`. If `plain()` gives its values
// as an array, `falls()` says which way they go and `key_of(value)` gives a key. No value with a
// key or a better one is worse than `value_of(key)`, which may be NaN.
#if defined(CULL_SORT_CPU_FIRST_K_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_FIRST_K_INL_H
#undef CULL_SORT_CPU_FIRST_K_INL_H
#else
#define CULL_SORT_CPU_FIRST_K_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <type_traits>
#include <utility>

#include "core/cpu/sieve-inl.h"
#include "sort/cpu/cutoff-inl.h"
#include "sort/cpu/sorter.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::mask_bits;
using simd::HWY_NAMESPACE::Sieve;

inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3   ? Isa::kAvx512
                            : HWY_TARGET == HWY_AVX2 ? Isa::kAvx2
                                                     : Isa::kBaseline;

// Selection pays once a row is this many times k.
inline constexpr size_t kSelectShare = 4;

struct Stretch {
  size_t first, end;
};

template <class Source, class Key>
HWY_NOINLINE void fill_keys(const Source& source, size_t first, size_t count, Key* keys) {
  source.fill(first, count, keys);
}

// A FirstK keeps its memory from one row to the next, and a result lasts until the next call.
template <class Key>
class FirstK {
 public:
  using Entries = std::span<const Entry<Key>>;

  FirstK() { std::fill_n(keys_.data(), kCountingUpTo, 0); }  // counting reads whole vectors

  // Keys over last_key are left out, so there may be fewer than k. k is at least 1.
  template <class Source>
  Entries run(const Source& source, size_t length, size_t k, Key last_key = ~Key{0}) {
    Entries sorted;
    if (length <= kCountingUpTo && length < kSelectShare * k + kLeastSlack) {
      fill_keys(source, 0, length, keys_.data());
      sorted = rank_by_counting(length, [](size_t i) { return static_cast<int32_t>(i); });
      while (!sorted.empty() && sorted.back().key > last_key)
        sorted = sorted.first(sorted.size() - 1);
    } else {
      const size_t most = length < kSelectShare * k ? length : k + k / 2 + kLeastSlack;
      sorted = sort(select(source, {0, length}, k, last_key, most));
    }
    return sorted.first(std::min(k, sorted.size()));
  }

  // The best k and others, in the order of their indices and no more than `most` in all.
  template <class Source>
  HWY_NOINLINE std::span<Entry<Key>> select(const Source& source, Stretch stretch, size_t k,
                                            Key last_key, size_t most) {
    const size_t length = stretch.end - stretch.first;
    const size_t enough = most >= length ? length + 1 : 2 * most;
    Entry<Key>* const entries = entries_.room_for(std::min(enough + kChunk, length + 1));
    holds_all_keys_ = false;
    // A caller's own limit tends to be the better one.
    const bool guesses = last_key == ~Key{0} && most < length;
    size_t count = guesses ? collect(source, stretch, k, guess(source, stretch, k), enough) : 0;
    if (count < k) count = collect(source, stretch, k, last_key, enough);
    if (count <= most) return {entries, count};
    keep_best<Key>({entries, count}, k, spare_.room_for(count));
    return {entries, k};
  }

 private:
  using Real = std::conditional_t<sizeof(Key) == 8, double, float>;
  // Vectors compare signed numbers.
  using Signed = std::make_signed_t<Key>;
  static constexpr Key kSign = ~(~Key{0} >> 1);
  using Tag = hn::CappedTag<Signed, 32 / sizeof(Key)>;

  static constexpr size_t kChunk = Sieve<Real>::kMostValues;
  static constexpr size_t kCountingUpTo = HWY_ARCH_X86 && HWY_MAX_BYTES < 32 ? 96
                                          : sizeof(Key) == 4                 ? 72
                                                                             : 40;
  static constexpr size_t kLeastSlack = 24;

  // A key that k are very likely within, and few more.
  template <class Source>
  HWY_INLINE Key guess(const Source& source, Stretch stretch, size_t k) {
    constexpr size_t kRun = 16, kShare = 32, kMostForLanes = 24, kCached = 1 << 13;
    const size_t length = stretch.end - stretch.first;
    if (k <= kMostForLanes && length >= 2 * kLanesOfBest && length <= kCached) {
      return bound_from_lanes(source, stretch, k);
    }
    // A sample holds its share of the best k, to within a few standard deviations.
    const size_t share = std::clamp<size_t>(k / 8, 4, kShare), runs = length / (kRun * share);
    const size_t rank = k / share + 3 * static_cast<size_t>(std::sqrt(k / share)) + 3;
    if (k < 2 * kShare || runs * kRun < 2 * rank) return ~Key{0};
    Key* const sample = spare_.room_for(runs * kRun);
    for (size_t run = 0; run < runs; ++run) {
      fill_keys(source, stretch.first + run * kRun * share, kRun, sample + run * kRun);
    }
    return Cutoff<Key>({sample, runs * kRun}, rank).bound();
  }

  static constexpr size_t kLanesOfBest = 64;

  // The kth best among the best of each lane.
  template <class Source>
  HWY_INLINE Key bound_from_lanes(const Source& source, Stretch stretch, size_t k) {
    const size_t end = stretch.end - (stretch.end - stretch.first) % kLanesOfBest;
    std::array<Key, kLanesOfBest> best;
    if (const Real* const values = source.plain()) {
      const Real sign = source.falls() ? 1 : -1;
      std::array<Real, kLanesOfBest> peaks;
      peaks.fill(-INFINITY);
      for (size_t first = stretch.first; first < end; first += kLanesOfBest) {
        for (size_t i = 0; i < kLanesOfBest; ++i)
          peaks[i] = greater(values[first + i] * sign, peaks[i]);
      }
      for (size_t i = 0; i < kLanesOfBest; ++i) best[i] = source.key_of(peaks[i] * sign);
    } else {
      best.fill(~Key{0});
      for (size_t first = stretch.first; first < end; first += kChunk) {
        const size_t size = std::min(kChunk, end - first);
        holds_all_keys_ = stretch.end - stretch.first <= kChunk;
        fill_keys(source, first, holds_all_keys_ ? stretch.end - first : size, keys_.data());
        for (const Key* keys = keys_.data(); keys < keys_.data() + size; keys += kLanesOfBest) {
          for (size_t i = 0; i < kLanesOfBest; ++i) best[i] = lesser(keys[i], best[i]);
        }
      }
    }
    // Fewer lanes are quicker to choose among.
    size_t lanes = kLanesOfBest;
    for (; lanes >= 8 * k && lanes > 8; lanes /= 2) {
      for (size_t i = 0; i < lanes / 2; ++i) best[i] = lesser(best[i], best[lanes / 2 + i]);
    }
    Key bound = ~Key{0};
    std::array<Key, kLanesOfBest> within{};
    for (size_t first = 0; first < lanes; first += 8) {
      for (size_t other = 0; other < lanes; ++other) {
        for (size_t i = first; i < first + 8; ++i) within[i] += best[other] <= best[i];
      }
    }
    for (size_t i = 0; i < lanes; ++i) bound = lesser(bound, within[i] >= k ? best[i] : ~Key{0});
    return bound;
  }

  // Leaves at least the best k of those within last_key, and gives how many it left.
  template <class Source>
  HWY_NOINLINE size_t collect(const Source& source, Stretch stretch, size_t k, Key last_key,
                              size_t enough) {
    constexpr size_t kBlock = Sieve<Real>::kBlock;
    Entry<Key>* const entries = entries_.data();
    const Real* const values = source.plain();
    size_t count = 0;
    const auto offer = [&](Key key, size_t index) HWY_ATTR {
      entries[count] = {key, static_cast<int32_t>(index)};
      count += key <= last_key;
    };
    for (size_t first = stretch.first, size = 0; first < stretch.end; first += size) {
      // Early chunks are short, so that the threshold tightens soon.
      size =
          std::min({kChunk, stretch.end - first, last_key == ~Key{0} ? enough + kBlock : kChunk});
      const size_t whole = size - size % kBlock;
      std::span<const uint16_t> places;
      const bool sifts = values != nullptr && whole > 0 && last_key != ~Key{0};
      if (sifts)
        places = sieve_.sift(values + first, whole, source.falls(), source.value_of(last_key),
                             whole / 8);
      if (sifts && places.size() <= whole / 8) {
        size = whole;
        for (const size_t place : places) offer(source.key(first + place), first + place);
      } else {
        if (!std::exchange(holds_all_keys_, false)) fill_keys(source, first, size, keys_.data());
        count += append(size, first, last_key, entries + count);
      }
      if (count < enough) continue;
      const Key worst = keep_best<Key>({entries, count}, k, spare_.room_for(count));
      if (worst == 0) return k;
      count = k;
      last_key = worst - 1;  // a later equal key loses the tie
    }
    return count;
  }

  // Makes entries of those among `size` of keys_ that are within last_key, and gives their count.
  HWY_NOINLINE size_t append(size_t size, size_t first_index, Key last_key,
                             Entry<Key>* HWY_RESTRICT entries) const {
    constexpr size_t kScanned = 32;  // keys between two branches
    const Key* const HWY_RESTRICT keys = keys_.data();
    const auto index = static_cast<int32_t>(first_index);
    Key passing = 0;
    for (size_t i = 0; last_key != ~Key{0} && i < size; ++i) passing += keys[i] <= last_key;
    if (last_key == ~Key{0} || passing == size) {
      size_t i = 0;
      if constexpr (sizeof(Key) == 4) {
        const hn::RebindToUnsigned<Tag> tag;
        for (; i + hn::Lanes(tag) <= size; i += hn::Lanes(tag)) {
          const auto indices = hn::Add(hn::Iota(tag, 0), hn::Set(tag, first_index + i));
          hn::StoreInterleaved2(hn::LoadU(tag, keys + i), indices, tag, &entries[i].key);
        }
      }
      for (; i < size; ++i) entries[i] = {keys[i], index + static_cast<int32_t>(i)};
      return size;
    }
    size_t count = 0, start = 0;
    for (; passing * 16 < size && count < passing && start + kScanned <= size; start += kScanned) {
      uint32_t over = 0;
      for (size_t i = 0; i < kScanned; i += hn::Lanes(Tag())) {
        const auto is_over =
            hn::Gt(load_signed(keys + start + i), broadcast_bits(last_key ^ kSign));
        over |= mask_bits(Tag(), is_over) << i;
      }
      for (uint32_t rest = ~over; rest != 0; rest &= rest - 1) {
        const size_t i = start + lowest_bit(rest);
        entries[count++] = {keys[i], index + static_cast<int32_t>(i)};
      }
    }
    for (size_t i = count < passing ? start : size; i < size; ++i) {
      entries[count] = {keys[i], index + static_cast<int32_t>(i)};
      count += keys[i] <= last_key;
    }
    return count;
  }

  static auto load_signed(const Key* keys) {
    return hn::Xor(hn::LoadU(Tag(), reinterpret_cast<const Signed*>(keys)), broadcast_bits(kSign));
  }
  static auto broadcast_bits(Key bits) { return hn::Set(Tag(), static_cast<Signed>(bits)); }

  HWY_NOINLINE Entries sort(std::span<Entry<Key>> entries) {
    if (entries.size() > kCountingUpTo) return sorter_.sort(kIsa, entries);
    for (size_t i = 0; i < entries.size(); ++i) keys_[i] = entries[i].key;
    return rank_by_counting(entries.size(), [&](size_t i) { return entries[i].index; });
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

  std::array<Key, kChunk> keys_;
  bool holds_all_keys_ = false;  // of the stretch, from the guess
  std::array<Signed, kCountingUpTo> signed_;
  std::array<Entry<Key>, kCountingUpTo> ranked_;
  Scratch<Entry<Key>> entries_;
  Scratch<Key> spare_;
  Sieve<Real> sieve_;
  Sorter<Key> sorter_;
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
