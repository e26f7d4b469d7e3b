// Stage 1 on the CPU. Vector loops find each box's highest class value, and only the few values
// that may then pass are scored.
#include "core/cpu/simd.h"
#include "detect/cpu/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/cpu/score.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "detect/cpu/tile_peaks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {
namespace {

template <class Score>
class LevelScorer {
 public:
  LevelScorer(const Scoring& scoring, const Level& level, int64_t image,
              Candidates<Score>& candidates)
      : scoring_(scoring),
        level_(level),
        image_(image),
        candidates_(candidates),
        together_(level.cells.anchors_last ? static_cast<int32_t>(level.cells.anchors.value()) : 1),
        tile_(std::max<int64_t>(TilePeaks<Score>::kTile / together_, 1)),
        peaks_(scoring, level.classes, tile_ * together_) {
    set_floor();
  }

  // Visits boxes in the order of their numbers.
  void run() {
    const Cells& cells = level_.cells;
    const int64_t columns = cells.columns.value();
    const bool rows_join = level_.classes.row_step == columns * level_.classes.column_step;
    const int64_t all_cells = columns * cells.rows.value();
    const int64_t line = rows_join ? all_cells : columns;
    for (int64_t done = 0; done < cells.boxes;) {
      const int64_t count = std::min(tile_, line - done / together_ % line);
      score_tile(static_cast<int32_t>(cells.first + done), count);
      done += count * together_;
    }
  }

 private:
  // A floor for the peak of any box. An objectness that is no probability could raise any score.
  void set_floor() {
    const bool bounded = !level_.objectness || scoring_.sigmoid;
    floor_ = bounded ? BoxScorer<Score>().floor_of_peak(scoring_, candidates_.least) : -INFINITY;
    quick_floor_ = scoring_.softmax ? -INFINITY : floor_;
  }

  // Takes `count` cells, with all their anchors if those are numbered together.
  void score_tile(int32_t first_box, int64_t count) {
    Place place = level_.cells.place_of(first_box);
    for (int32_t anchor = 0; anchor < together_; ++anchor, ++place.anchor) {
      peaks_.find(level_.classes.at(image_, place), count, anchor * tile_);
    }
    const Score* const peaks = peaks_.of_boxes();
    if (together_ == 1) {
      return for_each_not_under(peaks, count, quick_floor_, [&](int64_t i) HWY_ATTR {
        consider(static_cast<int32_t>(first_box + i), i);
      });
    }
    for (int64_t i = 0, box = first_box; i < count; ++i) {
      for (int64_t slot = i; slot < tile_ * together_; slot += tile_, ++box) {
        if (!(peaks[slot] < quick_floor_)) consider(static_cast<int32_t>(box), slot);
      }
    }
  }

  HWY_INLINE void consider(int32_t box, int64_t slot) {
    const Place place = level_.cells.place_of(box);
    const Score peak = peaks_.of_boxes()[slot];
    BoxScorer<Score> scorer;
    Score floor = floor_;
    if (const Part& part = level_.objectness) {
      const auto value = part.read<Score>(part.at(image_, place));
      if (value < quick_floor_) return;
      scorer.objectness = scoring_.activate(value);
      floor = scorer.floor_of_peak(scoring_, candidates_.least);
    }
    const char* const values = level_.classes.at(image_, place);
    Score lead = peak;
    if (scoring_.softmax) {
      lead = scoring_.background < 0
                 ? INFINITY
                 : peak - level_.classes.read<Score>(values, scoring_.background);
    }
    if (lead < floor) return;
    score_box(box, slot, values, scorer, floor);
    if (candidates_.size() < candidates_.full_at) return;
    candidates_.when_full();
    set_floor();
  }

