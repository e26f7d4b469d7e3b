// Finds an image's candidates on the CPU, within their caps. Under a cap the threshold rises as
// better candidates come, so few are ever scored.
#pragma once

#include <algorithm>

#include "detect/cpu/stages.h"

namespace cull::detect {

inline constexpr int64_t kValuesWorthAThread = 1 << 17;

// Keeps its memory from one image to the next.
template <class Real, class Score>
class Finder {
 public:
  // `threads` share each image.
  Finder(const CpuDevice& cpu, const Problem& problem, int64_t threads)
      : cpu_(cpu),
        isa_(cpu.isa()),
        threads_(threads),
        problem_(problem),
        least_(lowest_passing_score(problem)) {
    candidates.when_full = [this] { cut(); };
  }
  Finder(const Finder&) = delete;
  Finder& operator=(const Finder&) = delete;

  // Leaves the candidates, and their boxes in the network's coordinates. With no cap of its own, it
  // may leave out all but the best `most`.
  void run(int64_t image, size_t most) {
    image_ = image;
    const Cap& cap = problem_.cap;
    const nms::Problem& engine = problem_.suppressing.problem;
    const size_t wanted = problem_.suppresses() ? most : engine.max_kept;
    candidates.resize(0);
    candidates.least = least_;
    if (engine.max_kept == 0) return;
    if (!cap) {
      find_best(wanted);
    } else if (cap.by_class) {
      start_group(engine.boxes_per_image, least_, false);
      score_levels(0, problem_.head.count);
      if (sifts_before_cap()) sift(0);
      keep_best_of_classes(isa_, candidates, cap.most);
    } else {
      for (int level = 0; level < problem_.head.count; ++level) {
        start_group(cap.most, least_, sifts_before_cap());
        score_levels(level, level + 1);
      }
    }
    if (cap && !problem_.suppresses()) {
      first_ = sifted_ = 0, most_ = wanted, sifts_ = problem_.writing.frame.sifts;
      cut();
    }
    problem_.writing.frame.sifts ? sift(0) : decode_from(0);
  }

  [[nodiscard]] bool left_some_out() const { return !(candidates.least <= least_); }

  Candidates<Score> candidates;
  std::vector<Real> rows;

 private:
  static Score lowest_passing_score(const Problem& problem) {
    const Scoring& scoring = problem.scoring;
    if (!scoring.has_thresholds) {
      return nms::least_passing_score<Score>(problem.suppressing.problem.options);
    }
    Score least = INFINITY;
    for (int32_t label = 0; label < scoring.classes; ++label) {
      least = lesser(scoring.least_of<Score>(label), least);
    }
    return least;
  }

  [[nodiscard]] bool sifts_before_cap() const {
    return problem_.writing.frame.sifts && !problem_.cap.before_sifting;
  }

  // If enough candidates reach a guessed threshold, they hold the best.
  void find_best(size_t wanted) {
    for (const Score least : {guess_least(wanted), least_}) {
      candidates.resize(0);
      start_group(wanted, least, sifts_before_cap());
      score_levels(0, problem_.head.count);
      if (!(least > least_) || candidates.size() >= wanted) return;
    }
  }

  // From every few boxes, where reading those costs only their share.
  Score guess_least(size_t wanted) {
    constexpr uint32_t kShare = 16;
    const Scoring& scoring = problem_.scoring;
    Level sample = problem_.head[0];
    const uint32_t columns = sample.cells.columns.value();
    const bool may_fall_short = problem_.suppresses() && sifts_before_cap();
    if (may_fall_short || !scoring.multi_label || wanted < 4 * kShare ||
        wanted * 8 > size_t{columns} * scoring.classes || columns < 8 * kShare ||
        columns != static_cast<uint32_t>(scoring.boxes) ||
        std::abs(sample.classes.column_step) < std::abs(sample.classes.channel_step)) {
      return least_;
    }
    sample.cells.columns = Divisor(columns / kShare);
    sample.cells.boxes = static_cast<int32_t>(columns / kShare);
    sample.classes.column_step *= kShare;
    sample.objectness.column_step *= kShare;
    start_group(wanted * 5 / 4 / kShare + 10, least_, false);
    score(isa_, scoring, sample, image_, {}, candidates);
    cut();
    return candidates.size() == most_ ? std::ranges::min(candidates.scores) : least_;
  }

