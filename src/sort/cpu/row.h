// One row of a problem on the CPU: its keys, and the writing of its results.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "sort/cpu/radix.h"
#include "sort/key.h"
#include "sort/sort.h"

namespace cull::sort {

static_assert(std::endian::native == std::endian::little);

// Bits is an unsigned type of the elements' size. Methods copy members that stores could alias.
template <class Bits>
class Row {
 public:
  using Key = KeyOf<Bits>;
  using Real = std::conditional_t<sizeof(Key) == 8, double, float>;

  CULL_HOST_DEVICE Row(const Problem& problem, const Codec<Key>& codec, uint32_t number)
      : problem_(problem),
        codec_(codec),
        number_(number),
        input_(problem.row_of(kInput, number)),
        valid_length_(problem.operands[kValidCounts]
                          ? problem.valid_length(problem.row_of(kValidCounts, number))
                          : problem.length) {}

  CULL_HOST_DEVICE void fill(size_t first, size_t count, Key* __restrict keys) const {
    const Codec<Key> codec = codec_;
    const View input = input_;
    if (input.stride[0] == sizeof(Bits)) {
      const Bits* const dense = &input.at<Bits>(0) + first;
      for (size_t i = 0; i < count; ++i) keys[i] = codec.encode(dense[i]);
    } else {
      for (size_t i = 0; i < count; ++i) keys[i] = input.at<Bits>(first + i);
      for (size_t i = 0; i < count; ++i) keys[i] = codec.encode(keys[i]);
    }
    // With the greatest key, the elements past the valid length stay where they are.
    const size_t valid = std::max(valid_length_, first) - first;
    for (size_t i = valid; i < count; ++i) keys[i] = codec.all_bits();
  }

  [[nodiscard]] CULL_HOST_DEVICE Key key(size_t index) const {
    return index < valid_length_ ? codec_.encode(input_.at<Bits>(index)) : codec_.all_bits();
  }

  [[nodiscard]] const Real* plain() const {
    const bool is_plain =
        sizeof(Bits) >= 4 && input_.holds<Real>() && input_.stride[0] == sizeof(Real);
    return is_plain ? &input_.at<Real>(0) : nullptr;
  }
  [[nodiscard]] bool falls() const { return problem_.descending; }
  [[nodiscard]] CULL_HOST_DEVICE Key key_of(Real value) const {
    return codec_.encode(bit_cast<Key>(value));
  }
  [[nodiscard]] Real value_of(Key key) const {
    return codec_.decodes(key) ? bit_cast<Real>(codec_.decode(key)) : NAN;
  }

  // The entries have the ranks from `first` on.
  CULL_HOST_DEVICE void write(std::span<const Entry<Key>> sorted, int64_t first) const {
    if (problem_.operands[kValues])
      write_values(sorted, problem_.row_of(kValues, number_).from(0, first));
    if (!problem_.operands[kIndices]) return;
    const View indices = problem_.row_of(kIndices, number_).from(0, first);
    if (indices.dtype == Dtype::kInt64 && indices.stride[0] == sizeof(int64_t)) {
      int64_t* __restrict const dense = &indices.at<int64_t>(0);
      for (size_t i = 0; i < sorted.size(); ++i) {
        if constexpr (sizeof(Key) == 4) {  // in this form it vectorises
          dense[i] = static_cast<int64_t>(bit_cast<uint64_t>(sorted[i]) >> 32);
        } else {
          dense[i] = sorted[i].index;
        }
      }
      return;
    }
    for (int64_t rank = 0; const Entry<Key> entry : sorted) indices(rank++).set_index(entry.index);
  }

 private:
  CULL_HOST_DEVICE void write_values(std::span<const Entry<Key>> sorted, View values) const {
    // While a row is in the cache, reading a value again is quicker than decoding its key.
    constexpr int32_t kCachedUpTo = 1 << 15;
    const Codec<Key> codec = codec_;
    const View input = input_;
    int64_t rank = 0;
    if (problem_.length <= kCachedUpTo && input.stride[0] == sizeof(Bits)) {
      for (const Entry<Key> entry : sorted) values.at<Bits>(rank++) = input.at<Bits>(entry.index);
      return;
    }
    for (const Entry<Key> entry : sorted) {
      values.at<Bits>(rank++) = codec.decodes(entry.key)
                                    ? static_cast<Bits>(codec.decode(entry.key))
                                    : input.at<Bits>(entry.index);
    }
  }

  const Problem& problem_;
  const Codec<Key> codec_;
  const uint32_t number_;
  const View input_;
  const size_t valid_length_;
};

}  // namespace cull::sort
