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

#include <hwy/highway.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "boxes/grid.h"
#include "core/cpu/batches.h"
#include "core/cpu/scratch.h"
#include "nms/cpu/order.h"
#include "nms/inputs.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A Sweeper keeps its memory from one image to the next.
template <class Real>
class Sweeper {
 public:
  using Rule = boxes::Upright<Real>;

  static bool serves(const Problem& problem) {
    return !problem.is_fast() && !problem.suppressors && problem.options.iou_threshold >= kLeastIou;
  }

  // Gives how many boxes were kept, or nothing for a scene that one grid does not suit.
  HWY_NOINLINE std::optional<int32_t> run(const Problem& problem, int64_t image, int32_t length,
                                          const Rank& best) {
    const Rule rule(problem.geometry());
    const size_t most_visited = std::min(length, problem.max_candidates);
    const size_t most_kept = std::min(length, problem.max_kept);
    // Two centres are nearer than (1 - t) / 2t of either box's side. The margin covers rounding.
    const double least_iou = rule.threshold() * (1 - 0x1p-9);
    reach_ = static_cast<Real>((1 - least_iou) / least_iou);
    kept_.clear();
    vectors_left_ = 0;
    Ranking ranking(best, most_kept, most_visited);
    for (size_t visited = 0; kept_.size() < most_kept && ranking.reaches(visited);) {
      // Under a cap, about as many as should fill it.
      const size_t missing = most_kept - kept_.size();
      const size_t share = visited == 0 ? 1 : visited / kept_.size() + 1;
      const size_t count = std::min(ranking.order.size() - visited,
                                    std::max(missing * share * 3 / 2, visited / 2) + 64);
      if (!load(problem, image, ranking.order, visited, count)) return {};
      is_filed_ ? file(count) : leave_unfiled(count);
      vectors_left_ += kVectorsForEach * static_cast<int64_t>(count);
      for (const Kept& earlier : kept_) sweep(rule, earlier, 0);
      const Real* const marks = filed(kMark);
      const uint32_t* const slots = slots_.data();
      for (size_t i = 0; i < count && kept_.size() < most_kept; ++i) {
        const size_t slot = is_filed_ ? slots[i] : i;
        if (bit_cast<Word>(marks[slot]) != 0) continue;
        if (problem.ranks) problem.ranks.at<int32_t>(image, kept_.size()) = visited + i;
        problem.indices(image, kept_.size()).set_index(ranking.order[visited + i]);
        const Kept kept{{given(kX1)[i], given(kY1)[i], given(kX2)[i], given(kY2)[i]},
                        has_classes_ ? ids_.data()[i] : 0};
        kept_.push_back(kept);
        sweep(rule, kept, i + 1);
        if (vectors_left_ < 0) return {};
      }
      visited += count;
    }
    return static_cast<int32_t>(kept_.size());
  }

 private:
  using Box = typename Rule::Box;
  using Tag = hn::CappedTag<Real, 32 / sizeof(Real)>;
  using Word = std::make_signed_t<sort::KeyOf<Real>>;
  static constexpr size_t kLanes = hn::MaxLanes(Tag());
  // Under this a box reaches too far.
  static constexpr double kLeastIou = 0.05;
  // With this many tests for each candidate, a BoxSet would have been as quick.
  static constexpr int64_t kVectorsForEach = 384 / kLanes;

  // A sweep of this many is as quick as finding its cells.
  static constexpr size_t kFewBoxes = 32 * kLanes;

  enum Field : uint8_t { kX1, kY1, kX2, kY2, kClass, kMark, kFields };

  struct Kept {
    Box box;
    int64_t class_id;
  };

  // Positions along it are twice a centre's. A NaN goes to cell 0.
  struct Axis {
    Real low, scale, last;

    Axis() = default;
    Axis(Real low, Real high, uint32_t cells)
        : low(low), scale(high > low ? cells / (high - low) : 0), last(cells - 1) {}

    [[nodiscard]] HWY_INLINE int32_t cell_of(Real position) const {
      const Real scaled = (position - low) * scale;
      return static_cast<int32_t>(lesser(scaled > 0 ? scaled : 0, last));
    }
  };

