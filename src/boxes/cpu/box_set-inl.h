// A set of boxes, and the search for those near another. Compiled once for each SIMD target.
#if defined(CULL_BOXES_CPU_BOX_SET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_BOXES_CPU_BOX_SET_INL_H
#undef CULL_BOXES_CPU_BOX_SET_INL_H
#else
#define CULL_BOXES_CPU_BOX_SET_INL_H
#endif

#include "boxes/box_rule.h"
#include "boxes/cpu/rect_set-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::boxes::HWY_NAMESPACE {

// Each box has a number of the caller's choice.
template <BoxRule Rule>
class BoxSet {
 public:
  using Box = typename Rule::Box;

  BoxSet(const Rule& rule, int32_t most_boxes, bool has_classes)
      : rule_(rule), rects_(most_boxes, rule.least_size_ratio(), has_classes) {
    members_.reserve(std::min(most_boxes, RectSet::kFirstReserve));
  }

  void add(const Box& box, int64_t class_id, int32_t number) {
    const SearchRect rect = rule_.search_rect(box);
    if (!rect.is_nowhere()) insert({box, class_id, number}, rect);
  }

  // Whether no member drops the box. It is then added, and with `always` in any case.
  HWY_INLINE bool offer(const Box& box, int64_t class_id, int32_t number, bool always) {
    const SearchRect rect = rule_.search_rect(box);
    if (rect.is_nowhere()) return true;
    const auto drops = [&](int32_t id) {
      return members_[id].class_id == class_id && rule_.drops(members_[id].box, box);
    };
    const bool dropped = rects_.any(rect, grid::hash_class(class_id), drops);
    if (!dropped || always) insert({box, class_id, number}, rect);
    return !dropped;
  }

  // Calls visit(a member's box, its number), perhaps more than once, for each member of the class
  // that may drop `box`.
  template <class Visit>
  void for_each_near(const Box& box, int64_t class_id, const Visit& visit) {
    const SearchRect rect = rule_.search_rect(box);
    if (rect.is_nowhere()) return;
    for (const int32_t id : rects_.touching(rect, grid::hash_class(class_id))) {
      if (members_[id].class_id == class_id) visit(members_[id].box, members_[id].number);
    }
  }

 private:
  struct Member {
    Box box;
    int64_t class_id;
    int32_t number;
  };

  HWY_NOINLINE void insert(const Member& member, const SearchRect& rect) {
    members_.push_back(member);
    rects_.insert(rect, grid::hash_class(member.class_id));
  }

  const Rule rule_;
  std::vector<Member> members_;  // by id
  RectSet rects_;
};

}  // namespace cull::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
