// Each box's highest class value, for a tile of evenly spaced boxes. Compiled once for each SIMD
// target.
#if defined(CULL_DETECT_CPU_TILE_PEAKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_DETECT_CPU_TILE_PEAKS_INL_H
#undef CULL_DETECT_CPU_TILE_PEAKS_INL_H
#else
#define CULL_DETECT_CPU_TILE_PEAKS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "detect/cpu/values-inl.h"
#include "detect/score.h"

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Passes over NaNs and the background. Where boxes are closer in memory than classes, it also keeps
// the highest of each group of classes, so that few values are read again.
template <class Score>
class TilePeaks {
 public:
  // Boxes in a tile: few enough to stay cached until they are scored.
  static constexpr int64_t kTile = 1024;

  TilePeaks(const Scoring& scoring, const Part& part, int64_t room)
      : part_(part),
        values_(scoring.values()),
        skipped_(scoring.skipped_value()),
        room_(room + kSkew),
        group_size_(kRowsAtOnce * ceil_div(values_, kRowsAtOnce * kMostGroups)),
        groups_(values_ == 1 || std::abs(part.column_step) <= std::abs(part.channel_step)
                    ? ceil_div(values_, group_size_)
                    : 0),
        peaks_(std::make_unique_for_overwrite<Score[]>((1 + groups_) * room_)) {}

  [[nodiscard]] const Score* of_boxes() const { return peaks_.get(); }

  [[nodiscard]] int64_t groups() const { return groups_; }
  [[nodiscard]] Score of_group(int64_t group, int64_t slot) const {
    return peaks_[(1 + group) * room_ + slot];
  }
  [[nodiscard]] int32_t start_of(int64_t group) const {
    return static_cast<int32_t>(std::min<int64_t>(group * group_size_, values_));
  }

  // Fills `count` slots from `slot` on, at most a tile's.
  HWY_NOINLINE void find(const char* first_box, int64_t count, int64_t slot) {
    Score* const peaks = &peaks_[slot];
    if (groups_ == 0) return find_along_classes(first_box, count, peaks);
    std::fill_n(peaks, count, kLowest);
    for (int64_t group = 0; group < groups_; ++group) {
      Score* const own = peaks + (1 + group) * room_;
      if (part_.scale != 0 && part_.column_step == 1) {
        part_.dtype == Dtype::kInt8 ? find_in_bytes<int8_t>(first_box, group, count, own)
                                    : find_in_bytes<uint8_t>(first_box, group, count, own);
      } else {
        std::fill_n(own, count, kLowest);
        for (int64_t label = start_of(group); label < start_of(group + 1); label += kRowsAtOnce) {
          raise_peaks(first_box, label, count, own);
        }
      }
      for (int64_t i = 0; i < count; ++i) peaks[i] = greater(own[i], peaks[i]);
    }
  }

 private:
  static constexpr int kRowsAtOnce = 8;
  static constexpr int64_t kSkew = 16;  // keeps a box's peaks from sharing one set of the cache
  static constexpr int64_t kMostGroups = 16;
  static constexpr auto kLowest = static_cast<Score>(-INFINITY);

  void find_along_classes(const char* box, int64_t count, Score* peaks) {
    const int32_t after = skipped_ + 1;
    const auto of_both_sides = [&](const auto* row) HWY_ATTR {
      const auto rest = peak_of(row + after, values_ - after);
      return skipped_ > 0 ? greater(peak_of(row, skipped_), rest) : rest;
    };
    for (int64_t i = 0; i < count; ++i, box += part_.column_step) {
      if (part_.scale == 0 || part_.channel_step != 1) {
        peaks[i] = of_both_sides(dense(part_, box, part_.channel_step, values_, spare_[0]));
      } else {
        peaks[i] = part_.dequantised(part_.dtype == Dtype::kInt8
                                         ? of_both_sides(reinterpret_cast<const int8_t*>(box))
                                         : of_both_sides(reinterpret_cast<const uint8_t*>(box)));
      }
    }
  }

  // A scale is positive, so the highest integer has the highest value.
  template <class Byte>
  void find_in_bytes(const char* first_box, int64_t group, int64_t count,
                     Score* HWY_RESTRICT peaks) const {
    std::array<Byte, kTile> highest;
    std::fill_n(highest.data(), count, std::numeric_limits<Byte>::min());
    for (int64_t label = start_of(group); label < start_of(group + 1); ++label) {
      if (label == skipped_) continue;
      const auto* const row = reinterpret_cast<const Byte*>(first_box + label * part_.channel_step);
      for (int64_t i = 0; i < count; ++i) highest[i] = greater(row[i], highest[i]);
    }
    const Part part = part_;  // a copy, which the stores cannot alias
    for (int64_t i = 0; i < count; ++i) peaks[i] = part.dequantised(highest[i]);
  }

  void raise_peaks(const char* first_box, int64_t first_label, int64_t count,
                   Score* HWY_RESTRICT peaks) {
    std::array<const Score*, kRowsAtOnce> rows{};
    for (int j = 0; j < kRowsAtOnce; ++j) {
      const int64_t label = first_label + j;
      rows[j] = label < values_ && label != skipped_
                    ? dense(part_, first_box + label * part_.channel_step, part_.column_step, count,
                            spare_[j])
                    : peaks_of_none();
    }
    for (int64_t i = 0; i < count; ++i) {
      Score peak = peaks[i];
      for (const Score* row : rows) peak = greater(row[i], peak);
      peaks[i] = peak;
    }
  }

  static const Score* peaks_of_none() {
    static constexpr std::array<Score, kTile> kNone = [] {
      std::array<Score, kTile> tile{};
      tile.fill(kLowest);
      return tile;
    }();
    return kNone.data();
  }

  const Part part_;
  const int32_t values_, skipped_;
  const int64_t room_, group_size_, groups_;
  std::unique_ptr<Score[]> peaks_;  // of the boxes, and then of each group
  std::array<std::vector<Score>, kRowsAtOnce> spare_;
};

}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
