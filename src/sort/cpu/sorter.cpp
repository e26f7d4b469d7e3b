// A key's leading bits and its entry's place are packed into one word, for a sorting network. The
// few entries that those bits left in the wrong order are then put right.
#include "sort/cpu/sorter.h"

#include <vector>

#include "core/cpu/simd.h"
#include "sort/cpu/equaliser.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sort/cpu/sorter.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "sort/cpu/network-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {
namespace {

template <class Key>
using KeyTag = hn::CappedTag<Key, 32 / sizeof(Key)>;

template <class Key>
HWY_INLINE auto load_keys(const Entry<Key>* entries) {
  hn::Vec<KeyTag<Key>> keys, indices;
  hn::LoadInterleaved2(KeyTag<Key>(), reinterpret_cast<const Key*>(entries), keys, indices);
  return keys;
}

// Numbers the keys from 0 in their order, leaving out the two gaps beside the middle key. Floats of
// both signs would waste most of their range there.
template <class Key>
struct Offsets {
  static constexpr Key kBelow = (~Key{0} >> 1) - 1,
                       kAbove = kBelow + 3;  // around either zero's key

  Key low, high, last_below, first_above;

  HWY_INLINE explicit Offsets(std::span<const Key> keys) : low(~Key{0}), high(0) {
    Key least = low, most = high;
    for (const Key key : keys) least = lesser(least, key), most = greater(most, key);
    low = least, high = most;
    Key below = high, above = high;
    if (straddles()) {
      // Keys on the wrong side wrap around, and so are farthest.
      Key down = ~Key{0}, up = ~Key{0};
      for (const Key key : keys)
        down = lesser<Key>(down, kBelow - key), up = lesser<Key>(up, key - kAbove);
      below = kBelow - down, above = kAbove + up;
    }
    last_below = below, first_above = above;
  }

  [[nodiscard]] HWY_INLINE bool straddles() const { return low <= kBelow && high >= kAbove; }

  HWY_INLINE Key operator()(Key key) const {
    if (!straddles()) return key - low;
    return (lesser(key, last_below) - low) + (lesser(greater(key, kBelow), kAbove) - kBelow) +
           (greater(key, first_above) - first_above);
  }
};

// Each call that it makes of itself has a fraction of the entries, or of their range.
// NOLINTBEGIN(misc-no-recursion)
template <class Key>
class EntrySort {
 public:
  using Entries = std::span<Entry<Key>>;

  explicit EntrySort(Sorter<Key>& room) : room_(room) {}

  // Gives one of the two, which are of one size, and spoils the other.
  HWY_NOINLINE Entries sort(Entries entries, Entries spare, bool may_deal) {
    const size_t size = entries.size();
    if (size < 2) return entries;
    const size_t most = std::bit_floor(size);
    const bool splits = size > most && most >= 512 && size - most <= most / 4;
    if (Network::kIsQuick && (splits ? most : size) <= kLargestNetwork) {
      return splits ? merge(entries, spare, most) : by_network(entries, spare);
    }
    const bool deals =
        may_deal && (size > kRadixSortsUpTo || (size > kLargestNetwork && is_wide(entries)));
    return deals ? in_parts(entries, spare) : radix_sort<Key>(entries, spare);
  }

 private:
  static constexpr size_t kLargestNetwork = 1 << 13, kKeyLanes = hn::MaxLanes(KeyTag<Key>());

  // Whether a radix sort would need more passes than for 32-bit keys.
  static bool is_wide(Entries entries) {
    if constexpr (sizeof(Key) == 4) return false;
    Key varying = 0;
    for (const Entry<Key> entry : entries) varying |= entry.key ^ entries[0].key;
    return std::popcount(varying) > 33;
  }

  void sort_in_place(Entries entries, Entries spare) {
    const Entries sorted = sort(entries, spare, false);
    if (sorted.data() != entries.data()) std::ranges::copy(sorted, entries.begin());
  }

  // Spares a network of twice the size. The second part is short, so the branch is predicted.
  HWY_NOINLINE Entries merge(Entries entries, Entries spare, size_t middle) {
    const Entries first = sort(entries.first(middle), spare.first(middle), false);
    const bool moved = first.data() != entries.data();
    const Entries source = moved ? spare : entries, target = moved ? entries : spare;
    const Entries second = sort(entries.subspan(middle), spare.subspan(middle), false);
    if (second.data() != &source[middle]) std::ranges::copy(second, &source[middle]);
    const Entry<Key>*next = first.data(), *const end = next + middle;
    Entry<Key>* merged = target.data();
    for (const Entry<Key> entry : source.subspan(middle)) {
      while (next != end && next->key <= entry.key) *merged++ = *next++;
      *merged++ = entry;
    }
    std::copy(next, end, merged);
    return target;
  }