  // Any other box never drops nor is dropped.
  static HWY_INLINE bool takes_part(const Box& box) {
    return (Rule::area(box) > 0) & (Rule::area(box) < INFINITY);
  }

  // Whether its arithmetic can neither underflow nor overflow.
  static HWY_INLINE bool is_bounded(const Box& box) {
    const Real width = box.x2 - box.x1, height = box.y2 - box.y1;
    return (lesser(width, height) >= boxes::kShortestSide) &
           (width + height <= boxes::kLongestSide);
  }

  // One array for each field: in the order of the scores, and in that of the cells.
  [[nodiscard]] Real* given(Field field) const {
    return is_filed_ ? fields_ + field * pitch_ : filed(field);
  }
  [[nodiscard]] Real* filed(Field field) const { return fields_ + (kY2 + 1 + field) * pitch_; }

  // Says whether the boxes and classes are such that the grid holds.
  HWY_NOINLINE bool load(const Problem& problem, int64_t image, const Order order, size_t first,
                         size_t count) {
    constexpr size_t kCacheLine = 64, kInLine = kCacheLine / sizeof(Real);
    is_filed_ = count > kFewBoxes;
    count_ = count;
    pitch_ = ((count / kInLine + 2) | 1) * kInLine;  // odd, so that the arrays share no sets
    fields_ = memory_.room_for((kY2 + 1 + kFields) * pitch_ + kInLine);
    fields_ += -reinterpret_cast<uintptr_t>(fields_) % kCacheLine / sizeof(Real);
    Real *const HWY_RESTRICT x1 = given(kX1), *const HWY_RESTRICT y1 = given(kY1),
                             *const HWY_RESTRICT x2 = given(kX2),
                             *const HWY_RESTRICT y2 = given(kY2);
    const View numbers = problem.boxes.numbers.from(0, image);
    const auto gather = [&](const auto& read) HWY_ATTR {
      for (size_t i = 0; i < count; ++i) {
        const int64_t index = order[first + i];
        x1[i] = read(index, 0), y1[i] = read(index, 1), x2[i] = read(index, 2),
        y2[i] = read(index, 3);
      }
    };
    numbers.holds<Real>()
        ? gather([=](int64_t index, int at) { return numbers.at<Real>(0, index, at); })
        : gather([=](int64_t index, int at) { return numbers.real<Real>(0, index, at); });
    Word unbounded = 0;
    const auto convert = [&](int32_t format) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC ivdep
      for (size_t i = 0; i < count; ++i) {
        const Box box = Rule::from_numbers(format, x1[i], y1[i], x2[i], y2[i]);
        x1[i] = box.x1, y1[i] = box.y1, x2[i] = box.x2, y2[i] = box.y2;
        unbounded |= takes_part(box) & !is_bounded(box);
      }
    };
    const int32_t format = problem.options.box_format;
    format == CULL_BOX_XYXY   ? convert(CULL_BOX_XYXY)
    : format == CULL_BOX_XYWH ? convert(CULL_BOX_XYWH)
                              : convert(CULL_BOX_CXCYWH);
    has_classes_ = static_cast<bool>(problem.classes);
    if (!has_classes_) return unbounded == 0;
    int64_t* const ids = ids_.room_for(count);
    const View classes = problem.classes;
    bool all_fit = true;
    for (size_t i = 0; i < count; ++i) {
      const int64_t id = class_id(classes, image, order[first + i]);
      // The bits of small whole floats differ only in their high halves.
      const int64_t small = is_float(classes.dtype) && sizeof(Word) == 4 ? id >> 32 : id;
      ids[i] = small;
      all_fit &= small == id || static_cast<uint32_t>(id) == 0;
      all_fit &= small == static_cast<Word>(small);
    }
    return unbounded == 0 && all_fit;
  }

  // The least and greatest position of the boxes that take part, and the sum of their sides.
  struct Spread {
    Real low, high, sides;
  };

  [[nodiscard]] HWY_INLINE Spread spread_of(const Real* starts, const Real* ends,
                                            size_t count) const {
    const Tag tag;
    constexpr Real kMost = std::numeric_limits<Real>::max();
    auto low = hn::Set(tag, kMost), high = hn::Set(tag, -kMost), sides = hn::Zero(tag);
    for (size_t i = 0; i + kLanes <= count; i += kLanes) {
      const auto start = hn::Load(tag, starts + i), end = hn::Load(tag, ends + i);
      const auto position = hn::Add(start, end), side = hn::Sub(end, start);
      const auto counts =
          hn::And(hn::Gt(side, hn::Zero(tag)), hn::Le(side, hn::Set(tag, boxes::kLongestSide)));
      low = hn::Min(low, hn::IfThenElse(counts, position, low));
      high = hn::Max(high, hn::IfThenElse(counts, position, high));
      sides = hn::Add(sides, hn::IfThenElseZero(counts, side));
    }
    return {hn::GetLane(hn::MinOfLanes(tag, low)), hn::GetLane(hn::MaxOfLanes(tag, high)),
            hn::GetLane(hn::SumOfLanes(tag, sides))};
  }

  // A sweep pays for each row that it enters and for each box in it, so rows are few, and columns
  // many. Each group of classes has its own rows.
  HWY_INLINE void choose_grid(size_t count) {
    constexpr size_t kMostGroups = 128, kInGroup = 16, kInCell = 2;
    constexpr double kBoxesLikeARow = 24;
    const Spread x = spread_of(given(kX1), given(kX2), count),
                 y = spread_of(given(kY1), given(kY2), count);
    groups_ = has_classes_ ? std::clamp<size_t>(count / kInGroup, 1, kMostGroups) : 1;
    const size_t cells = std::max<size_t>(count / kInCell / groups_, 1);
    const double tallness =
        (double{y.high} - y.low) * x.sides / ((double{x.high} - x.low) * y.sides);
    const double rows = std::sqrt(count * tallness / (kBoxesLikeARow * std::sqrt(groups_)));
    rows_ =
        rows > 1
            ? static_cast<uint32_t>(std::min<double>({rows, 1 << 20, static_cast<double>(cells)}))
            : 1;
    columns_ = std::min<size_t>(cells / rows_, 1 << 20);
    across_ = Axis(x.low, x.high, columns_), down_ = Axis(y.low, y.high, rows_);
  }

  [[nodiscard]] HWY_INLINE uint32_t first_row_of(int64_t class_id) const {
    return (uint64_t{boxes::grid::hash_class(class_id)} * groups_ >> 32) * rows_;
  }

  HWY_NOINLINE void file(size_t count) {
    choose_grid(count);
    const Real *const x1 = given(kX1), *const y1 = given(kY1), *const x2 = given(kX2),
                      *const y2 = given(kY2);
    const int64_t* const ids = ids_.data();
    uint32_t* const HWY_RESTRICT slots = slots_.room_for(count);
    const Axis across = across_, down = down_;
    const uint32_t columns = columns_, cells = groups_ * rows_ * columns;
    for (size_t i = 0; i < count; ++i) {
      slots[i] = down.cell_of(y1[i] + y2[i]) * columns + across.cell_of(x1[i] + x2[i]);
    }
    for (size_t i = 0; has_classes_ && i < count; ++i) slots[i] += first_row_of(ids[i]) * columns;
    uint32_t* const ends = starts_.room_for(cells + 1) + 1;
    std::fill_n(ends - 1, cells + 1, 0);
    const auto cell_of = [slots](size_t i) { return slots[i]; };
    count_into(ends, count, cell_of);
    std::exclusive_scan(ends, ends + cells, ends, 0U);
    Real* const fields = filed(kX1);
    const size_t pitch = pitch_;
    const bool has_classes = has_classes_;
    deal(ends, count, cell_of, [=](size_t i, size_t slot) {
      slots[i] = slot;
      for (size_t field = kX1; field <= kY2; ++field)
        fields[field * pitch + slot] = x1[field * pitch + i];
      if (has_classes) fields[kClass * pitch + slot] = bit_cast<Real>(static_cast<Word>(ids[i]));
    });
    clear_marks(count);
  }

  void leave_unfiled(size_t count) {
    for (size_t i = 0; has_classes_ && i < count; ++i) {
      filed(kClass)[i] = bit_cast<Real>(static_cast<Word>(ids_.data()[i]));
    }
    clear_marks(count);
  }

  // Also fills the last vector of each field.
  HWY_INLINE void clear_marks(size_t count) {
    std::fill_n(filed(kMark), count, 0);
    for (int field = 0; field < kFields; ++field) {
      hn::StoreU(hn::Zero(Tag()), Tag(), filed(static_cast<Field>(field)) + count);
    }
  }

  // Marks all that the box drops among the candidates from `first` on. Whole vectors and cells also
  // test some that are out of reach or already decided, which does no harm.
  HWY_INLINE void sweep(const Rule& rule, const Kept& kept, size_t first) {
    const Box box = kept.box;
    if (!takes_part(box)) return;
    if (!is_filed_) return mark(rule, kept, first, count_);
    const auto cells_of = [this](const Axis& axis, Real start, Real end) HWY_ATTR {
      const Real position = start + end;
      const Real reach =
          (end - start) * reach_ + std::abs(position) * 4 * std::numeric_limits<Real>::epsilon();
      return std::pair<size_t, size_t>(axis.cell_of(position - reach),
                                       axis.cell_of(position + reach));
    };
    const auto [left, right] = cells_of(across_, box.x1, box.x2);
    const auto [top, bottom] = cells_of(down_, box.y1, box.y2);
    const size_t columns = columns_;
    const uint32_t* starts =
        starts_.data() + (top + (has_classes_ ? first_row_of(kept.class_id) : 0)) * columns;
    size_t tested = 0;
    for (size_t row = top; row <= bottom; ++row, starts += columns) {
      tested += starts[right + 1] - starts[left] + 2 * kLanes;
      mark(rule, kept, starts[left], starts[right + 1]);
    }
    vectors_left_ -= static_cast<int64_t>(tested / kLanes);
  }

  // Decides as the rule does, for a kept box that takes part and is bounded.
  HWY_INLINE void mark(const Rule& rule, const Kept& kept, size_t first, size_t end) const {
    const Box box = kept.box;
    const bool has_classes = has_classes_;
    const size_t pitch = pitch_;
    Real* const fields = filed(kX1);
    const Tag tag;
    const hn::RebindToSigned<Tag> words;
    const auto x1 = hn::Set(tag, box.x1), y1 = hn::Set(tag, box.y1), x2 = hn::Set(tag, box.x2),
               y2 = hn::Set(tag, box.y2);
    const auto area = hn::Set(tag, Rule::area(box)), threshold = hn::Set(tag, rule.threshold());
    const auto id = hn::Set(words, static_cast<Word>(kept.class_id));
    for (Real* own = fields + first / kLanes * kLanes; own < fields + end; own += kLanes) {
      const auto load = [&](Field field) HWY_ATTR { return hn::Load(tag, own + field * pitch); };
      const auto width = hn::Sub(hn::Min(x2, load(kX2)), hn::Max(x1, load(kX1)));
      const auto height = hn::Sub(hn::Min(y2, load(kY2)), hn::Max(y1, load(kY1)));
      const auto inter = hn::Mul(width, height);
      const auto other = hn::Mul(hn::Sub(load(kX2), load(kX1)), hn::Sub(load(kY2), load(kY1)));
      const auto either = hn::Sub(hn::Add(area, other), inter);
      auto drops = hn::And(hn::And(hn::Gt(width, hn::Zero(tag)), hn::Gt(height, hn::Zero(tag))),
                           hn::Gt(hn::Div(inter, either), threshold));
      if (has_classes) {
        drops = hn::And(drops, hn::RebindMask(tag, hn::Eq(hn::BitCast(words, load(kClass)), id)));
      }
      hn::Store(hn::Or(load(kMark), hn::VecFromMask(tag, drops)), tag, own + kMark * pitch);
    }
  }

  Real reach_ = 0;  // between two positions, as a share of a side
  int64_t vectors_left_ = 0;
  size_t count_ = 0;
  bool has_classes_ = false, is_filed_ = false;
  uint32_t groups_ = 1, rows_ = 1, columns_ = 1;
  Axis across_{}, down_{};
  Real* fields_ = nullptr;
  size_t pitch_ = 0;
  Scratch<Real> memory_;
  Scratch<int64_t> ids_;
  Scratch<uint32_t> slots_, starts_;  // of each candidate, and of each cell
  std::vector<Kept> kept_;
};

}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
