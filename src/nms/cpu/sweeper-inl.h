// Greedy NMS of upright boxes by IoU, the common case. Compiled once for each SIMD target.
//
// Candidates are filed in a grid by their centres. Each kept box then tests the cells within its
// reach, a vector at a time, and marks what it drops. A dropped box costs one look at its mark.
#if defined(CULL_NMS_CPU_SWEEPER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_NMS_CPU_SWEEPER_INL_H
#undef CULL_NMS_CPU_SWEEPER_INL_H
#else
#define CULL_NMS_CPU_SWEEPER_INL_H
#endif

#include <optional>
#include <vector>

#include "nms/cpu/centre_grid-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {

// A Sweeper keeps its memory from one image to the next.
template <class Real>
class Sweeper {
 public:
  static bool serves(const Problem& problem) {
    constexpr double kLeastIou = 0.05;  // under which a box reaches too far
    return !problem.is_fast() && !problem.suppressors && problem.options.iou_threshold >= kLeastIou;
  }

  // Gives how many boxes were kept, or nothing for a scene that one grid does not suit.
  HWY_NOINLINE std::optional<int32_t> run(const Problem& problem, int64_t image, int32_t length,
                                          Ranking& ranking) {
    const Rule rule(problem.geometry());
    const size_t most_kept = std::min(length, problem.max_kept);
    // Above an IoU of t, two centres are nearer than (1 - t) / t of half of either box's side. The
    // margin covers rounding.
    const double least_iou = rule.threshold() * (1 - 0x1p-9);
    reach_ = static_cast<Real>((1 - least_iou) / least_iou);
    kept_.clear();
    tests_left_ = 0;
    for (size_t visited = 0; kept_.size() < most_kept && ranking.reaches(visited);) {
      const size_t count =
          std::min(ranking.order.size() - visited, likely_enough(visited, most_kept));
      if (!given_.load(problem, image, ranking.order, visited, count)) return {};
      if (is_filed()) grid_.file(given_);
      tests_left_ += kTestsAhead * static_cast<int64_t>(count);
      for (const Member& earlier : kept_) {
        if (!sweep(rule, earlier, 0)) return {};
      }
      for (size_t i = 0; i < count && kept_.size() < most_kept; ++i) {
        tests_left_ += kTestsForEach;
        if (is_filed() ? grid_.filed().is_marked(grid_.slot_of(i)) : given_.is_marked(i)) continue;
        if (problem.ranks) problem.ranks.at<int32_t>(image, kept_.size()) = visited + i;
        problem.indices(image, kept_.size()).set_index(ranking.order[visited + i]);
        const Member kept = given_[i];
        kept_.push_back(kept);
        if (!sweep(rule, kept, i + 1)) return {};
      }
      visited += count;
    }
    return static_cast<int32_t>(kept_.size());
  }

 private:
  using Columns = BoxColumns<Real>;
  using Rule = typename Columns::Rule;
  using Member = typename Columns::Member;

  // With this many tests for each candidate, a BoxSet would have been as quick. A few are
  // granted ahead, since the first kept boxes of a crowd test all of it.
  static constexpr int64_t kTestsForEach = 384, kTestsAhead = 32;
  // A sweep of this many is as quick as finding its cells.
  static constexpr size_t kFewBoxes = 32 * Columns::kLanes;

  [[nodiscard]] bool is_filed() const { return given_.size() > kFewBoxes; }

  // How many more candidates should fill the result, at the rate so far.
  [[nodiscard]] size_t likely_enough(size_t visited, size_t most_kept) const {
    constexpr size_t kSpare = 64;
    const size_t for_each = visited == 0 ? 1 : visited / kept_.size() + 1;
    return std::max((most_kept - kept_.size()) * for_each * 3 / 2, visited / 2) + kSpare;
  }

  // Marks all that the box drops from candidate `first` on, and says whether there are tests left.
  // A mark on an earlier candidate does no harm.
  HWY_INLINE bool sweep(const Rule& rule, const Member& kept, size_t first) {
    if (!Columns::takes_part(kept.box)) return true;
    if (!is_filed()) {
      given_.mark(rule, kept, first, given_.size());
      return true;
    }
    size_t tests = 0;
    grid_.for_each_near(kept, reach_, [&](size_t start, size_t end) HWY_ATTR {
      grid_.filed().mark(rule, kept, start, end);
      tests += end - start + 2 * Columns::kLanes;
    });
    tests_left_ -= static_cast<int64_t>(tests);
    return tests_left_ >= 0;
  }

  Real reach_ = 0;
  int64_t tests_left_ = 0;
  Columns given_;  // in the order of the scores
  CentreGrid<Real> grid_;
  std::vector<Member> kept_;
};

}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
