// The steps of pooling that depend on the type of the elements: folding them down into states, and
// writing the finished states. Compiled once for each SIMD target.
#if defined(CULL_POOL_CPU_LINE_POOLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_LINE_POOLER_INL_H
#undef CULL_POOL_CPU_LINE_POOLER_INL_H
#else
#define CULL_POOL_CPU_LINE_POOLER_INL_H
#endif

#include <numeric>

#include "pool/cpu/descents-inl.h"
#include "pool/cpu/line_folder-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {

template <class Down>
class LinePooler : public LineFolder<typename Down::States> {
 public:
  using States = typename Down::States;
  using Lane = typename States::Lane;
  using LineFolder<States>::LineFolder;

 protected:
  using Constants = typename Down::Constants;

  const Constants constants_{this->problem_.dtype};
  // If the states have ranks: how far each place in a line, and in a sheet, is from its first.
  std::vector<Lane> column_of_, place_in_sheet_;

 private:
  static constexpr int64_t kLanes = States::kLanes;
  static constexpr int64_t kBytes = sizeof(typename Down::Element);

  // One run of a group's rows.
  struct Run {
    std::span<const Descent::Row> rows;
    int64_t offset;  // in bytes
    Lane* states;
    const Lane* column_of;
    int64_t gap;
    Constants constants;
    bool resumes;

    [[nodiscard]] HWY_INLINE States earlier(int64_t at) const {
      return States::load(states + at, gap);
    }

    // A sum goes on from the earlier rows' so as to keep its order.
    template <int kCount>
    HWY_INLINE void fold(int64_t first, States (&folded)[kCount]) const {
      Down down[kCount];
      const int64_t bytes = offset + first * kBytes;
      for (int i = 0; i < kCount; ++i) {
        down[i].start(rows[0].elements + bytes + i * kLanes * kBytes, rows[0].position, constants);
        if constexpr (States::kSums) {
          if (resumes) down[i].sums.join(earlier(first + i * kLanes));
        }
      }
      for (const auto [elements, position] : rows.subspan(1)) {
        for (int i = 0; i < kCount; ++i) {
          down[i].take(elements + bytes + i * kLanes * kBytes, position, constants);
        }
      }
      for (int i = 0; i < kCount; ++i) {
        const int64_t at = first + i * kLanes;
        folded[i] = down[i].states(States::kParts == 2 ? column_of + at : nullptr, constants);
        if (!States::kSums && resumes) folded[i].join(earlier(at));
      }
    }
  };

  // The last vector overlaps the one before it. A run that is shorter than a vector is followed by
  // padding.
  static HWY_INLINE void fold_run(const Run& run, int64_t count) {
    constexpr int kMany = Down::kUnrolled;
    int64_t done = 0;
    for (; done + kMany * kLanes <= count; done += kMany * kLanes) {
      States folded[kMany];
      run.fold(done, folded);
      for (int i = 0; i < kMany; ++i) folded[i].store(run.states + done + i * kLanes, run.gap);
    }
    for (; done < count; done += kLanes) {
      const int64_t at = std::clamp<int64_t>(count - kLanes, 0, done);
      States folded[1];
      run.fold(at, folded);
      if (count < kLanes) folded[0] = folded[0].then(count, States::all(States::kNone));
      if (States::kSums && run.resumes) folded[0] = run.earlier(at).then(done - at, folded[0]);
      folded[0].store(run.states + at, run.gap);
    }
  }

  // One window's inputs. A sum takes each column apart, as in two steps.
  struct Patch {
    std::span<const Descent::Row> rows;
    Window<int64_t> columns;
    int64_t dilation, column_stride;
    Constants constants;

    template <int kCount>
    HWY_INLINE void fold(int64_t first, Lane* results, int64_t gap) const {
      static constexpr Lane kSameColumn[kLanes] = {};
      Down down[kCount];
      const auto take = [&](const Descent::Row& row, int64_t column, bool starts) HWY_ATTR {
        const char* const elements = row.elements + column * column_stride + first * kBytes;
        for (int i = 0; i < kCount; ++i) {
          const char* const own = elements + i * kLanes * kBytes;
          starts ? down[i].start(own, row.position + column, constants)
                 : down[i].take(own, row.position + column, constants);
        }
      };
      const int64_t end = columns.first + columns.taps * dilation;
      States folded[kCount];
      if constexpr (States::kSums) {
        for (States& own : folded) own = States::all(States::kNone);
        for (int64_t column = columns.first; column < end; column += dilation) {
          take(rows[0], column, true);
          for (const Descent::Row& row : rows.subspan(1)) take(row, column, false);
          for (int i = 0; i < kCount; ++i) folded[i].join(down[i].sums);
        }
      } else {
        take(rows[0], columns.first, true);
        int64_t column = columns.first + dilation;
        for (const Descent::Row& row : rows) {
          for (; column < end; column += dilation) take(row, column, false);
          column = columns.first;
        }
        for (int i = 0; i < kCount; ++i) folded[i] = down[i].states(kSameColumn, constants);
      }
      for (int i = 0; i < kCount; ++i) folded[i].store(results + first + i * kLanes, gap);
    }
  };

