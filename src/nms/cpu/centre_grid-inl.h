// Boxes in the order of the cells that hold their centres. Compiled once for each SIMD target.
#if defined(CULL_NMS_CPU_CENTRE_GRID_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_NMS_CPU_CENTRE_GRID_INL_H
#undef CULL_NMS_CPU_CENTRE_GRID_INL_H
#else
#define CULL_NMS_CPU_CENTRE_GRID_INL_H
#endif

#include <limits>

#include "boxes/grid.h"
#include "core/cpu/batches.h"
#include "nms/cpu/box_columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {

template <class Real>
class CentreGrid {
 public:
  using Columns = BoxColumns<Real>;

  [[nodiscard]] const Columns& filed() const { return filed_; }
  [[nodiscard]] size_t slot_of(size_t box) const { return slots_.data()[box]; }

  HWY_NOINLINE void file(const Columns& given) {
    const size_t count = given.size();
    choose_cells(given);
    const Real *const x1 = given.of(Columns::kX1), *const y1 = given.of(Columns::kY1);
    const Real *const x2 = given.of(Columns::kX2), *const y2 = given.of(Columns::kY2);
    uint32_t* const HWY_RESTRICT slots = slots_.room_for(count);
    const Axis across = across_, down = down_;  // copies, which the stores cannot alias
    const uint32_t columns = columns_, cells = groups_ * rows_ * columns;
    for (size_t i = 0; i < count; ++i) {
      slots[i] = down.cell_of(y1[i] + y2[i]) * columns + across.cell_of(x1[i] + x2[i]);
    }
    for (size_t i = 0; groups_ > 1 && i < count; ++i)
      slots[i] += first_row_of(given.class_of(i)) * columns;
    uint32_t* const ends = starts_.room_for(cells + 1) + 1;
    ends[-1] = 0;
    const auto cell_of = [slots](size_t i) { return slots[i]; };
    filed_.reset(count, given.has_classes());
    Real* const target = filed_.of(0);
    const ptrdiff_t pitch = filed_.of(1) - target;
    sort_by_bucket(ends, cells, count, cell_of,
                   [=, has_classes = given.has_classes()](size_t i, size_t slot) {
                     slots[i] = slot;
                     const auto move = [&](int field) {
                       target[field * pitch + slot] = x1[field * pitch + i];
                     };
                     for (int field = Columns::kX1; field <= Columns::kY2; ++field) move(field);
                     if (has_classes) move(Columns::kClass);
                   });
  }

  // Calls visit(first, end) for stretches of slots. They hold each box of the class whose centre is
  // nearer than `reach` times half of this box's side, on both axes.
  template <class Visit>
  HWY_INLINE void for_each_near(const typename Columns::Member& member, Real reach,
                                const Visit& visit) const {
    const auto cells_of = [reach](const Axis& axis, Real start, Real end) HWY_ATTR {
      const Real position = start + end;
      const Real rounding = std::abs(position) * 4 * std::numeric_limits<Real>::epsilon();
      const Real distance = (end - start) * reach + rounding;
      return std::pair<size_t, size_t>(axis.cell_of(position - distance),
                                       axis.cell_of(position + distance));
    };
    const auto [left, right] = cells_of(across_, member.box.x1, member.box.x2);
    const auto [top, bottom] = cells_of(down_, member.box.y1, member.box.y2);
    const size_t columns = columns_, first_row = groups_ > 1 ? first_row_of(member.class_id) : 0;
    const uint32_t* starts = starts_.data() + (first_row + top) * columns;
    for (size_t row = top; row <= bottom; ++row, starts += columns)
      visit(starts[left], starts[right + 1]);
  }

 private:
  static constexpr size_t kLanes = Columns::kLanes;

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

  // The least and greatest position of the boxes that take part, and the sum of their sides.
  struct Spread {
    Real low, high, sides;
  };

  static HWY_INLINE Spread spread_of(const Real* starts, const Real* ends, size_t count) {
    const typename Columns::Tag tag;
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

  // A search pays for each row that it enters and for each box in it, so rows are few, and columns
  // many. Each group of classes has its own rows.
  HWY_INLINE void choose_cells(const Columns& given) {
    constexpr size_t kMostGroups = 128, kInGroup = 16, kInCell = 2, kMostOnAxis = 1 << 20;
    constexpr double kBoxesLikeARow = 24;
    const size_t count = given.size();
    const Spread x = spread_of(given.of(Columns::kX1), given.of(Columns::kX2), count);
    const Spread y = spread_of(given.of(Columns::kY1), given.of(Columns::kY2), count);
    groups_ = given.has_classes() ? std::clamp<size_t>(count / kInGroup, 1, kMostGroups) : 1;
    const size_t cells = std::max<size_t>(count / kInCell / groups_, 1);
    const double tallness =
        (double{y.high} - y.low) * x.sides / ((double{x.high} - x.low) * y.sides);
    const double rows = std::sqrt(count * tallness / (kBoxesLikeARow * std::sqrt(groups_)));
    rows_ =
        rows > 1 ? static_cast<uint32_t>(std::min<double>(rows, std::min(cells, kMostOnAxis))) : 1;
    columns_ = std::min(cells / rows_, kMostOnAxis);
    across_ = Axis(x.low, x.high, columns_), down_ = Axis(y.low, y.high, rows_);
  }

  [[nodiscard]] HWY_INLINE uint32_t first_row_of(int64_t class_id) const {
    return (uint64_t{boxes::grid::hash_class(class_id)} * groups_ >> 32) * rows_;
  }

  uint32_t groups_ = 1, rows_ = 1, columns_ = 1;
  Axis across_{}, down_{};
  Columns filed_;
  Scratch<uint32_t> slots_, starts_;  // of each box, and of each cell
};

}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
