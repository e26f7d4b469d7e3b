// Rows too short for a vector to work along: each lane takes a row. Compiled once for each SIMD
// target.
#if defined(CULL_SORT_CPU_SHORT_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_SORT_CPU_SHORT_ROWS_INL_H
#undef CULL_SORT_CPU_SHORT_ROWS_INL_H
#else
#define CULL_SORT_CPU_SHORT_ROWS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "sort/key.h"
#include "sort/sort.h"

HWY_BEFORE_NAMESPACE();
namespace cull::sort::HWY_NAMESPACE {

template <class Bits>
class ShortRows {
 public:
  static constexpr int32_t kLongest = 24, kRowsAtOnce = 32;

  static bool serve(const Problem& problem) {
    return problem.length <= kLongest && !problem.operands[kValidCounts] &&
           problem.row_axes[0].size.value() >= kRowsAtOnce / 2;
  }

  HWY_NOINLINE void run(const Problem& problem, const Codec<KeyOf<Bits>> codec, int64_t row,
                        int64_t end) {
    const int64_t evenly_spaced = problem.row_axes[0].size.value();
    for (int64_t count = 0; row < end; row += count) {
      count = std::min({int64_t{kRowsAtOnce}, end - row, evenly_spaced - row % evenly_spaced});
      // Axis 1 steps through the rows.
      const auto rows_of = [&](Operand operand) {
        View rows = problem.row_of(operand, row);
        rows.stride[1] = problem.row_axes[0].stride[operand];
        return rows;
      };
      const View input = rows_of(kInput);
      rank(input, codec, problem.length, count);
      const int64_t k = problem.k;
      if (problem.operands[kValues]) {
        const View values = rows_of(kValues);
        for (int64_t i = 0; i < count; ++i) {
          for (int64_t j = 0; j < k; ++j) values.at<Bits>(j, i) = input.at<Bits>(order_[i][j], i);
        }
      }
      if (!problem.operands[kIndices]) continue;
      const View indices = rows_of(kIndices);
      for (int64_t i = 0; i < count; ++i) {
        for (int64_t j = 0; j < k; ++j) indices(j, i).set_index(order_[i][j]);
      }
    }
  }

 private:
  using Key = KeyOf<Bits>;
  using Signed = std::make_signed_t<Key>;  // which vectors compare

  HWY_INLINE void rank(View input, Codec<Key> codec, int64_t length, int64_t count) {
    constexpr Key kSign = ~(~Key{0} >> 1);
    for (int64_t j = 0; j < length; ++j) {
      for (int64_t i = 0; i < count; ++i) keys_[j][i] = static_cast<Signed>(input.at<Bits>(j, i));
    }
    for (int64_t j = 0; j < length; ++j) {
      for (Signed& key : keys_[j]) key = static_cast<Signed>(codec.encode(key) ^ kSign);
    }
    for (int64_t j = 0; j < length; ++j) {
      std::array<Signed, kRowsAtOnce> ranks{};
      for (int64_t other = 0; other < j; ++other) {
        for (int i = 0; i < kRowsAtOnce; ++i) ranks[i] += keys_[other][i] <= keys_[j][i];
      }
      for (int64_t other = j + 1; other < length; ++other) {
        for (int i = 0; i < kRowsAtOnce; ++i) ranks[i] += keys_[other][i] < keys_[j][i];
      }
      for (int i = 0; i < kRowsAtOnce; ++i) order_[i][ranks[i]] = static_cast<int16_t>(j);
    }
  }

  std::array<std::array<Signed, kRowsAtOnce>, kLongest> keys_{};
  std::array<std::array<int16_t, kLongest>, kRowsAtOnce> order_;
};

}  // namespace cull::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