  void fold_at_once(std::span<const Descent::Row> rows, int64_t first_result) final {
    constexpr int kMany = Down::kUnrolled;
    const int64_t count = this->channels_, gap = this->gap_;
    Patch patch{rows,
                {},
                this->problem_.axes[kWidth].dilation(),
                this->problem_.full.stride[kWidth],
                constants_};
    Lane* results = this->results_ + first_result;
    for (const Window<int64_t>& window : this->windows_) {
      patch.columns = window;
      int64_t done = 0;
      for (; done + kMany * kLanes <= count; done += kMany * kLanes) {
        patch.template fold<kMany>(done, results, gap);
      }
      for (; done < count; done += kLanes) {
        patch.template fold<1>(std::min(done, count - kLanes), results, gap);
      }
      results += count;
    }
  }

  void fold_down(const Descent& given) final {
    const Descent descent = given;  // copies, which the stores cannot alias
    const Constants constants = constants_;
    Lane* const columns = this->columns_;
    const Lane* const column_of = (descent.is_sheet ? place_in_sheet_ : column_of_).data();
    const int64_t gap = this->gap_;
    const Descent::Row* rows = descent.rows;
    if (const Descent::Group& group = descent.groups[0];
        descent.is_sheet && group.rows == 1 && !group.resumes) {
      const Descent::Row row = *rows;  // the common case, which is worth a loop of its own
      return fold_run({{&row, 1}, 0, columns + group.state, column_of, gap, constants, false},
                      descent.run_length);
    }
    for (const Descent::Group group : descent.groups) {
      for (int64_t i = 0; i < descent.runs; ++i) {
        const int64_t first = i * descent.run_length;
        fold_run({{rows, rows + group.rows},
                  i * descent.run_stride,
                  columns + group.state + first,
                  States::kParts == 2 ? column_of + first : nullptr,
                  gap,
                  constants,
                  group.resumes},
                 descent.run_length);
      }
      rows += group.rows;
    }
  }
};

template <class T>
class AveragePooler final : public LinePooler<SumDescent<T>> {
 public:
  using LinePooler<SumDescent<T>>::LinePooler;

 private:
  using Sum = RealOf<T>;
  using Sums = States<Sum>;
  using Output = typename LineWalk::Output;

  void start_tile() override {
    this->reset_padding();
    if (this->problem_.divisor != 0) return;
    const int64_t count = this->results_in_line();
    divisors_.resize(this->tiling_.lines_in_batch * count + Sums::kLanes, 1);
    counted_.resize(count + Sums::kLanes);
    for (Sum* own = counted_.data(); const Window<int64_t>& window : this->windows_) {
      own = std::fill_n(own, this->channels_, static_cast<Sum>(window.counted));
    }
  }

  void list_divisors() {
    const typename Sums::Tag tag;
    const int64_t count = this->results_in_line();
    const Sum* const counted = counted_.data();
    Sum* divisors = divisors_.data();
    const Batch& batch = this->batch_;
    for (int64_t bundle = 0; bundle < batch.bundles; ++bundle) {
      for (const Window<int64_t>& row : batch.rows) {
        const auto outer = hn::Set(
            tag, this->problem_.template divisor_of<Sum>(batch.slices.counted, row.counted, 1));
        for (int64_t i = 0; i < count; i += Sums::kLanes) {
          hn::StoreU(hn::Mul(outer, hn::LoadU(tag, counted + i)), tag, divisors + i);
        }
        divisors += count;
      }
    }
  }

  void write_results() override {
    if (this->problem_.divisor == 0) list_divisors();
    this->write(Output::kValues);
  }

  void finish(Output /*output*/, int64_t first, int64_t count, char* elements) override {
    const typename Sums::Tag tag;
    const Sum* const sums = this->results_ + first;
    const auto divisor = static_cast<Sum>(this->problem_.divisor);
    const Sum* const divisors = divisor == 0 ? divisors_.data() + first : nullptr;
    const bool multiplies = has_exact_inverse(divisor);
    const auto common = hn::Set(tag, multiplies ? 1 / divisor : divisor);
    simd::HWY_NAMESPACE::write_reals<T>(elements, count, [&](int64_t i) HWY_ATTR {
      const auto sum = hn::LoadU(tag, sums + i);
      if (multiplies) return hn::Mul(sum, common);
      return hn::Div(sum, divisors == nullptr ? common : hn::LoadU(tag, divisors + i));
    });
  }

