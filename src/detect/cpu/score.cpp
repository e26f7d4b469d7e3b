// Stage 1 on the CPU. Vector loops find each box's highest value in each group of classes, and only
// the few groups that may then pass are scored.
#include "detect/cpu/score.h"

#include <algorithm>
#include <array>
#include <memory>

#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/cpu/score.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Score>
class ImageScorer {
 public:
  ImageScorer(const Scoring& scoring, Score least, Candidates<Score>& candidates)
      : scoring_(scoring),
        least_(least),
        candidates_(candidates),
        group_size_(kRowsAtOnce * ceil_div(scoring.classes, kRowsAtOnce * kMostGroups)),
        groups_(ceil_div(scoring.classes, group_size_)),
        group_peaks_(std::make_unique_for_overwrite<Tile[]>(groups_)) {}

  void run(int64_t image) {
    for (int64_t first = 0; first < scoring_.boxes; first += kTile) {
      const int64_t count = std::min<int64_t>(kTile, scoring_.boxes - first);
      find_peaks(scoring_.class_values.from(0, image).from(1, first), count);
      for (int64_t i = 0; i < count; ++i) {
        const auto objectness = scoring_.objectness_of<Score>(image, first + i);
        if (may_pass(objectness, peaks_[i])) score_box(image, first, i, objectness);
      }
    }
  }

 private:
  // Boxes in a tile: few enough to stay cached until `score_box` rereads them.
  static constexpr int64_t kTile = 1024;
  using Tile = std::array<Score, kTile>;

  static constexpr int kRowsAtOnce = 8;
  static constexpr int64_t kMostGroups = 16;
  static constexpr auto kLowest = static_cast<Score>(-INFINITY);

  // The values as a plain array, which is `spare` if they have to be widened or gathered.
  static HWY_NOINLINE const Score* dense(const View& values, int64_t step, int64_t count,
                                         std::vector<Score>& spare) {
    if (values.holds<Score>() && step == sizeof(Score)) return &values.at<Score>(0);
    spare.resize(count);
    Score* const HWY_RESTRICT widened = spare.data();
    const auto* const HWY_RESTRICT halves = reinterpret_cast<const uint16_t*>(values.data);
    if (values.dtype == Dtype::kFloat16 && step == sizeof(uint16_t)) {
      for (int64_t i = 0; i < count; ++i) widened[i] = widen_half(halves[i]);
    } else if (values.dtype == Dtype::kBfloat16 && step == sizeof(uint16_t)) {
      for (int64_t i = 0; i < count; ++i) widened[i] = widen_bfloat(halves[i]);
    } else {
      const View run{values.data, {step}, values.dtype};
      for (int64_t i = 0; i < count; ++i) widened[i] = run.real<Score>(i);
    }
    return widened;
  }

  [[nodiscard]] bool boxes_are_closer() const {
    const auto& stride = scoring_.class_values.stride;
    return stride[2] == 0 || std::abs(stride[1]) <= std::abs(stride[2]);
  }

  // Each box's highest class value, passing over NaNs and the background.
  HWY_NOINLINE void find_peaks(const View& values, int64_t count) {
    if (!boxes_are_closer()) {
      for (int64_t i = 0; i < count; ++i) {
        const Score* const row =
            dense(values.from(1, i), values.stride[2], scoring_.classes, spare_[0]);
        const int32_t after = scoring_.background + 1;
        peaks_[i] =
            greater(peak_of(row, after - 1), peak_of(row + after, scoring_.classes - after));
      }
      return;
    }
    std::fill_n(peaks_.data(), count, kLowest);
    for (int64_t group = 0; group < groups_; ++group) {
      Tile& own = group_peaks_[group];
      std::fill_n(own.data(), count, kLowest);
      for (int64_t label = group * group_size_; label < end_of(group); label += kRowsAtOnce) {
        raise_peaks(values, label, count, own.data());
      }
      for (int64_t i = 0; i < count; ++i) peaks_[i] = greater(own[i], peaks_[i]);
    }
  }