  // The candidates from here on share a cap.
  void start_group(size_t most, Score least, bool sifts) {
    constexpr size_t kLeastSlack = 32;
    first_ = sifted_ = candidates.size();
    most_ = most;
    sifts_ = sifts;
    candidates.least = least;
    candidates.full_at = first_ + most + std::max(most + most / 2, kLeastSlack);
  }

  void score_boxes(BoxRange boxes) {
    for (int level = 0; level < problem_.head.count; ++level) {
      score(isa_, problem_.scoring, problem_.head[level], image_, boxes, candidates);
    }
  }

  // Each piece keeps its own best, among which are the best of all.
  void score_in_pieces(BoxRange boxes, int64_t pieces) {
    std::vector<Candidates<Score>> found(pieces);
    cpu_.parallel_for(pieces, pieces, [&](int64_t piece, int64_t end) {
      for (const int64_t count = boxes.end - boxes.first; piece < end; ++piece) {
        Finder helper(cpu_, problem_, 1);
        helper.image_ = image_;
        helper.start_group(most_, candidates.least, sifts_);
        helper.score_boxes(
            {boxes.first + count * piece / pieces, boxes.first + count * (piece + 1) / pieces});
        found[piece].least = helper.candidates.least;
        found[piece].found = std::move(helper.candidates.found);
        found[piece].scores = std::move(helper.candidates.scores);
      }
    });
    for (const Candidates<Score>& own : found) candidates.append(own);
    if (candidates.size() >= candidates.full_at) cut();
  }

  void score_levels(int first, int end) {
    const Cells& last = problem_.head[end - 1].cells;
    const BoxRange boxes{problem_.head[first].cells.first, last.first + last.boxes};
    const int64_t pieces = std::min(
        threads_, (boxes.end - boxes.first) * problem_.scoring.values() / kValuesWorthAThread);
    pieces > 1 ? score_in_pieces(boxes, pieces) : score_boxes(boxes);
    // NMS has a cap of its own.
    const bool left_to_nms = !problem_.cap && problem_.suppresses();
    if (!left_to_nms) cut();
  }

  void cut() {
    if (sifts_) sift(sifted_);
    if (candidates.size() - first_ > most_) {
      keep_best(isa_, candidates, first_, most_);
      // A later candidate loses a tie.
      const Score worst = std::ranges::min(std::span(candidates.scores).subspan(first_));
      candidates.least = worst == INFINITY ? NAN : next_after(worst, static_cast<Score>(INFINITY));
    }
    sifted_ = candidates.size();
  }

  void decode_from(size_t first) {
    const Decoding& decoding = problem_.decoding;
    rows.resize((candidates.size() - first) * decoding.columns());
    const auto found = std::span(candidates.found).subspan(first);
    const int64_t boxes_worth_a_thread = 2048 / decoding.bins + 1;
    cpu_.parallel_for(std::ssize(found),
                      std::min(threads_, std::ssize(found) / boxes_worth_a_thread),
                      [&](int64_t start, int64_t end) {
                        decode(isa_, problem_, image_, found.subspan(start, end - start),
                               rows.data() + start * decoding.columns());
                      });
  }

  // Leaves the rows of those that stay.
  void sift(size_t first) {
    decode_from(first);
    const Frame frame = problem_.writing.frame;  // a copy, which the stores cannot alias
    const bool rotated = problem_.decoding.rotated();
    const int columns = problem_.decoding.columns();
    const auto axes = frame.axes_of<Real>(image_);
    Real* target = rows.data();
    candidates.keep_from(first, [&](size_t i) {
      const auto row = Row<Real>::load(&rows[(i - first) * columns], rotated);
      const bool fits = frame.fits(rotated, row, frame.to_image(axes, rotated, row));
      row.store(target, rotated);
      target += fits ? columns : 0;
      return fits;
    });
  }

  const CpuDevice& cpu_;
  const Isa isa_;
  const int64_t threads_;
  const Problem& problem_;
  const Score least_;
  int64_t image_ = 0;
  // Of the group: its start, the end of those that are known to fit, its cap, and whether a cut
  // sifts.
  size_t first_ = 0, sifted_ = 0, most_ = 0;
  bool sifts_ = false;
};

}  // namespace cull::detect
