// Pools a line of windows at a time, in two steps: down the rows and slices that they share, and
// then across. Compiled once for each SIMD target.
#if defined(CULL_POOL_CPU_FORWARD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_FORWARD_INL_H
#undef CULL_POOL_CPU_FORWARD_INL_H
#else
#define CULL_POOL_CPU_FORWARD_INL_H
#endif

#include <hwy/highway.h>

#include "pool/cpu/folds.h"
#include "pool/cpu/lines.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

// Rows are cut into tiles, so that a tile's states stay in the first-level cache.
class Tiling {
 public:
  static constexpr int64_t kStates = 4096;
  static constexpr int64_t kMostLanes = 256;
  static constexpr int64_t kLongestSkip = 4;

  explicit Tiling(const Problem& problem) : bundles(problem, kMostLanes) {
    constexpr int64_t kWidestSliding = 64;
    const Axis<int64_t>& width = problem.axes[kWidth];
    slides = !width.adaptive && width.output() > 1 && width.span() <= kWidestSliding &&
             width.stride() <= (bundles.lanes() < 8 ? kLongestSkip : 1);
    const int64_t columns = kStates / bundles.lanes();
    windows = std::clamp<int64_t>(columns / width.stride(), 1, width.output());
    per_row = ceil_div(width.output(), windows);
    most_columns = std::max(columns, kLongestSkip) + (slides ? kWidestSliding : columns);
    tasks =
        per_row * bundles.count() * problem.axes[kDepth].output() * problem.axes[kHeight].output();
  }

  Bundles bundles;
  // Whether all windows take each tap together, which vectorises across columns. Otherwise each
  // window is folded alone, across its lanes.
  bool slides;
  int64_t windows, per_row, most_columns, tasks;
};

template <class Fold>
class LinePooler {
 public:
  LinePooler(const Problem& problem, const Tiling& tiling)
      : problem_(problem),
        tiling_(tiling),
        columns_(line_length()),
        results_(line_length()),
        column_of_(Fold::kIndexed ? line_length() : 0),
        rows_of_keys_(column_of_.size()),
        keys_(column_of_.size()),
        counted_(Fold::kSums ? tiling.windows * tiling.bundles.lanes() : 0) {}

  void run(int64_t task, int64_t end) {
    const Axis<int64_t>&depth = problem_.axes[kDepth], &height = problem_.axes[kHeight];
    int64_t tile = task;
    int64_t row = take_digit(tile, height.by_output);
    int64_t slice = take_digit(tile, depth.by_output);
    int64_t bundle = take_digit(tile, WideDivisor(tiling_.bundles.count()));
    slices_ = depth.window(slice);
    rows_ = height.window(row);
    for (; task < end; ++task) {
      bundle_ = tiling_.bundles[bundle];
      if (tile != prepared_tile_ || bundle_.lanes != prepared_lanes_) prepare(tile);
      tiling_.slides ? fold_sliding() : fold_each();
      write(slice, row);
      if (!advance(height, row, rows_) || !advance(depth, slice, slices_)) continue;
      if (++bundle < tiling_.bundles.count()) continue;
      bundle = 0;
      ++tile;
    }
  }

 private:
  using T = typename Fold::Element;
  using State = typename Fold::State;
  using Key = typename Order<T>::Key;
  using Position = typename Fold::Position;

  // Loops over our own buffers run in whole blocks, which have no slow remainder.
  static constexpr int64_t kBlock = 64 / sizeof(State);

  [[nodiscard]] int64_t line_length() const {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t padded = width.input() + width.output() * width.stride() + width.span();
    return std::min(tiling_.most_columns, padded) * tiling_.bundles.lanes() +
           Tiling::kLongestSkip * kBlock;
  }

  // Says whether the axis started over.
  static HWY_INLINE bool advance(const Axis<int64_t>& axis, int64_t& index,
                                 Window<int64_t>& window) {
    if (axis.output() == 1) return true;
    index = index + 1 == axis.output() ? 0 : index + 1;
    window = axis.window(index);
    return index == 0;
  }

