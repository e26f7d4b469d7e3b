// Maps keys to buckets, in their order, so that about as many fall in each however they are spread.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/portable.h"

namespace cull::sort {

// The sample's range is cut into cells, each of which gets buckets for its share of the sample.
template <class Key>
class Equaliser {
 public:
  static constexpr size_t kMostBuckets = 1 << 15;

  // Takes a sample of the `size` keys that key_at gives.
  template <class KeyAt>
  Equaliser(size_t size, size_t buckets, const KeyAt& key_at) {
    constexpr size_t kShare = 24, kMostSamples = 1 << 16;
    std::vector<Key> sample(std::clamp<size_t>(size / kShare, 1, kMostSamples));
    const size_t step = (size / sample.size() - 1) | 1;  // odd, so as to miss most patterns
    for (size_t i = 0; i < sample.size(); ++i) sample[i] = key_at(i * step);
    fit(sample, buckets);
  }

  // The first of two steps, which vectorises: how far the key is along the range, in 32 bits.
  [[nodiscard]] CULL_HOST_DEVICE uint32_t place_of(Key key) const {
    const Key offset = lesser(greater(key, low_), high_) - low_;
    return static_cast<uint32_t>(offset << unused_bits_ >> (8 * sizeof(Key) - 32));
  }

  [[nodiscard]] CULL_HOST_DEVICE uint16_t bucket_at(uint32_t place) const {
    const Cell cell = cells_[place >> (32 - kCellBits)];
    return (cell.start + (uint64_t{place << kCellBits} * cell.width >> 32)) >> kFractionBits;
  }

 private:
  static constexpr int kCellBits = 10, kFractionBits = 16;

  // In buckets, with a fraction.
  struct Cell {
    uint32_t start, width;
  };

  void fit(std::span<const Key> sample, size_t buckets) {
    for (const Key key : sample) low_ = lesser(low_, key), high_ = greater(high_, key);
    unused_bits_ = std::countl_zero(static_cast<Key>((high_ - low_) | 1));
    for (const Key key : sample) ++cells_[place_of(key) >> (32 - kCellBits)].width;
    const auto share = static_cast<uint32_t>(((buckets << kFractionBits) - 1) / sample.size());
    for (uint32_t start = 0; Cell& cell : cells_) {
      cell = {start, cell.width * share};
      start += cell.width;
    }
  }

  Key low_ = ~Key{0}, high_ = 0;
  int unused_bits_ = 0;
  std::array<Cell, 1 << kCellBits> cells_{};
};

}  // namespace cull::sort
