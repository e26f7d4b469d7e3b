// The second step of pooling, across a line, which needs only the type of the states. Compiled once
// for each SIMD target.
#if defined(CULL_POOL_CPU_LINE_FOLDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_LINE_FOLDER_INL_H
#undef CULL_POOL_CPU_LINE_FOLDER_INL_H
#else
#define CULL_POOL_CPU_LINE_FOLDER_INL_H
#endif

#include "pool/cpu/line_walk.h"
#include "pool/cpu/states-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

// Loops run in whole vectors. What they store past a window or a line, the next one overwrites.
template <class States>
class LineFolder : public LineWalk {
 public:
  using Lane = typename States::Lane;

  HWY_NOINLINE LineFolder(const Problem& problem, const Tiling& tiling)
      : LineWalk(problem, tiling),
        gap_(sheet_state() + tiling.sheet + tiling.lines_in_batch * tiling.result_pitch +
             tiling.pitch + 3 * kSlack),
        memory_(States::kParts * gap_),
        columns_(memory_.data()),
        results_(columns_ + sheet_state() + tiling.sheet + kSlack),
        slid_(results_ + tiling.lines_in_batch * tiling.result_pitch + kSlack) {}

 protected:
  static constexpr int64_t kLanes = States::kLanes;

  HWY_NOINLINE void reset_padding() {
    if (tiling_.slides) std::fill_n(columns_, sheet_state(), States::kNone);
  }

  const int64_t gap_;
  std::vector<Lane> memory_;
  Lane *const columns_, *const results_;
  Lane* const slid_;  // a line's windows at every column, most of which a stride skips

 private:
  // Folds that many vectors of a line, of which those past `last` overlap it.
  template <int kCount>
  static HWY_INLINE void fold_columns(const Lane* tap, int64_t taps, int64_t step, int64_t first,
                                      int64_t last, Lane* line, int64_t gap) {
    States folded[kCount];
    int64_t at[kCount];
    for (int i = 0; i < kCount; ++i) {
      at[i] = std::min(first + i * kLanes, last);
      folded[i] = States::load(tap + at[i], gap);
    }
    while (--taps > 0) {
      tap += step;
      for (int i = 0; i < kCount; ++i) folded[i].join(States::load(tap + at[i], gap));
    }
    for (int i = 0; i < kCount; ++i) folded[i].store(line + at[i], gap);
  }

  void fold_sheet(std::span<const Taps> rows, int64_t count, int64_t first_state) final {
    constexpr int kMany = States::kUnrolled;
    const int64_t width = problem_.axes[kWidth].input(), gap = gap_, pitch = tiling_.pitch;
    const int64_t step = problem_.axes[kHeight].dilation() * width, last = count - kLanes;
    const int64_t plane = problem_.axes[kHeight].input() * width;
    const Lane* sheet = columns_;
    Lane* line = columns_ + first_state;
    for (int64_t left = batch_.bundles; left > 0; --left, sheet += plane) {
      for (const auto [first, taps] : rows) {
        lookahead_.step();
        if (count <= kLanes) {
          States folded[] = {States::load(sheet + first, gap)};
          fold(folded, sheet + first + step, taps - 1, step, gap);
          folded[0].then(count, States::all(States::kNone)).store(line, gap);
        } else {
          int64_t done = 0;
          for (; done + 2 * kLanes < count; done += kMany * kLanes) {
            fold_columns<kMany>(sheet + first, taps, step, done, last, line, gap);
          }
          if (done < count) fold_columns<2>(sheet + first, taps, step, done, last, line, gap);
        }
        line += pitch;
      }
    }
  }

  void fold_across(bool resumes) final {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    if (!tiling_.slides) {
      if (fold_runs(columns_, tiling_.pitch, resumes)) return;
      if (resumes) return resume_each();
      return fold_each(taps_, channels_, States::kNone, columns_, batch_.lines(), results_);
    }
    if (width.stride() == 2 && channels_ == 1) return slide_by_two();
    if (width.stride() > 1) return slide_and_pick();
    const Taps all{0, width.kernel};
    fold_each({&all, 1}, results_in_line(), States::kNeutral, columns_, batch_.lines(), results_);
  }

  template <int kCount>
  static HWY_INLINE void fold(States (&folded)[kCount], const Lane* tap, int64_t taps, int64_t step,
                              int64_t gap) {
    for (; taps > 0; --taps, tap += step) {
      for (int i = 0; i < kCount; ++i) folded[i].join(States::load(tap + i * kLanes, gap));
    }
  }

  // Each window has `count` results.
  HWY_NOINLINE void fold_each(std::span<const Taps> windows, int64_t count, Lane start,
                              const Lane* line, int64_t lines, Lane* results) {
    constexpr int kMany = States::kUnrolled;
    const int64_t gap = gap_, pitch = tiling_.pitch;
    const int64_t step = problem_.axes[kWidth].dilation() * channels_;
    for (; lines > 0; --lines, line += pitch) {
      for (const auto [first, taps] : windows) {
        lookahead_.step();
        int64_t done = 0;
        for (; done + kMany / 2 * kLanes < count; done += kMany * kLanes) {
          States folded[kMany];
          for (States& own : folded) own = States::all(start);
          fold(folded, line + first + done, taps, step, gap);
          for (int i = 0; i < kMany; ++i) folded[i].store(results + done + i * kLanes, gap);
        }
        for (; done < count; done += kLanes) {
          States folded[] = {States::all(start)};
          fold(folded, line + first + done, taps, step, gap);
          folded[0].store(results + done, gap);
        }
        results += count;
      }
    }
  }

