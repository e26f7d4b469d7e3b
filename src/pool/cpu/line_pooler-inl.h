// The first step of pooling, which folds elements down into states. Compiled once for each SIMD
// target.
#if defined(CULL_POOL_CPU_LINE_POOLER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_POOL_CPU_LINE_POOLER_INL_H
#undef CULL_POOL_CPU_LINE_POOLER_INL_H
#else
#define CULL_POOL_CPU_LINE_POOLER_INL_H
#endif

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
      this->lookahead_.step();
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

}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
