// The steps of pooling a line that depend on the elements' type: folding them down into states, and
// writing the finished states. Compiled once for each SIMD target.
#if defined(CULL_POOL_CPU_LINE_POOLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_LINE_POOLER_INL_H
#undef CULL_POOL_CPU_LINE_POOLER_INL_H
#else
#define CULL_POOL_CPU_LINE_POOLER_INL_H
#endif

#include "pool/cpu/line_folder-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

// Calls visit(a row's taps, the position of the first, whether it is the first row).
template <class T, class Visit>
HWY_INLINE void for_each_row(const Problem& problem, const Bundle& bundle,
                             const Window<int64_t>& slices, const Window<int64_t>& rows,
                             Range<int64_t> columns, Spare& spare, const Visit& visit) {
  for (int64_t z = 0; z < slices.taps; ++z) {
    const int64_t slice = slices.first + z * problem.axes[kDepth].dilation();
    for (int64_t y = 0; y < rows.taps; ++y) {
      const int64_t row = rows.first + y * problem.axes[kHeight].dilation();
      const Line line(problem.full, bundle, slice, row, columns);
      visit(line.read<T>(spare), problem.position(slice, row, columns.first), z + y == 0);
    }
  }
}

// Maxima without indices, and averages.
template <WindowFold Fold>
class ValuePooler final : public LineFolder<typename Fold::State> {
 public:
  using T = typename Fold::Element;
  using State = typename Fold::State;
  using LineFolder<State>::LineFolder;

 private:
  static constexpr bool kSums = std::is_floating_point_v<State>;

  void start_tile(bool /*new_channels*/) override {
    this->reset_padding();
    if constexpr (kSums) {
      counted_.clear();
      for (const Window<int64_t>& window : this->windows_) {
        counted_.insert(counted_.end(), this->bundle_.channels,
                        this->problem_.divisor == 0 ? window.counted : 1);
      }
    }
  }

  HWY_NOINLINE void fold_down(Range<int64_t> columns, State* HWY_RESTRICT states) override {
    const int64_t count = (columns.end - columns.first) * this->bundle_.channels;
    for_each_row<T>(this->problem_, this->bundle_, this->slices_, this->rows_, columns, spare_,
                    [=](const T* HWY_RESTRICT taps, int64_t, bool first) HWY_ATTR {
                      if (first) {
                        for (int64_t i = 0; i < count; ++i) states[i] = Fold::of(taps[i]);
                      } else {
                        for (int64_t i = 0; i < count; ++i)
                          states[i] = join(states[i], Fold::of(taps[i]));
                      }
                    });
  }

  // A lone row of the sums' own type is its own states, and is read in place.
  const State* states_of(Range<int64_t> columns) override {
    if constexpr (kSums && std::is_same_v<T, State>) {
      if (this->slices_.taps * this->rows_.taps == 1) {
        return Line(this->problem_.full, this->bundle_, this->slices_.first, this->rows_.first,
                    columns)
            .template read<T>(spare_);
      }
    }
    fold_down(columns, this->columns_.data());
    return this->columns_.data();
  }

  void write(int64_t slice, int64_t row) override {
    const Line values(this->problem_.pooled, this->bundle_, slice, row, this->window_numbers());
    const State* const results = this->results_.data();
    if constexpr (kSums) {
      const State* const counted = counted_.data();
      const auto outer =
          this->problem_.template divisor_of<State>(this->slices_.counted, this->rows_.counted, 1);
      values.write<T>(spare_,
                      [=](int64_t i) { return Fold::result(results[i] / (outer * counted[i])); });
    } else {
      values.write<T>(spare_, [=](int64_t i) { return Fold::result(results[i]); });
    }
  }

  std::vector<State> counted_;  // the width's factor of each divisor
  Spare spare_;
};

// Maxima with indices: all that needs only the type of the keys.
template <class Ranked>
class IndexPooler : public LineFolder<typename Ranked::State> {
 public:
  using State = typename Ranked::State;
  using Key = typename Ranked::Key;
  using Position = typename Ranked::Position;

  HWY_NOINLINE IndexPooler(const Problem& problem, const Tiling& tiling)
      : LineFolder<State>(problem, tiling),
        keys_(this->columns_.size()),
        rows_of_keys_(keys_.size()),
        column_of_(keys_.size()) {}

 protected:
  std::vector<Key> keys_;
  std::vector<Position> rows_of_keys_;
  Spare spare_;

 private:
  // Raises each of the first `count` keys to its column's best, and notes that one's row.
  virtual void find_best_rows(Range<int64_t> columns, int64_t count) = 0;
  // Writes the values that the finished keys stand for.
  virtual void write_values(const Line& values) = 0;

  void start_tile(bool new_channels) final {
    this->reset_padding();
    for (size_t i = 0; new_channels && i < column_of_.size(); ++i) {
      column_of_[i] = i / this->bundle_.channels;
    }
  }

