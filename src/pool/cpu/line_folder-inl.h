// Folds a line of windows in two steps: down the rows and slices that they share, and then across.
// The second step is here, as it needs only the type of the states. Compiled once for each SIMD
// target.
#if defined(CULL_POOL_CPU_LINE_FOLDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_LINE_FOLDER_INL_H
#undef CULL_POOL_CPU_LINE_FOLDER_INL_H
#else
#define CULL_POOL_CPU_LINE_FOLDER_INL_H
#endif

#include <hwy/highway.h>

#include "pool/cpu/folds.h"
#include "pool/cpu/line_walk.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

template <class State>
class LineFolder : public LineWalk {
 public:
  HWY_NOINLINE LineFolder(const Problem& problem, const Tiling& tiling)
      : LineWalk(problem, tiling), columns_(line_length()), results_(line_length()) {}

 protected:
  HWY_NOINLINE void reset_padding() { std::ranges::fill(columns_, kNone<State>); }

  std::vector<State> columns_, results_;

 private:
  // Folds each of those columns down its rows and slices.
  virtual void fold_down(Range<int64_t> columns, State* states) = 0;
  // The same, wherever the states are quickest to come by.
  virtual const State* states_of(Range<int64_t> columns) = 0;
  virtual void write(int64_t slice, int64_t row) = 0;

  // Loops over our own buffers run in whole blocks, which have no slow remainder.
  static constexpr int64_t kBlock = 64 / sizeof(State);

  [[nodiscard]] int64_t line_length() const {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t padded = width.input() + width.output() * width.stride() + width.span();
    return std::min(tiling_.most_columns, padded) * tiling_.bundles.channels() +
           Tiling::kLongestSkip * kBlock;
  }

  void pool_line(int64_t slice, int64_t row) final {
    tiling_.slides ? fold_sliding() : fold_each();
    write(slice, row);
  }

  static HWY_INLINE void join_into(State* HWY_RESTRICT states, const State* HWY_RESTRICT others,
                                   int64_t count) {
    for (int64_t i = 0; i < count; ++i) states[i] = join(states[i], others[i]);
  }

  template <int kStep>
  HWY_INLINE void fold_across(int64_t count) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t rounded = ceil_div(count, kBlock) * kBlock;
    const int64_t between_taps = width.dilation() * bundle_.channels;
    State* const HWY_RESTRICT results = results_.data();
    const State* HWY_RESTRICT taps = columns_.data();
    for (int64_t i = 0; i < rounded; ++i) results[i] = taps[i * kStep];
    for (int64_t left = width.kernel - 1; left > 0; --left) {
      taps += between_taps;
      for (int64_t i = 0; i < rounded; ++i) results[i] = join(results[i], taps[i * kStep]);
    }
  }

  void fold_sliding() {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t channels = bundle_.channels;
    const int64_t stride = width.stride();
    const auto windows = static_cast<int64_t>(windows_.size());
    const int64_t left = first_window_ * stride - width.pad_begin;
    fold_down(reach_, &columns_[(reach_.first - left) * channels]);

    State* const results = results_.data();
    if (channels == 1 && stride == 2) return fold_across<2>(windows);
    if (channels == 1 && stride == 4) return fold_across<4>(windows);
    fold_across<1>(((windows - 1) * stride + 1) * channels);
    if (stride == 1) return;
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t i = 1; i < windows; ++i) {
        results[i * channels + channel] = results[i * stride * channels + channel];
      }
    }
  }

  // Neighbouring taps of one channel, in several partial results so that sums vectorise too.
  static HWY_INLINE State fold_run(const State* HWY_RESTRICT taps, int64_t count) {
    State result = kNone<State>;
    int64_t i = 0;
    if constexpr (std::is_floating_point_v<State>) {
      const hwy::HWY_NAMESPACE::ScalableTag<State> tag;
      const auto lanes = static_cast<int64_t>(Lanes(tag));
      auto even = Zero(tag), odd = Zero(tag);
      for (; i + 2 * lanes <= count; i += 2 * lanes) {
        even = Add(even, LoadU(tag, taps + i));
        odd = Add(odd, LoadU(tag, taps + i + lanes));
      }
      result = GetLane(SumOfLanes(tag, Add(even, odd)));
    }
    for (; i < count; ++i) result = join(result, taps[i]);
    return result;
  }

  // Windows too wide for the buffer go through the buffer in pieces.
  void fold_each() {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t channels = bundle_.channels;
    std::fill_n(results_.data(), windows_.size() * channels, kNone<State>);
    for (int64_t left = reach_.first; left < reach_.end; left += tiling_.most_columns) {
      const int64_t right = std::min(left + tiling_.most_columns, reach_.end);
      const State* const states = states_of({left, right});
      State* result = results_.data();
      for (const Window<int64_t>& window : windows_) {
        const int64_t first = width.taps_within(std::max<int64_t>(left - window.first, 0));
        const int64_t end = std::min(window.taps, width.taps_within(right - window.first));
        const auto column = [&](int64_t tap) {
          return states + (window.first + tap * width.dilation() - left) * channels;
        };
        if (channels == 1 && width.dilation() == 1 && first < end) {
          *result = join(*result, fold_run(column(first), end - first));
        } else {
          for (int64_t tap = first; tap < end; ++tap) join_into(result, column(tap), channels);
        }
        result += channels;
      }
    }
  }
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
