// Stable radix sort of a row that is too long for counting.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "core/cpu/batches.h"

namespace cull::sort {

template <class Key>
struct Entry {
  Key key;
  int32_t index;
};

// Least significant digit first, skipping digits that are the same in every key, as a narrow
// type's high ones are. The result is in either of the two buffers.
template <int kDigitBits, class Key>
std::span<Entry<Key>> radix_sort(std::span<Entry<Key>> entries, std::span<Entry<Key>> spare) {
  constexpr int kDigits = (8 * sizeof(Key) + kDigitBits - 1) / kDigitBits;
  const auto digit = [](Key key, int place) {
    return static_cast<size_t>(key >> (place * kDigitBits)) % (size_t{1} << kDigitBits);
  };
  std::array<std::array<uint32_t, size_t{1} << kDigitBits>, kDigits> counts{};
  in_batches(
      entries.size(), [entries](size_t i) { return entries[i].key; },
      [&](Key key) {
#pragma GCC unroll 8
        for (int place = 0; place < kDigits; ++place) ++counts[place][digit(key, place)];
      });
#pragma GCC unroll 8
  for (int place = 0; place < kDigits; ++place) {
    auto& offsets = counts[place];
    if (offsets[digit(entries[0].key, place)] == entries.size()) continue;
    uint32_t total = 0;
    for (uint32_t& offset : offsets) total += std::exchange(offset, total);
    deal(
        offsets.data(), entries.size(), [=](size_t i) { return digit(entries[i].key, place); },
        [=](size_t i, size_t to) { spare[to] = entries[i]; });
    std::swap(entries, spare);
  }
  return entries;
}

// Wider digits save a pass once the row outweighs their histograms.
template <class Key>
std::span<Entry<Key>> radix_sort(std::span<Entry<Key>> entries, std::span<Entry<Key>> spare) {
  constexpr size_t kNarrowDigitsUpTo = 640;
  return entries.size() > kNarrowDigitsUpTo ? radix_sort<11>(entries, spare)
                                            : radix_sort<8>(entries, spare);
}

}  // namespace cull::sort