  void prepare(int64_t tile) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t lanes = bundle_.lanes;
    if (lanes != prepared_lanes_) {
      for (size_t i = 0; i < column_of_.size(); ++i) column_of_[i] = i / lanes;
    }
    prepared_tile_ = tile;
    prepared_lanes_ = lanes;
    first_window_ = tile * tiling_.windows;
    windows_.resize(std::min(tiling_.windows, width.output() - first_window_));
    reach_ = {width.input(), 0};
    for (size_t i = 0; i < windows_.size(); ++i) {
      const Window<int64_t> window = windows_[i] = width.window(first_window_ + i);
      reach_.first = std::min(reach_.first, window.first);
      reach_.end = std::max(reach_.end, window.first + (window.taps - 1) * width.dilation() + 1);
      if constexpr (Fold::kSums) {
        std::fill_n(&counted_[i * lanes], lanes, problem_.divisor == 0 ? window.counted : 1);
      }
    }
    std::ranges::fill(columns_, Fold::kNone);  // the padding
  }

  // Calls visit(a row's taps, the position of the first, whether it is the first row).
  template <class Visit>
  HWY_INLINE void for_each_row(Range<int64_t> columns, const Visit& visit) {
    for (int64_t z = 0; z < slices_.taps; ++z) {
      const int64_t slice = slices_.first + z * problem_.axes[kDepth].dilation();
      for (int64_t y = 0; y < rows_.taps; ++y) {
        const int64_t row = rows_.first + y * problem_.axes[kHeight].dilation();
        const Line line(problem_.full, bundle_, slice, row, columns);
        visit(line.read(spare_), problem_.position(slice, row, columns.first), z + y == 0);
      }
    }
  }

  // Rows come in order, so plain keys settle them, at twice as many to a vector as states.
  static HWY_INLINE void challenge(Key* HWY_RESTRICT best, Position* HWY_RESTRICT rows,
                                   const T* HWY_RESTRICT taps, Position row, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const Key key = Order<T>::encode(taps[i]);
      const Key old = best[i];
      const Position old_row = rows[i];
      rows[i] = lesser<Key>(old, Order<T>::kNan - 1) < key ? row : old_row;
      best[i] = greater(old, key);
    }
  }

  HWY_INLINE void fold_down(Range<int64_t> columns, State* HWY_RESTRICT states) {
    const int64_t count = (columns.end - columns.first) * bundle_.lanes;
    if constexpr (Fold::kIndexed) {
      Key* const best = keys_.data();
      Position* const rows = rows_of_keys_.data();
      std::fill_n(best, count, Order<T>::kLowest);
      for_each_row(columns, [=](const T* taps, Position row, bool /*first*/)
                                HWY_ATTR { challenge(best, rows, taps, row, count); });
      const Position* const column_of = column_of_.data();
      for (int64_t i = 0; i < count; ++i) states[i] = Fold::of(best[i], rows[i] + column_of[i]);
    } else {
      for_each_row(columns, [=](const T* HWY_RESTRICT taps, int64_t, bool first) HWY_ATTR {
        if (first) {
          for (int64_t i = 0; i < count; ++i) states[i] = Fold::of(taps[i]);
        } else {
          for (int64_t i = 0; i < count; ++i) states[i] = Fold::join(states[i], Fold::of(taps[i]));
        }
      });
    }
  }

  static HWY_INLINE void join_into(State* HWY_RESTRICT states, const State* HWY_RESTRICT others,
                                   int64_t count) {
    for (int64_t i = 0; i < count; ++i) states[i] = Fold::join(states[i], others[i]);
  }

  template <int kStep>
  HWY_INLINE void fold_across(int64_t count) {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t rounded = ceil_div(count, kBlock) * kBlock;
    const int64_t between_taps = width.dilation() * bundle_.lanes;
    State* const HWY_RESTRICT results = results_.data();
    const State* HWY_RESTRICT taps = columns_.data();
    for (int64_t i = 0; i < rounded; ++i) results[i] = taps[i * kStep];
    for (int64_t left = width.kernel - 1; left > 0; --left) {
      taps += between_taps;
      for (int64_t i = 0; i < rounded; ++i) results[i] = Fold::join(results[i], taps[i * kStep]);
    }
  }

  void fold_sliding() {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t lanes = bundle_.lanes;
    const int64_t stride = width.stride();
    const auto windows = static_cast<int64_t>(windows_.size());
    const int64_t left = first_window_ * stride - width.pad_begin;
    fold_down(reach_, &columns_[(reach_.first - left) * lanes]);

    State* const results = results_.data();
    if (lanes == 1 && stride == 2) return fold_across<2>(windows);
    if (lanes == 1 && stride == 4) return fold_across<4>(windows);
    fold_across<1>(((windows - 1) * stride + 1) * lanes);
    if (stride == 1) return;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      for (int64_t i = 1; i < windows; ++i) {
        results[i * lanes + lane] = results[i * stride * lanes + lane];
      }
    }
  }

  // Neighbouring taps of one lane, in several partial results so that sums vectorise too.
  static HWY_INLINE State fold_run(const State* HWY_RESTRICT taps, int64_t count) {
    State result = Fold::kNone;
    int64_t i = 0;
    if constexpr (Fold::kSums) {
      const hwy::HWY_NAMESPACE::ScalableTag<State> tag;
      const auto lanes = static_cast<int64_t>(Lanes(tag));
      auto even = Zero(tag), odd = Zero(tag);
      for (; i + 2 * lanes <= count; i += 2 * lanes) {
        even = Add(even, LoadU(tag, taps + i));
        odd = Add(odd, LoadU(tag, taps + i + lanes));
      }
      result = GetLane(SumOfLanes(tag, Add(even, odd)));
    }
    for (; i < count; ++i) result = Fold::join(result, taps[i]);
    return result;
  }

  // A lone row of the sums' own type is its own states, and is read in place.
  HWY_INLINE const State* states_of(Range<int64_t> columns) {
    if constexpr (Fold::kSums && std::is_same_v<T, State>) {
      if (slices_.taps * rows_.taps == 1) {
        const State* row = nullptr;
        for_each_row(columns, [&row](const T* taps, int64_t, bool) HWY_ATTR { row = taps; });
        return row;
      }
    }
    fold_down(columns, columns_.data());
    return columns_.data();
  }

  // Windows too wide for the buffer go through it in pieces.
  void fold_each() {
    const Axis<int64_t>& width = problem_.axes[kWidth];
    const int64_t lanes = bundle_.lanes;
    std::fill_n(results_.data(), windows_.size() * lanes, Fold::kNone);
    for (int64_t left = reach_.first; left < reach_.end; left += tiling_.most_columns) {
      const int64_t right = std::min(left + tiling_.most_columns, reach_.end);
      const State* const states = states_of({left, right});
      State* result = results_.data();
      for (const Window<int64_t>& window : windows_) {
        const int64_t first = width.taps_within(std::max<int64_t>(left - window.first, 0));
        const int64_t end = std::min(window.taps, width.taps_within(right - window.first));
        const auto column = [&](int64_t tap) {
          return states + (window.first + tap * width.dilation() - left) * lanes;
        };
        if (lanes == 1 && width.dilation() == 1 && first < end) {
          *result = Fold::join(*result, fold_run(column(first), end - first));
        } else {
          for (int64_t tap = first; tap < end; ++tap) join_into(result, column(tap), lanes);
        }
        result += lanes;
      }
    }
  }

  HWY_INLINE void write(int64_t slice, int64_t row) {
    const Range<int64_t> columns{first_window_, first_window_ + std::ssize(windows_)};
    const Line values(problem_.pooled, bundle_, slice, row, columns);
    const State* const results = results_.data();
    if constexpr (Fold::kSums) {
      const State* const counted = counted_.data();
      const auto outer = problem_.divisor_of<State>(slices_.counted, rows_.counted, 1);
      values.write<T>([=](int64_t i) { return narrow<T>(results[i] / (outer * counted[i])); });
    } else if constexpr (!Fold::kIndexed) {
      values.write<T>([=](int64_t i) { return Order<T>::decode(results[i]); });
    } else {
      values.write<T>([=](int64_t i) { return Order<T>::decode(Fold::key_of(results[i])); });
      restore_bits(values);
      const Line indices(problem_.indices, bundle_, slice, row, columns);
      problem_.int64_indices ? write_indices<int64_t>(indices) : write_indices<int32_t>(indices);
    }
  }

  // A key has lost a zero's sign and a NaN's payload.
  HWY_INLINE void restore_bits(const Line& values) const {
    const State* const results = results_.data();
    const auto is_lossy = [](State state) {
      const auto key = Fold::key_of(state);
      return (key == 0) | (key == Order<T>::kNan);
    };
    int any = 0;
    for (int64_t i = 0, count = values.size(); i < count; ++i) any |= is_lossy(results[i]);
    if (any == 0) return;
    values.for_each<T>([&](T& value, int64_t i) {
      if (!is_lossy(results[i])) return;
      const int64_t position = Fold::position_of(results[i]);
      const Operand& full = problem_.full;
      value = element_at<T>(
          full.at(bundle_.item, bundle_.channel + lane_of(i)) +
          (linear_ ? position * full.stride[kWidth] : problem_.weigh(position, full.stride)));
    });
  }

  [[nodiscard]] HWY_INLINE int64_t lane_of(int64_t i) const {
    return i - static_cast<int64_t>(column_of_[i]) * bundle_.lanes;
  }

  template <class Index>
  HWY_INLINE void write_indices(const Line& indices) const {
    const State* const results = results_.data();
    if (!problem_.numbering.column_major && problem_.numbering.channel_step == 0) {
      return indices.write<Index>([=](int64_t i) { return Fold::position_of(results[i]); });
    }
    indices.for_each<Index>([&](Index& index, int64_t i) {
      index = problem_.first_index(bundle_.item, bundle_.channel + lane_of(i)) +
              problem_.index_in_plane(Fold::position_of(results[i]));
    });
  }

  const Problem& problem_;
  const Tiling& tiling_;
  const bool linear_ = problem_.has_linear_planes();
  std::vector<State> columns_, results_;
  std::vector<Position> column_of_;  // for each place in a line
  std::vector<Position> rows_of_keys_;
  std::vector<Key> keys_;
  std::vector<State> counted_;
  std::vector<T> spare_;

  int64_t prepared_tile_ = -1, prepared_lanes_ = 0, first_window_ = 0;
  std::vector<Window<int64_t>> windows_;
  Range<int64_t> reach_{};  // of the tile's windows

  Bundle bundle_{};
  Window<int64_t> slices_{}, rows_{};
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
