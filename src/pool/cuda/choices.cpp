#include "pool/cuda/choices.cuh"

namespace cull::pool {
namespace {

struct Counts {
  explicit Counts(const Slab& slab)
      : inputs(slab.full_plane() * slab.batch * slab.channels),
        windows(slab.pooled_plane() * slab.batch * slab.channels),
        reach(windows_at_input(slab)),
        density(static_cast<double>(windows) / static_cast<double>(inputs)) {}

  int64_t inputs, windows, reach;
  double density;  // windows for each input
};

// Float64 has only the general form of the rivals.
bool is_rare(const Slab& slab) { return slab.dtype == Dtype::kFloat64; }

// The cost of a thread for each window.
struct PlainCost {
  PlainCost(const Slab& slab, const PlainChoice& tuning) : counts(slab) {
    const int64_t down = slab.axes[kHeight].kernel, across = slab.axes[kWidth].kernel;
    rounds = slab.indices || has_lone_axis(slab) ? ceil_div(down * across, kPlainLoadsInFlight)
                                                 : across * ceil_div(down, kPlainLoadsInFlight);
    const auto steps_of_window = static_cast<double>(rounds + tuning.steps_to_start);
    steps = static_cast<double>(counts.windows) * steps_of_window;
    steps_per_input = counts.density * steps_of_window;
  }

  Counts counts;
  int64_t rounds;
  double steps, steps_per_input;
};

bool suits_plain_line(const Slab& slab, const PlainCost& cost, const PlainChoice& tuning) {
  // Many threads hide the wait for each round, and indices slow the rival down.
  const int64_t hidden =
      cost.counts.windows * (slab.indices ? 8 : 1) / tuning.windows_to_hide_round;
  const double most_per_input = slab.indices ? 6 : is_rare(slab) ? 3.5 : 2;
  return cost.rounds <= std::min<int64_t>(4 + hidden, tuning.most_line_rounds) &&
         (cost.counts.windows <= tuning.few_windows || cost.steps_per_input <= most_per_input);
}

bool suits_plain_indices(const Slab& slab, const PlainCost& cost, const PlainChoice& tuning) {
  const bool few = cost.counts.windows <= tuning.some_windows / 2;
  if (cost.rounds > (few ? tuning.most_indexed_rounds : tuning.most_rounds)) return false;
  return cost.steps_per_input <= tuning.indexed_steps_per_input ||
         (slab.channels_last ? cost.rounds <= tuning.most_rounds / 2
                             : cost.steps <= tuning.few_steps / 2);
}

bool suits_plain_values(const Slab& slab, const PlainCost& cost, bool packs,
                        const PlainChoice& tuning) {
  if (slab.channels_last) {
    return cost.rounds <= tuning.most_rounds / 2 &&
           (cost.counts.windows <= tuning.some_windows * 2 / 3 || (!packs && is_rare(slab)));
  }
  // The rival gains from neighbouring windows that share their reads.
  const int64_t stride = slab.axes[kWidth].stride();
  const bool shares_little = stride * size_of(slab.dtype) > 4 && (stride > 1 || cost.rounds < 4);
  return cost.rounds <= tuning.most_rounds && (cost.steps <= tuning.few_steps || shares_little);
}

// Each of these says whether its kernel suits a backward pass that none before it took.
class BackwardChoice {
 public:
  BackwardChoice(const Slab& slab, BackwardRival rival, bool packs, const GatherChoice& tuning)
      : slab_(&slab), rival_(rival), packs_(packs), tuning_(&tuning), counts_(slab) {}

  [[nodiscard]] bool plain_average() const {
    return rival_is_general() && can_gather_plainly(*slab_) &&
           (counts_.inputs <= tuning_->average_inputs ||
            (!packs_ && (is_rare(*slab_) || has_dense_volumes(0.75))));
  }

  // The reads are bounded, as every window may have an index of its own.
  [[nodiscard]] bool claims() const {
    const bool few = slab_->channels_last ? counts_.windows <= tuning_->claiming_windows / 2
                                          : counts_.windows <= tuning_->claiming_windows ||
                                                counts_.density <= tuning_->claiming_density;
    return rival_is_general() && size_of(slab_->dtype) >= 4 && has_no_gaps(*slab_) && few &&
           counts_.reach > tuning_->large_reach &&
           counts_.windows * counts_.reach <= tuning_->most_claimed_reads;
  }