  HWY_NOINLINE void score_box(int32_t box, int64_t slot, const char* values,
                              BoxScorer<Score> scorer, Score floor) {
    const Part& part = level_.classes;
    const Score* const row = scoring_.softmax || peaks_.groups() == 0
                                 ? dense(part, values, part.channel_step, scoring_.classes, spare_)
                                 : nullptr;
    Score least = candidates_.least;
    if (scoring_.softmax) sum_powers(row, scorer);
    const bool is_linear = !scoring_.sigmoid && !scoring_.softmax;
    // Only a class that scores as much as the peak can be the best.
    const bool follows_peak = !scoring_.multi_label && scoring_.values() > 1 &&
                              (is_linear || scoring_.softmax || floor < kLowFloor);
    if (follows_peak) {
      const Score of_peak = scorer.score(scoring_, peaks_.of_boxes()[slot]);
      if (of_peak > least && scorer.objectness > 0) least = of_peak;
    }
    if (follows_peak || scoring_.softmax) floor = scorer.floor(scoring_, least);

    const auto add = [&](Score score, int32_t label) {
      if (label < 0 || !scoring_.admits(score, label)) return;
      candidates_.found.push_back({box, label});
      candidates_.scores.push_back(score);
    };
    auto best = BestClass<Score>::none();
    const auto offer = [&](Score value, int32_t label) HWY_ATTR {
      const Score score = scorer.score(scoring_, value);
      if (!(score >= least) || label == scoring_.skipped_value()) return;
      scoring_.multi_label ? add(score, label) : best.offer(score, label);
    };
    if (row != nullptr) {
      for_each_not_under(row, scoring_.classes, floor,
                         [&](int64_t i) HWY_ATTR { offer(row[i], static_cast<int32_t>(i)); });
    }
    for (int64_t group = 0; row == nullptr && group < peaks_.groups(); ++group) {
      if (peaks_.of_group(group, slot) < floor) continue;
      for (int32_t label = peaks_.start_of(group), end = peaks_.start_of(group + 1); label < end;
           ++label) {
        if (const auto value = part.read<Score>(values, label); !(value < floor)) {
          offer(value, label);
        }
      }
    }
    if (!best.exists()) return;
    add(best.score,
        scoring_.finished ? scoring_.named_class(part.read<Score>(values, 1)) : best.label);
  }

  void sum_powers(const Score* HWY_RESTRICT row, BoxScorer<Score>& scorer) {
    constexpr int kFewestParts = 8;
    const int64_t classes = scoring_.classes;
    const int parts = scoring_.parts_of_sum();
    const Score top = peak_of(row, classes);
    powers_.resize(ceil_div(classes, parts) * parts);
    Score* const HWY_RESTRICT powers = powers_.data();
    for (int64_t i = 0; i < classes; ++i) powers[i] = exponential(row[i] - top);
    std::array<Score, 32> sums{};
    for (size_t first = 0; first < powers_.size(); first += kFewestParts) {
      Score* const own = &sums[first & (parts - 1)];
      for (int i = 0; i < kFewestParts; ++i) own[i] += powers[first + i];
    }
    for (int half = parts / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
    }
    scorer.top = top;
    scorer.sum = sums[0];
  }

  // Above this logit, few of a box's classes pass, and scoring those is quicker than a new floor.
  static constexpr Score kLowFloor = -3;

  const Scoring scoring_;
  const Level level_;
  const int64_t image_;
  Candidates<Score>& candidates_;
  const int32_t together_;
  const int64_t tile_;
  TilePeaks<Score> peaks_;
  Score floor_ = 0, quick_floor_ = 0;  // the second needs nothing but the peak
  std::vector<Score> spare_, powers_;
};

template <class Score>
void score_level(const Scoring& scoring, const Level& level, int64_t image,
                 Candidates<Score>& candidates) {
  LevelScorer<Score>(scoring, level, image, candidates).run();
}

}  // namespace
}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::detect {

template <class Score>
void score([[maybe_unused]] Isa isa, const Scoring& scoring, const Level& level, int64_t image,
           Candidates<Score>& candidates) {
  if (level.cells.boxes == 0) return;
  CULL_FOR_ISA(isa, score_level<Score>)(scoring, level, image, candidates);
}

template void score(Isa, const Scoring&, const Level&, int64_t, Candidates<float>&);
template void score(Isa, const Scoring&, const Level&, int64_t, Candidates<double>&);

}  // namespace cull::detect
#endif