  HWY_NOINLINE void fold_down(Range<int64_t> columns, State* HWY_RESTRICT states) final {
    const int64_t count = (columns.end - columns.first) * this->bundle_.channels;
    Key* const best = keys_.data();
    std::fill_n(best, count, kNone<Key>);
    find_best_rows(columns, count);
    const Position* const rows = rows_of_keys_.data();
    const Position* const column_of = column_of_.data();
    for (int64_t i = 0; i < count; ++i) states[i] = Ranked::of(best[i], rows[i] + column_of[i]);
  }

  const State* states_of(Range<int64_t> columns) final {
    fold_down(columns, this->columns_.data());
    return this->columns_.data();
  }

  void write(int64_t slice, int64_t row) final {
    const Problem& problem = this->problem_;
    const Line values(problem.pooled, this->bundle_, slice, row, this->window_numbers());
    const State* const results = this->results_.data();
    Key* const HWY_RESTRICT keys = keys_.data();
    Key any_lossy = 0;
    for (int64_t i = 0, count = values.size(); i < count; ++i) {
      keys[i] = Ranked::key_of(results[i]);
      any_lossy |= is_lossy(keys[i]);
    }
    write_values(values);
    if (any_lossy != 0) restore_bits(values);
    const Line indices(problem.indices, this->bundle_, slice, row, this->window_numbers());
    problem.int64_indices ? write_indices<int64_t>(indices) : write_indices<int32_t>(indices);
  }

  // A key has lost a zero's sign and a NaN's payload.
  static HWY_INLINE bool is_lossy(Key key) { return (key == 0) | (key == kNanKey<Key>); }

  HWY_NOINLINE void restore_bits(const Line& values) const {
    const Problem& problem = this->problem_;
    const Operand& full = problem.full;
    with_bits_of(problem.dtype, [&]<class Bits>(Bits) {
      for (int64_t i = 0; i < values.size(); ++i) {
        if (!is_lossy(keys_[i])) continue;
        const int64_t position = Ranked::position_of(this->results_[i]);
        element_at<Bits>(values.at(column_of_[i], channel_of(i))) = element_at<Bits>(
            full.at(this->bundle_.item, this->bundle_.channel + channel_of(i)) +
            (linear_ ? position * full.stride[kWidth] : problem.weigh(position, full.stride)));
      }
    });
  }

  [[nodiscard]] HWY_INLINE int64_t channel_of(int64_t i) const {
    return i - static_cast<int64_t>(column_of_[i]) * this->bundle_.channels;
  }

  template <class Index>
  HWY_INLINE void write_indices(const Line& indices) {
    const Problem& problem = this->problem_;
    const State* const results = this->results_.data();
    if (!problem.numbering.column_major && problem.numbering.channel_step == 0) {
      return indices.write<Index>(spare_,
                                  [=](int64_t i) { return Ranked::position_of(results[i]); });
    }
    for (int64_t i = 0; i < indices.size(); ++i) {
      element_at<Index>(indices.at(column_of_[i], channel_of(i))) =
          problem.first_index(this->bundle_.item, this->bundle_.channel + channel_of(i)) +
          problem.index_in_plane(Ranked::position_of(results[i]));
    }
  }

  const bool linear_ = this->problem_.has_linear_planes();
  std::vector<Position> column_of_;  // for each place in a line
};

template <class T, bool kWide>
class ArgMaxPooler final : public IndexPooler<RankedKey<typename Order<T>::Key, kWide>> {
 public:
  using Base = IndexPooler<RankedKey<typename Order<T>::Key, kWide>>;
  using Base::Base;

 private:
  using Key = typename Base::Key;
  using Position = typename Base::Position;

  // Rows come in order, so plain keys find the best row, at twice as many to a vector as states.
  static HWY_INLINE void challenge(Key* HWY_RESTRICT best, Position* HWY_RESTRICT rows,
                                   const T* HWY_RESTRICT taps, Position row, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const Key key = Order<T>::encode(taps[i]);
      const Key old = best[i];
      const Position old_row = rows[i];
      rows[i] = lesser<Key>(old, kNanKey<Key> - 1) < key ? row : old_row;
      best[i] = greater(old, key);
    }
  }

  void find_best_rows(Range<int64_t> columns, int64_t count) override {
    Key* const best = this->keys_.data();
    Position* const rows = this->rows_of_keys_.data();
    for_each_row<T>(this->problem_, this->bundle_, this->slices_, this->rows_, columns,
                    this->spare_, [=](const T* taps, Position row, bool /*first*/) HWY_ATTR {
                      challenge(best, rows, taps, row, count);
                    });
  }

  void write_values(const Line& values) override {
    const Key* const keys = this->keys_.data();
    values.write<T>(this->spare_, [=](int64_t i) { return Order<T>::decode(keys[i]); });
  }
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