  std::vector<Sum> counted_;   // the width's factor of each divisor in a line
  std::vector<Sum> divisors_;  // of the batch's results, unless all have the same
};

// The element with this key, which for a NaN or a zero is the positive one.
template <class Bits, class Key>
HWY_INLINE Bits element_of(Key key, Key flip) {
  if constexpr (sizeof(Bits) == 1) return static_cast<Bits>(key ^ flip);
  return static_cast<Bits>(key < 0 ? -key | std::numeric_limits<Bits>::min() : key);
}

template <class Bits>
class MaxPooler final : public LinePooler<MaxDescent<Bits>> {
 public:
  using LinePooler<MaxDescent<Bits>>::LinePooler;

 private:
  using Key = typename MaxDescent<Bits>::Key;
  using Output = typename LineWalk::Output;

  void start_tile() override { this->reset_padding(); }
  void write_results() override { this->write(Output::kValues); }

  void finish(Output /*output*/, int64_t first, int64_t count, char* elements) override {
    const Key* const HWY_RESTRICT keys = this->results_ + first;
    auto* const HWY_RESTRICT values = reinterpret_cast<Bits*>(elements);
    const Key flip = this->constants_.flip;
    for (int64_t i = 0; i < count; ++i) values[i] = element_of<Bits>(keys[i], flip);
  }
};

template <class Bits, class Key>
class ArgMaxPooler final : public LinePooler<ArgMaxDescent<Bits, Key>> {
 public:
  using Down = ArgMaxDescent<Bits, Key>;
  using LinePooler<Down>::LinePooler;

 private:
  using Output = typename LineWalk::Output;

  void start_tile() override {
    this->reset_padding();
    this->column_of_.resize(this->tiling_.pitch + Down::States::kLanes);
    Key* own = this->column_of_.data();
    for (Key column = 0; column < this->tiling_.pitch / this->tiling_.bundles.channels();
         ++column) {
      own = std::fill_n(own, this->channels_, column);
    }
    std::vector<Key>& places = this->place_in_sheet_;
    places.resize(this->tiling_.sheet + Down::States::kLanes);
    const int64_t slice = this->problem_.position(1, 0, 0);
    for (int64_t first = 0; first < std::ssize(places); first += slice) {
      std::iota(&places[first], places.data() + std::min(first + slice, std::ssize(places)),
                Key{0});
    }
  }

  void write_results() override {
    const Numbering& numbering = this->problem_.numbering;
    const bool is_position = !numbering.column_major && numbering.channel_step == 0;
    any_nan_ = false;
    this->write(Output::kValues);
    if (is_position) this->write(Output::kIndices);
    if (any_nan_ || !is_position) {
      this->write_maxima([this](int64_t i) HWY_ATTR {
        return Down::position_of(this->results_[i], this->results_[this->gap_ + i]);
      });
    }
  }

  void finish(Output output, int64_t first, int64_t count, char* elements) override {
    const Key* const keys = this->results_ + first;
    const Key* const ranks = keys + this->gap_;
    if (output == Output::kValues) {
      write_values(keys, ranks, count, reinterpret_cast<Bits*>(elements));
    } else if (this->problem_.int64_indices) {
      write_positions(keys, ranks, count, reinterpret_cast<int64_t*>(elements));
    } else {
      write_positions(keys, ranks, count, reinterpret_cast<int32_t*>(elements));
    }
  }

  HWY_INLINE void write_values(const Key* keys, const Key* ranks, int64_t count,
                               Bits* HWY_RESTRICT values) {
    const Key flip = this->constants_.flip;
    Key highest = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Key sign = -(ranks[i] & 1) & std::numeric_limits<Bits>::min();
      values[i] = static_cast<Bits>(element_of<Bits>(keys[i], flip) | sign);
      highest = greater(highest, keys[i]);
    }
    any_nan_ |= highest == kNanKey<Key>;
  }

  template <class Index>
  static HWY_INLINE void write_positions(const Key* keys, const Key* ranks, int64_t count,
                                         Index* HWY_RESTRICT indices) {
    for (int64_t i = 0; i < count; ++i) {
      indices[i] = static_cast<Index>(Down::position_of(keys[i], ranks[i]));
    }
  }

  bool any_nan_ = false;  // whose payload its key has lost
};

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
