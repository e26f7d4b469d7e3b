// Stage 1 on the CPU. Vector loops find each box's highest class value, and only the few values
// that may then pass are scored. Where all boxes have one floor, those values are found directly.
#include "core/cpu/simd.h"
#include "detect/cpu/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/cpu/score.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "detect/cpu/tile_peaks-inl.h"
#include "detect/cpu/tile_sieve-inl.h"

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
        peaks_(scoring, level.classes, tile_ * together_),
        sieve_(scoring, level) {
    set_floor();
    waiting_.reserve(2 * kScoredTogether);
  }

  // Visits boxes in the order of their numbers.
  void run(BoxRange boxes) {
    const Cells& cells = level_.cells;
    const int64_t columns = cells.columns.value();
    const bool rows_join = level_.classes.row_step == columns * level_.classes.column_step;
    const int64_t all_cells = columns * cells.rows.value();
    const int64_t line = rows_join ? all_cells : columns;
    const auto in_level = [&](int64_t box) {
      return std::clamp<int64_t>(box - cells.first, 0, cells.boxes) / together_ * together_;
    };
    for (int64_t done = in_level(boxes.first), end = in_level(boxes.end); done < end;) {
      const int64_t count =
          std::min({tile_, line - done / together_ % line, (end - done) / together_});
      score_tile(static_cast<int32_t>(cells.first + done), count);
      done += count * together_;
    }
    score_waiting();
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
    if (together_ == 1 && sieve_.find(level_.classes.at(image_, place), count, floor_)) {
      return take_sieved(first_box);
    }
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

  void take_sieved(int32_t first_box) {
    const auto found = sieve_.found();
    const size_t first = waiting_.size();
    waiting_.resize(first + found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      waiting_[first + i] = {{}, found[i].value, first_box + found[i].slot, found[i].label};
    }
    if (waiting_.size() >= kScoredTogether) score_waiting();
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
    list_values(box, slot, values, scorer, floor);
    if (waiting_.size() >= kScoredTogether) score_waiting();
  }

  // Notes the box's values that are not under its floor.
  HWY_INLINE void list_values(int32_t box, int64_t slot, const char* values,
                              BoxScorer<Score> scorer, Score floor) {
    const Part& part = level_.classes;
    const Score* const row = scoring_.softmax || peaks_.groups() == 0
                                 ? dense(part, values, part.channel_step, scoring_.classes, spare_)
                                 : nullptr;
    const Score peak = peaks_.of_boxes()[slot];
    if (scoring_.softmax) {
      sum_powers(row, scorer);
      floor = scorer.floor(scoring_, candidates_.least);
    }
    if (scoring_.values() == 1 && scoring_.skipped_value() != 0) {
      const int32_t label =
          scoring_.finished ? scoring_.named_class(part.read<Score>(values, 1)) : 0;
      if (label >= 0) waiting_.push_back({scorer, part.read<Score>(values), box, label});
      return;
    }
    if (!scoring_.multi_label) floor = greater(scorer.floor_of_best(scoring_, peak), floor);
    const auto note = [&](Score value, int64_t label) HWY_ATTR {
      if (label == scoring_.background) return;
      waiting_.push_back({scorer, value, box, static_cast<int32_t>(label)});
    };
    if (row != nullptr) {
      return for_each_not_under(row, scoring_.classes, floor,
                                [&](int64_t i) HWY_ATTR { note(row[i], i); });
    }
    // Masks spare a branch for each group and value, which could not be predicted.
    uint32_t groups = 0;
    for (int64_t group = 0; group < peaks_.groups(); ++group) {
      groups |= uint32_t{!(peaks_.of_group(group, slot) < floor)} << group;
    }
    for (; groups != 0; groups &= groups - 1) {
      const int group = lowest_bit(groups);
      const int32_t first = peaks_.start_of(group);
      const int32_t count = peaks_.start_of(group + 1) - first;
      const Score* const own =
          dense(part, values + first * part.channel_step, part.channel_step, count, spare_);
      for_each_not_under(own, count, floor, [&](int64_t i) HWY_ATTR { note(own[i], first + i); });
    }
  }

  // The values of several boxes are activated together, in vectors.
  HWY_NOINLINE void score_waiting() {
    const size_t count = waiting_.size();
    scores_.resize(count);
    Score* const HWY_RESTRICT scores = scores_.data();
    const Value* const HWY_RESTRICT values = waiting_.data();
    const bool softmax = scoring_.softmax;
    for (size_t i = 0; i < count; ++i) {
      scores[i] = softmax ? values[i].value - values[i].scorer.top : values[i].value;
    }
    if (softmax) {
      for (size_t i = 0; i < count; ++i) scores[i] = exponential(scores[i]);
      for (size_t i = 0; i < count; ++i) scores[i] /= values[i].scorer.sum;
    } else if (scoring_.sigmoid) {
      for (size_t i = 0; i < count; ++i) scores[i] = sigmoid(scores[i]);
    }
    size_t end = candidates_.size();
    candidates_.resize(end + count);
    nms::Candidate* const HWY_RESTRICT found = candidates_.found.data();
    Score* const HWY_RESTRICT found_scores = candidates_.scores.data();
    const Scoring scoring = scoring_;  // a copy, which the stores cannot alias
    const Score least = candidates_.least;
    for (size_t i = 0; i < count;) {
      const auto score_at = [&](size_t at) { return values[at].scorer.objectness * scores[at]; };
      const int32_t box = values[i].box;
      BestClass<Score> best{score_at(i), values[i].label};
      for (++i; !scoring.multi_label && i < count && values[i].box == box; ++i) {
        if (std::isnan(best.score)) best = {score_at(i), values[i].label};
        best.offer(score_at(i), values[i].label);
      }
      found[end] = {box, best.label};
      found_scores[end] = best.score;
      end += (best.score >= least) & scoring.admits(best.score, best.label);
    }
    candidates_.resize(end);
    waiting_.clear();
    if (candidates_.size() < candidates_.full_at) return;
    candidates_.when_full();
    set_floor();
  }

  void sum_powers(const Score* HWY_RESTRICT row, BoxScorer<Score>& scorer) {
    constexpr int kFewestParts = 8;
    const int64_t classes = scoring_.classes;
    const int parts = scoring_.parts_of_sum();
    const Score top = peak_of(row, classes);
    powers_.resize(ceil_div(classes, parts) * parts);
    Score* const HWY_RESTRICT powers = powers_.data();
    for (int64_t i = 0; i < classes; ++i) powers[i] = small_exponential(row[i] - top);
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

  // A class value that may pass.
  struct Value {
    BoxScorer<Score> scorer;
    Score value;
    int32_t box, label;
  };

  static constexpr size_t kScoredTogether = 64;

  const Scoring scoring_;
  const Level level_;
  const int64_t image_;
  Candidates<Score>& candidates_;
  const int32_t together_;
  const int64_t tile_;
  TilePeaks<Score> peaks_;
  TileSieve<Score> sieve_;
  Score floor_ = 0, quick_floor_ = 0;  // the second needs nothing but the peak
  std::vector<Score> spare_, powers_, scores_;
  std::vector<Value> waiting_;
};

template <class Score>
void score_level(const Scoring& scoring, const Level& level, int64_t image, BoxRange boxes,
                 Candidates<Score>& candidates) {
  LevelScorer<Score>(scoring, level, image, candidates).run(boxes);
}

}  // namespace
}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::detect {

template <class Score>
void score([[maybe_unused]] Isa isa, const Scoring& scoring, const Level& level, int64_t image,
           BoxRange boxes, Candidates<Score>& candidates) {
  if (std::max<int64_t>(boxes.first, level.cells.first) >=
      std::min<int64_t>(boxes.end, level.cells.first + level.cells.boxes))
    return;
  CULL_FOR_ISA(isa, score_level<Score>)(scoring, level, image, boxes, candidates);
}

template void score(Isa, const Scoring&, const Level&, int64_t, BoxRange, Candidates<float>&);
template void score(Isa, const Scoring&, const Level&, int64_t, BoxRange, Candidates<double>&);

}  // namespace cull::detect
#endif
