// A stable sort of one row that orders only as much as its reader asks for.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "sort/key.h"

namespace cull::sort {

template <class Key>
struct Entry {
  Key key;
  int32_t index;
};

template <class Key>
void insertion_sort(std::span<Entry<Key>> entries) {
  for (size_t i = 1; i < entries.size(); ++i) {
    const Entry<Key> entry = entries[i];
    size_t j = i;
    for (; j > 0 && entries[j - 1].key > entry.key; --j) entries[j] = entries[j - 1];
    entries[j] = entry;
  }
}

// Least significant digit first. The result is in either of the two buffers.
template <int kDigitBits, class Key>
std::span<Entry<Key>> radix_sort(std::span<Entry<Key>> entries, std::span<Entry<Key>> spare) {
  constexpr int kDigits = (8 * sizeof(Key) + kDigitBits - 1) / kDigitBits;
  const auto digit = [](Key key, int place) {
    return static_cast<size_t>(key >> (place * kDigitBits)) % (size_t{1} << kDigitBits);
  };
  std::array<std::array<uint32_t, size_t{1} << kDigitBits>, kDigits> counts{};
  for (const Entry<Key>& entry : entries) {
#pragma GCC unroll 8
    for (int place = 0; place < kDigits; ++place) ++counts[place][digit(entry.key, place)];
  }
#pragma GCC unroll 8
  for (int place = 0; place < kDigits; ++place) {
    auto& offsets = counts[place];
    if (offsets[digit(entries[0].key, place)] == entries.size()) continue;
    uint32_t total = 0;
    for (uint32_t& offset : offsets) total += std::exchange(offset, total);
    for (const Entry<Key> entry : entries) spare[offsets[digit(entry.key, place)]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

template <class Key>
class LazySort {
 public:
  template <class Keys>
  LazySort(const Keys& keys, int64_t row) {
    const auto length = static_cast<size_t>(keys.length(row));
    memory_ = std::make_unique_for_overwrite<Entry<Key>[]>(2 * length);
    Entry<Key>* const entries = memory_.get();
    size_t present = 0;
    keys.with_row(row, [&](const auto& key_at) {
      for (size_t i = 0; i < length; ++i) {
        const Key key = key_at(static_cast<int64_t>(i));
        entries[present] = {key, static_cast<int32_t>(i)};
        present += key != kAbsent<Key>;
      }
    });
    rest_ = {entries, present};
    spare_ = {entries + length, present};
  }

  [[nodiscard]] size_t remaining() const { return rest_.size(); }

  // The next entries in order: about `wanted` or more, and at least one while any remain.
  // They are valid until the next call.
  std::span<const Entry<Key>> next(size_t wanted) {
    const size_t size = rest_.size();
    if (size < kSelectFrom || wanted > size / kSelectShare) {
      return sorted(std::exchange(rest_, {}), spare_.first(size));
    }
    const Key pivot = estimate_key_at(wanted);
    size_t taken = 0;
    size_t left = 0;
    for (const Entry<Key> entry : rest_) {
      const bool take = entry.key <= pivot;
      spare_[taken] = rest_[left] = entry;
      taken += take;
      left += !take;
    }
    const std::span<Entry<Key>> vacated = rest_.subspan(left);
    rest_ = rest_.first(left);
    return sorted(spare_.first(taken), vacated);
  }

 private:
  // A pass of selection pays on a long row of which a small share is wanted.
  static constexpr size_t kSelectFrom = 2048;
  static constexpr size_t kSelectShare = 3;
  static constexpr size_t kSamples = 255;
  // Wider digits save a pass once the row outweighs their histograms.
  static constexpr size_t kInsertionUpTo = 48;
  static constexpr size_t kNarrowDigitsUpTo = 2048;

  static std::span<Entry<Key>> sorted(std::span<Entry<Key>> entries, std::span<Entry<Key>> spare) {
    if (entries.size() > kNarrowDigitsUpTo) return radix_sort<11>(entries, spare);
    if (entries.size() > kInsertionUpTo) return radix_sort<8>(entries, spare);
    insertion_sort(entries);
    return entries;
  }

  [[nodiscard]] Key estimate_key_at(size_t rank) const {
    std::array<Key, kSamples> samples;
    const size_t step = rest_.size() / kSamples;
    for (size_t i = 0; i < kSamples; ++i) samples[i] = rest_[i * step].key;
    auto* const pivot = samples.begin() + rank / step + 1;
    std::ranges::nth_element(samples, pivot);
    return *pivot;
  }

  std::unique_ptr<Entry<Key>[]> memory_;
  std::span<Entry<Key>> rest_;  // not yet handed out, in input order
  std::span<Entry<Key>> spare_;
};

}  // namespace cull::sort