  HWY_NOINLINE void resume_each() const {
    const int64_t step = problem_.axes[kWidth].dilation() * channels_;
    Lane* results = results_;
    for (int64_t line = 0; line < batch_.lines(); ++line) {
      for (const auto [first, taps] : taps_) {
        for (int64_t done = 0; done < channels_; done += kLanes) {
          const States earlier = States::load(results + done, gap_);
          States folded[] = {earlier};
          fold(folded, columns_ + line * tiling_.pitch + first + done, taps, step, gap_);
          folded[0].then(std::min(channels_ - done, kLanes), earlier).store(results + done, gap_);
        }
        results += channels_;
      }
    }
  }

  HWY_NOINLINE void slide_by_two() {
    const int64_t gap = gap_, pitch = tiling_.pitch, count = results_in_line();
    const int64_t taps = problem_.axes[kWidth].kernel, step = problem_.axes[kWidth].dilation();
    const Lane* line = columns_;
    Lane* results = results_;
    for (int64_t left = batch_.lines(); left > 0; --left, line += pitch, results += count) {
      lookahead_.step();
      for (int64_t done = 0; done < count; done += kLanes) {
        const Lane* const first = line + 2 * done;
        States folded[] = {States::load(first, gap), States::load(first + kLanes, gap)};
        fold(folded, first + step, taps - 1, step, gap);
        folded[0].evens_with(folded[1]).store(results + done, gap);
      }
    }
  }

  HWY_NOINLINE void slide_and_pick() {
    const Taps all{0, problem_.axes[kWidth].kernel};
    const int64_t channels = channels_, count = results_in_line(), gap = gap_;
    const int64_t skip = problem_.axes[kWidth].stride() * channels;
    for (int64_t line = 0; line < batch_.lines(); ++line) {
      fold_each({&all, 1}, (std::ssize(windows_) - 1) * skip + channels, States::kNeutral,
                columns_ + line * tiling_.pitch, 1, slid_);
      Lane* const results = results_ + line * count;
      const Lane* slid = slid_;
      for (int64_t done = 0; done < count; done += channels, slid += skip) {
        for (int64_t i = 0; i < channels; i += kLanes) {
          States::load(slid + i, gap).store(results + done + i, gap);
        }
      }
    }
  }

  // Sums of neighbouring taps take the target's widest vectors, in two halves.
  using Widest = hn::ScalableTag<Lane>;
  static constexpr int64_t kShortestRun = States::kSums ? 2 * hn::MaxLanes(Widest()) : kLanes;

  static HWY_INLINE Lane sum_of_run(const Lane* taps, int64_t count) {
    const Widest tag;
    auto even = hn::Zero(tag), odd = hn::Zero(tag);
    int64_t i = 0;
    for (; i + kShortestRun <= count; i += kShortestRun) {
      even = hn::Add(even, hn::LoadU(tag, taps + i));
      odd = hn::Add(odd, hn::LoadU(tag, taps + i + kShortestRun / 2));
    }
    Lane sum = hn::GetLane(hn::SumOfLanes(tag, hn::Add(even, odd)));
    for (; i < count; ++i) sum += taps[i];
    return sum;
  }

  static HWY_INLINE States best_of_run(const Lane* taps, int64_t count, int64_t gap) {
    States best = States::load(taps + std::max<int64_t>(count - kLanes, 0), gap);
    if (count < kLanes) best = best.then(count, States::all(States::kNone));
    for (int64_t i = 0; i + kLanes < count; i += kLanes) best.join(States::load(taps + i, gap));
    return best.best();
  }

  HWY_NOINLINE bool fold_runs(const void* lines, int64_t pitch, bool resumes) final {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    if (channels_ > 1 || width.dilation() > 1 || width.kernel < kShortestRun ||
        (problem_.channels_last && !sums_last_channel_apart(problem_))) {
      return false;
    }
    const int64_t gap = gap_;
    const std::span<const Taps> windows = taps_;
    const auto* line = static_cast<const Lane*>(lines);
    Lane* result = results_;
    for (int64_t left = batch_.lines(); left > 0; --left, line += pitch) {
      for (const auto [first, taps] : windows) {
        lookahead_.step();
        if constexpr (States::kSums) {
          *result = (resumes ? *result : 0) + sum_of_run(line + first, taps);
        } else {
          States best = best_of_run(line + first, taps, gap);
          if (resumes) best.join(States::load(result, gap));
          for (int i = 0; i < States::kParts; ++i) result[i * gap] = hn::GetLane(best.part[i]);
        }
        ++result;
      }
    }
    return true;
  }
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