  void raise_peaks(const View& values, int64_t first_label, int64_t count,
                   Score* HWY_RESTRICT peaks) {
    std::array<const Score*, kRowsAtOnce> rows{};
    for (int j = 0; j < kRowsAtOnce; ++j) {
      const int64_t label = first_label + j;
      rows[j] = label < scoring_.classes && label != scoring_.background
                    ? dense(values.from(2, label), values.stride[1], count, spare_[j])
                    : peaks_of_none();
    }
    for (int64_t i = 0; i < count; ++i) {
      Score peak = peaks[i];
      for (const Score* row : rows) peak = greater(row[i], peak);
      peaks[i] = peak;
    }
  }

  static const Score* peaks_of_none() {
    static constexpr Tile kNone = [] {
      Tile tile{};
      tile.fill(kLowest);
      return tile;
    }();
    return kNone.data();
  }

  [[nodiscard]] int64_t end_of(int64_t group) const {
    return std::min<int64_t>((group + 1) * group_size_, scoring_.classes);
  }

  static HWY_INLINE Score peak_of(const Score* values, int64_t count) {
    const hn::CappedTag<Score, 8> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    auto peaks = hn::Set(tag, kLowest);
    int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      const auto next = hn::LoadU(tag, values + i);
      peaks = hn::IfThenElse(hn::Gt(next, peaks), next, peaks);
    }
    Score peak = hn::GetLane(hn::MaxOfLanes(tag, peaks));
    for (; i < count; ++i) peak = greater(values[i], peak);
    return peak;
  }

  // The margin covers a sigmoid that is not quite monotonic. A NaN product may still pass.
  [[nodiscard]] HWY_INLINE bool may_pass(Score objectness, Score peak) const {
    constexpr auto kMargin = static_cast<Score>(1 + 0x1p-16);
    constexpr auto kSubnormalMargin = static_cast<Score>(0x1p-120);
    const Score bound = scoring_.sigmoid ? sigmoid(peak) * kMargin + kSubnormalMargin : peak;
    return objectness < 0 || !(objectness * bound < least_);
  }

  HWY_NOINLINE void score_box(int64_t image, int64_t first, int64_t in_tile, Score objectness) {
    const int64_t box = first + in_tile;
    const auto add = [&](Score score, int32_t label) {
      if (!(score >= least_) || !scoring_.wants(label)) return;
      candidates_.found.push_back({static_cast<int32_t>(box), label});
      candidates_.scores.push_back(score);
    };
    const View values = scoring_.class_values.from(0, image).from(1, box);
    const Score least = least_;
    auto best = BestClass<Score>::none();
    for (int64_t group = 0; group < groups_; ++group) {
      if (boxes_are_closer() && !may_pass(objectness, group_peaks_[group][in_tile])) continue;
      for (auto label = static_cast<int32_t>(group * group_size_); label < end_of(group); ++label) {
        const Score score = objectness * scoring_.activate(values.real<Score>(0, 0, label));
        if (!(score >= least) || label == scoring_.background) continue;
        scoring_.multi_label ? add(score, label) : best.offer(score, label);
      }
    }
    if (best.exists()) add(best.score, best.label);
  }

  const Scoring& scoring_;
  const Score least_;
  Candidates<Score>& candidates_;
  const int64_t group_size_, groups_;
  std::unique_ptr<Tile[]> group_peaks_;  // only if boxes are closer in memory than classes
  Tile peaks_{};
  std::array<std::vector<Score>, kRowsAtOnce> spare_;
};

template <class Score>
void score_image(const Scoring& scoring, Score least, int64_t image,
                 Candidates<Score>& candidates) {
  ImageScorer<Score>(scoring, least, candidates).run(image);
}

}  // namespace
}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::detect {

template <class Score>
void score([[maybe_unused]] Isa isa, const Scoring& scoring, Score least, int64_t image,
           Candidates<Score>& candidates) {
  candidates.found.clear();
  candidates.scores.clear();
  CULL_FOR_ISA(isa, score_image<Score>)(scoring, least, image, candidates);
}

template void score(Isa, const Scoring&, float, int64_t, Candidates<float>&);
template void score(Isa, const Scoring&, double, int64_t, Candidates<double>&);

}  // namespace cull::detect
#endif
