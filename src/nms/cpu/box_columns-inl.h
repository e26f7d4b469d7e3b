// Upright boxes with an array for each number, so that one box tests a vector of others. Compiled
// once for each SIMD target.
#if defined(CULL_NMS_CPU_BOX_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_NMS_CPU_BOX_COLUMNS_INL_H
#undef CULL_NMS_CPU_BOX_COLUMNS_INL_H
#else
#define CULL_NMS_CPU_BOX_COLUMNS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "core/cpu/scratch.h"
#include "nms/cpu/order.h"
#include "nms/inputs.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class BoxColumns {
 public:
  using Rule = boxes::Upright<Real>;
  using Box = typename Rule::Box;
  using Word = std::make_signed_t<sort::KeyOf<Real>>;
  using Tag = hn::CappedTag<Real, 32 / sizeof(Real)>;
  static constexpr size_t kLanes = hn::MaxLanes(Tag());

  enum Field : uint8_t { kX1, kY1, kX2, kY2, kClass, kMark, kFields };

  struct Member {
    Box box;
    Word class_id;
  };

  // Any other box never drops nor is dropped.
  static HWY_INLINE bool takes_part(const Box& box) {
    const Real area = Rule::area(box);
    return (area > 0) & (area < INFINITY);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool has_classes() const { return has_classes_; }
  [[nodiscard]] Real* of(int field) const { return fields_ + field * pitch_; }
  [[nodiscard]] Word class_of(size_t i) const { return bit_cast<Word>(of(kClass)[i]); }
  [[nodiscard]] bool is_marked(size_t i) const { return bit_cast<Word>(of(kMark)[i]) != 0; }

  [[nodiscard]] HWY_INLINE Member operator[](size_t i) const {
    return {{of(kX1)[i], of(kY1)[i], of(kX2)[i], of(kY2)[i]}, has_classes_ ? class_of(i) : 0};
  }

  // Makes room for unmarked boxes, with empty ones to the end of the last vector.
  HWY_INLINE void reset(size_t size, bool has_classes) {
    constexpr size_t kInLine = kCacheLine / sizeof(Real);
    size_ = size, has_classes_ = has_classes;
    pitch_ = ((size / kInLine + 2) | 1) * kInLine;  // odd, so that the arrays share no sets
    fields_ = memory_.room_for(kFields * pitch_);
    std::fill_n(of(kMark), size, 0);
    for (int field = 0; field < kFields; ++field)
      hn::StoreU(hn::Zero(Tag()), Tag(), of(field) + size);
  }

  // Takes candidates from `first` on. Says whether their sizes and class ids are ones that it
  // serves.
  HWY_NOINLINE bool load(const Problem& problem, int64_t image, Order order, size_t first,
                         size_t size) {
    reset(size, static_cast<bool>(problem.classes));
    const View numbers = problem.boxes.numbers.from(0, image);
    const auto gather = [&, fields = fields_, pitch = pitch_](const auto& read) HWY_ATTR {
      for (size_t i = 0; i < size; ++i) {
        const int64_t index = order[first + i];
        for (int field = kX1; field <= kY2; ++field) fields[field * pitch + i] = read(index, field);
      }
    };
    if (numbers.holds<Real>()) {
      gather([=](int64_t index, int field) { return numbers.at<Real>(0, index, field); });
    } else {
      gather([=](int64_t index, int field) { return numbers.real<Real>(0, index, field); });
    }
    const int32_t format = problem.options.box_format;
    const auto to_corners = format == CULL_BOX_XYXY   ? to_corners_from<CULL_BOX_XYXY>
                            : format == CULL_BOX_XYWH ? to_corners_from<CULL_BOX_XYWH>
                                                      : to_corners_from<CULL_BOX_CXCYWH>;
    return to_corners(of(kX1), of(kY1), of(kX2), of(kY2), size) &&
           (!has_classes_ || load_classes(problem.classes, image, order, first));
  }

  // Marks those from `first` to `end` that the rule says `kept` drops, which must take part. Whole
  // vectors also test some boxes on either side.
  HWY_INLINE void mark(const Rule& rule, const Member& kept, size_t first, size_t end) const {
    const Tag tag;
    const hn::RebindToSigned<Tag> words;
    const auto x1 = hn::Set(tag, kept.box.x1), y1 = hn::Set(tag, kept.box.y1);
    const auto x2 = hn::Set(tag, kept.box.x2), y2 = hn::Set(tag, kept.box.y2);
    const auto area = hn::Set(tag, Rule::area(kept.box)),
               threshold = hn::Set(tag, rule.threshold());
    const auto id = hn::Set(words, kept.class_id);
    Real* const fields = fields_;  // copies, which the stores cannot alias
    const size_t pitch = pitch_;
    const bool has_classes = has_classes_;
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

 private:
  // Says whether no box's arithmetic can underflow or overflow.
  template <int32_t kFormat>
  static HWY_NOINLINE bool to_corners_from(Real* HWY_RESTRICT x1, Real* HWY_RESTRICT y1,
                                           Real* HWY_RESTRICT x2, Real* HWY_RESTRICT y2,
                                           size_t size) {
    Word unbounded = 0;
    for (size_t i = 0; i < size; ++i) {
      const Box box = Rule::from_numbers(kFormat, x1[i], y1[i], x2[i], y2[i]);
      x1[i] = box.x1, y1[i] = box.y1, x2[i] = box.x2, y2[i] = box.y2;
      const Real width = box.x2 - box.x1, height = box.y2 - box.y1;
      const Real shorter = lesser(width, height);
      const bool counts = takes_part(box);
      const bool is_extreme =
          (shorter < boxes::kShortestSide) | (width + height > boxes::kLongestSide);
      unbounded |= is_extreme & counts;
    }
    return unbounded == 0;
  }

  // Says whether each id fits a lane.
  HWY_INLINE bool load_classes(View classes, int64_t image, Order order, size_t first) {
    // The bits of small whole floats differ only in their high halves.
    const int shift = is_float(classes.dtype) && sizeof(Word) == 4 ? 32 : 0;
    Real* const ids = of(kClass);
    bool all_fit = true;
    for (size_t i = 0; i < size_; ++i) {
      const int64_t id = class_id(classes, image, order[first + i]);
      const auto word = static_cast<Word>(id >> shift);
      ids[i] = bit_cast<Real>(word);
      all_fit &= int64_t{word} << shift == id;
    }
    return all_fit;
  }

  size_t size_ = 0, pitch_ = 0;
  bool has_classes_ = false;
  Real* fields_ = nullptr;
  Scratch<Real> memory_;
};

}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
