// The way in to this module on the CPU: the first k of one row's stable sort. Compiled once for
// each SIMD target.
//
// Keys stream past a threshold, a vector at a time. Whenever enough have passed, the best k of
// them stay and the threshold tightens. What remains is ranked by counting, or goes to a Sorter.
#if defined(CULL_SORT_CPU_FIRST_K_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_FIRST_K_INL_H
#undef CULL_SORT_CPU_FIRST_K_INL_H
#else
#define CULL_SORT_CPU_FIRST_K_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/cpu/sieve-inl.h"
#include "sort/cpu/counter-inl.h"
#include "sort/cpu/guess-inl.h"
#include "sort/cpu/sorter.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

using simd::HWY_NAMESPACE::mask_bits;
using simd::HWY_NAMESPACE::Sieve;

inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3   ? Isa::kAvx512
                            : HWY_TARGET == HWY_AVX2 ? Isa::kAvx2
                                                     : Isa::kBaseline;

// Selection pays once a row is this many times k.
inline constexpr size_t kSelectShare = 4;

// A FirstK keeps its memory from one row to the next, and a result lasts until the next call.
template <class Key>
class FirstK {
 public:
  using Entries = std::span<const Entry<Key>>;

  // Keys over last_key are left out, so there may be fewer than k. k is at least 1.
  template <class Source>
  Entries run(const Source& source, size_t length, size_t k, Key last_key = ~Key{0}) {
    Entries sorted;
    if (length <= Counter<Key>::kMost && length < kSelectShare * k + kLeastSlack) {
      fill_keys(source, 0, length, counter_.keys.data());
      sorted = counter_.sort(length, [](size_t i) { return static_cast<int32_t>(i); });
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
    size_t count = 0;
    // A caller's own limit tends to be better than a guess.
    if (last_key == ~Key{0} && most < length) {
      count =
          collect(source, stretch, k, Guess<Key, Source>::of(source, stretch, k, spare_), enough);
    }
    if (count < k) count = collect(source, stretch, k, last_key, enough);
    if (count <= most) return {entries, count};
    keep_best<Key>({entries, count}, k, spare_.room_for(count));
    return {entries, k};
  }

 private:
  using Real = PlainOf<Key>;
  using Vectors = SignedKeys<Key>;
  using Tag = typename Vectors::Tag;

  static constexpr size_t kChunk = Sieve<Real>::kMostValues;
  static constexpr size_t kLeastSlack = 24;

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
      // The first chunk is short, so that a loose or much tied threshold tightens soon.
      const size_t most = first == stretch.first ? (enough / kBlock + 1) * kBlock : kChunk;
      size = std::min({most, kChunk, stretch.end - first});
      const size_t whole = size - size % kBlock;
      std::span<const uint16_t> places;
      const bool sifts = values != nullptr && whole > 0 && last_key != ~Key{0};
      if (sifts) {
        places = sieve_.sift(values + first, whole, source.falls(), source.value_of(last_key),
                             whole / 8);
      }
      if (sifts && places.size() <= whole / 8) {
        size = whole;
        for (const size_t place : places) offer(source.key(first + place), first + place);
      } else {
        fill_keys(source, first, size, keys_.data());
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
          hn::StoreInterleaved2(hn::LoadU(tag, keys + i), indices, tag,
                                reinterpret_cast<Key*>(entries + i));
        }
      }
      for (; i < size; ++i) entries[i] = {keys[i], index + static_cast<int32_t>(i)};
      return size;
    }
    size_t count = 0, start = 0;
    for (; passing * 16 < size && count < passing && start + kScanned <= size; start += kScanned) {
      uint32_t over = 0;
      for (size_t i = 0; i < kScanned; i += hn::Lanes(Tag())) {
        const auto is_over = hn::Gt(Vectors::load(keys + start + i), Vectors::broadcast(last_key));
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

  HWY_NOINLINE Entries sort(std::span<Entry<Key>> entries) {
    if (entries.size() > Counter<Key>::kMost) return sorter_.sort(kIsa, entries);
    for (size_t i = 0; i < entries.size(); ++i) counter_.keys[i] = entries[i].key;
    return counter_.sort(entries.size(), [&](size_t i) { return entries[i].index; });
  }

  std::array<Key, kChunk> keys_;
  Scratch<Entry<Key>> entries_;
  Scratch<Key> spare_;
  Sieve<Real> sieve_;
  Counter<Key> counter_;
  Sorter<Key> sorter_;
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