  HWY_NOINLINE Entries by_network(Entries entries, Entries sorted) {
    constexpr size_t kLanes = Network::kLanes;
    const size_t size = entries.size();
    Key* const HWY_RESTRICT keys = room_.keys.room_for(size);
    for (size_t i = 0; i + kKeyLanes <= size; i += kKeyLanes) {
      hn::StoreU(load_keys(&entries[i]), KeyTag<Key>(), keys + i);
    }
    for (size_t i = size - size % kKeyLanes; i < size; ++i) keys[i] = entries[i].key;
    const Offsets<Key> offset_of(std::span<const Key>(keys, size));
    if (offset_of.low == offset_of.high) return entries;
    const size_t padded = std::max(std::bit_ceil(size), Network::kFewestRows * kLanes);
    const int place_bits = std::countr_zero(padded);
    const int lost =
        std::max(static_cast<int>(std::bit_width(offset_of(offset_of.high))) + place_bits - 32, 0);
    uint32_t* const HWY_RESTRICT words = room_.words.room_for(padded);
    for (int32_t i = 0; i < static_cast<int32_t>(size); ++i) {
      words[i] = static_cast<uint32_t>(offset_of(keys[i]) >> lost) << place_bits | i;
    }
    std::fill(words + size, words + padded, ~0U);
    const size_t rows = padded / kLanes;
    Network::sort(words, rows);
    for (size_t first = 0, lane = 0; first < size; first += rows, ++lane) {
      in_batches(
          std::min(rows, size - first),
          [=](size_t row) { return std::pair(row, words[row * kLanes + lane] & (padded - 1)); },
          [=](auto move) { sorted[first + move.first] = entries[move.second]; });
    }
    if (lost > 0) put_right(sorted, entries, offset_of, lost);
    return sorted;
  }

  // The entries are in the order of their keys' offsets, less the `lost` lowest bits.
  HWY_NOINLINE void put_right(Entries entries, Entries spare, Offsets<Key> offset_of, int lost) {
    constexpr size_t kFarthestInsertion = 12;
    const KeyTag<Key> tag;
    const size_t size = entries.size();
    for (size_t i = 1; i < size;) {
      if (i + kKeyLanes <= size) {
        const auto keys = load_keys(&entries[i]);
        const auto falls = hn::Ne(hn::Max(load_keys(&entries[i - 1]), keys), keys);
        const intptr_t first = hn::FindFirstTrue(tag, falls);
        if (first < 0) [[likely]] {
          i += kKeyLanes;
          continue;
        }
        i += first;
      }
      // The next few go one by one, since a vector's load would wait for these stores.
      for (const size_t end = std::min(i + 2, size); i < end; ++i) {
        const Entry<Key> entry = entries[i];
        size_t place = i;
        for (; place > 0 && entry.key < entries[place - 1].key; --place)
          entries[place] = entries[place - 1];
        if (place == i) continue;
        entries[place] = entry;
        if (i - place <= kFarthestInsertion) continue;
        // A long run with the same leading bits has a narrow range of its own.
        const auto in_run = [&](size_t at) {
          return offset_of(entries[at].key) >> lost == offset_of(entry.key) >> lost;
        };
        while (place > 0 && in_run(place - 1)) --place;
        while (i + 1 < size && in_run(i + 1)) ++i;
        sort_in_place(entries.subspan(place, i + 1 - place), spare.first(i + 1 - place));
      }
    }
  }

  HWY_NOINLINE Entries in_parts(Entries entries, Entries parts) {
    const size_t size = entries.size(),
                 count = std::min(size / kEntriesInPart, Equaliser<Key>::kMostBuckets);
    const Equaliser<Key> equaliser(size, count, [&](size_t i) { return entries[i].key; });
    std::vector<uint32_t> ends(count);
    const auto buckets = std::make_unique_for_overwrite<uint16_t[]>(size);
    const auto bucket_of = [own = buckets.get()](size_t i) { return own[i]; };
    for (size_t i = 0; i < size; ++i)
      buckets[i] = equaliser.bucket_at(equaliser.place_of(entries[i].key));
    sort_by_bucket(ends.data(), count, size, bucket_of,
                   [=](size_t i, size_t place) { parts[place] = entries[i]; });
    for (uint32_t first = 0; const uint32_t end : ends) {
      sort_in_place(parts.subspan(first, end - first), entries.first(end - first));
      first = end;
    }
    return parts;
  }

  Sorter<Key>& room_;
};
// NOLINTEND(misc-no-recursion)

template <class Key>
std::span<Entry<Key>> sort_entries(Sorter<Key>& room, std::span<Entry<Key>> entries) {
  return EntrySort<Key>(room).sort(entries, {room.spare.room_for(entries.size()), entries.size()},
                                   true);
}

}  // namespace
}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::sort {

template <class Key>
std::span<Entry<Key>> Sorter<Key>::sort([[maybe_unused]] Isa isa, std::span<Entry<Key>> entries) {
  return CULL_FOR_ISA(isa, sort_entries<Key>)(*this, entries);
}

template struct Sorter<uint32_t>;
template struct Sorter<uint64_t>;

}  // namespace cull::sort
#endif