  [[nodiscard]] bool sparse() const {
    if (counts_.reach > tuning_->most_sparse_reach || !has_no_gaps(*slab_)) return false;
    const double density = counts_.density, low = tuning_->sparse_density;
    if (rival_is_general()) {
      return steps() > tuning_->steps_to_clear &&
             (density <= low || (density <= 2 * low && counts_.windows <= tuning_->sparse_windows));
    }
    // The other rivals write each input once, which wins if the result does not stay in the cache.
    return steps() > tuning_->plain_steps && !packs_ &&
           bytes_of_full(*slab_) <= tuning_->cached_bytes &&
           density <= (rival_ == BackwardRival::kBands ? low / 4 : low);
  }

  [[nodiscard]] bool plain() const {
    if (counts_.reach > tuning_->most_plain_reach || !can_gather_plainly(*slab_)) return false;
    if (!rival_is_general()) return steps() <= tuning_->steps_to_clear;
    return steps() <= tuning_->plain_steps ||
           (has_dense_volumes(0.5) && (!packs_ || is_rare(*slab_)));
  }

  [[nodiscard]] bool bricks() const {
    if (rival_is_general()) {
      return counts_.reach > (is_flat(*slab_) ? tuning_->large_reach : tuning_->small_reach);
    }
    return counts_.reach > tuning_->large_reach &&
           counts_.windows > tuning_->claiming_windows / 2 &&
           slab_->axes[kWidth].output() >= kSearchStep;
  }

 private:
  [[nodiscard]] bool rival_is_general() const { return rival_ == BackwardRival::kGather; }

  // Of a thread for each input.
  [[nodiscard]] int64_t steps() const {
    return counts_.inputs * (counts_.reach + tuning_->steps_to_start);
  }

  // With a window at most inputs, the rival's column of inputs shares few of its reads.
  [[nodiscard]] bool has_dense_volumes(double least_density) const {
    return !is_flat(*slab_) && counts_.reach > 2 && counts_.reach <= tuning_->small_reach &&
           counts_.density >= least_density;
  }

  const Slab* slab_;
  BackwardRival rival_;
  bool packs_;
  const GatherChoice* tuning_;
  Counts counts_;
};

}  // namespace

bool suits_plain(const Slab& slab, ForwardRival rival, bool packs, const Tuning& tuning) {
  const PlainChoice& plain = tuning.plain;
  const PlainCost cost(slab, plain);
  if (rival == ForwardRival::kSmallWindows) {
    // In a low plane, most of a column of windows would be idle.
    const bool low = slab.axes[kHeight].output() <= 2 && cost.steps_per_input <= 1.25;
    return !packs && (cost.counts.windows <= plain.few_windows || low);
  }
  if (rival == ForwardRival::kUpright) {
    return cost.counts.windows <= plain.some_windows || (slab.indices && is_rare(slab));
  }
  if (has_lone_axis(slab) && !slab.channels_last) return suits_plain_line(slab, cost, plain);
  return slab.indices ? suits_plain_indices(slab, cost, plain)
                      : suits_plain_values(slab, cost, packs, plain);
}

bool has_few_deep_windows(const Problem& problem, const Tuning& tuning) {
  const auto taps_along = [&](int axis) {
    return std::min(problem.axes[axis].kernel, problem.axes[axis].input());
  };
  const int64_t windows = problem.batch * problem.channels * problem.pooled_plane();
  const int64_t taps = taps_along(kDepth) * taps_along(kHeight) * taps_along(kWidth);
  return taps_along(kDepth) >= tuning.deep_window && windows <= tuning.few_deep_windows &&
         windows * taps <= tuning.few_deep_taps;
}

BackwardKernel choose_backward(const Slab& slab, BackwardRival rival, bool packs,
                               const Tuning& tuning) {
  using enum BackwardKernel;
  const BackwardChoice suits(slab, rival, packs, tuning.gather);
  if (slab.average) return suits.plain_average() ? kPlain : kRival;
  // Bands add in an order of their own, which shows once a sum has three terms.
  if (rival == BackwardRival::kBands && windows_at_input(slab) > 2) return kRival;
  if (!has_row_major_indices(slab)) return kRival;
  if (suits.claims()) return kClaims;
  if (suits.sparse()) return kSparse;
  if (suits.plain()) return kPlain;
  return suits.bricks() ? kBricks : kRival;
}

}  // namespace cull::pool
