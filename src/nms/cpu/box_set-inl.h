// A set of boxes, and the search for those near another. Compiled once for each SIMD target.
//
// Classes are hashed into lists of cores, which are scanned with vector compares. A list that
// grows long is also filed in the grid (see nms/grid.h), whose buckets are scanned the same way.
#if defined(CULL_NMS_CPU_BOX_SET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_NMS_CPU_BOX_SET_INL_H
#undef CULL_NMS_CPU_BOX_SET_INL_H
#else
#define CULL_NMS_CPU_BOX_SET_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/cpu/mask_bits-inl.h"
#include "nms/grid.h"

HWY_BEFORE_NAMESPACE();
namespace cull::nms::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::mask_bits;

template <int kWidth>
class alignas(std::min(64, 4 * kWidth)) CoreBlock {
 public:
  CoreBlock() { x1_.fill(NAN); }

  [[nodiscard]] bool full() const { return size_ == kWidth; }
  [[nodiscard]] std::span<const int32_t> ids() const { return std::span(ids_).first(size_); }

  void push(const Core& core, int32_t id) {
    x1_[size_] = core.x1;
    y1_[size_] = core.y1;
    x2_[size_] = core.x2;
    y2_[size_] = core.y2;
    ids_[size_++] = id;
  }

  // Whether test(id) holds for some core that touches this one.
  template <class Test>
  [[nodiscard]] HWY_INLINE bool any(const Core& core, const Test& test) const {
    const hn::CappedTag<float, kWidth> tag;
    const size_t lanes = hn::Lanes(tag);
    uint64_t touching = 0;
    for (size_t i = 0; i < kWidth; i += lanes) {
      const auto along_x = hn::And(hn::Le(hn::Load(tag, &x1_[i]), hn::Set(tag, core.x2)),
                                   hn::Ge(hn::Load(tag, &x2_[i]), hn::Set(tag, core.x1)));
      const auto along_y = hn::And(hn::Le(hn::Load(tag, &y1_[i]), hn::Set(tag, core.y2)),
                                   hn::Ge(hn::Load(tag, &y2_[i]), hn::Set(tag, core.y1)));
      touching |= mask_bits(tag, hn::And(along_x, along_y)) << i;
    }
    for (; touching != 0; touching &= touching - 1) {
      if (test(ids_[lowest_bit(touching)])) return true;
    }
    return false;
  }

  // For chaining blocks.
  [[nodiscard]] int32_t next() const { return next_; }
  void set_next(int32_t block) { next_ = block; }

 private:
  std::array<float, kWidth> x1_, y1_{}, x2_{}, y2_{};
  std::array<int32_t, kWidth> ids_{};
  int32_t size_ = 0;
  int32_t next_ = 0;
};

class CoreGrid {
 public:
  enum class Finding : uint8_t { kClear, kFound, kGaveUp };

  CoreGrid(int32_t most_cores, float least_size_ratio)
      : most_cores_(most_cores), least_size_ratio_(least_size_ratio) {}

  void insert(const Core& core, uint32_t class_hash, int32_t id) {
    if (blocks_.empty()) {
      blocks_.emplace_back();
      heads_.resize(most_cores_);
    }
    int32_t* head = &unbounded_;
    if (!core.is_everywhere()) {
      const Axis::Home x(core.x1, core.x2);
      const Axis::Home y(core.y1, core.y2);
      x_levels_ |= grid::LevelSet{1} << x.level;
      y_levels_ |= grid::LevelSet{1} << y.level;
      head = &heads_[grid::bucket(x.slot, y.slot, class_hash, most_cores_)];
    }
    if (*head == kEnd || blocks_[*head].full()) {
      blocks_.emplace_back().set_next(*head);
      *head = static_cast<int32_t>(blocks_.size() - 1);
    }
    blocks_[*head].push(core, id);
  }

  // Gives up on a search of more than most_cells.
  template <class Test>
  [[nodiscard]] Finding search(const Core& core, uint32_t class_hash, size_t most_cells,
                               const Test& test) {
    if (core.is_everywhere()) return Finding::kGaveUp;
    const size_t columns =
        Axis::list_slots<kMaxSlots>(core.x1, core.x2, least_size_ratio_, x_levels_, x_slots_);
    const size_t rows =
        Axis::list_slots<kMaxSlots>(core.y1, core.y2, least_size_ratio_, y_levels_, y_slots_);
    if (columns > kMaxSlots || rows > kMaxSlots || columns * rows > most_cells) {
      return Finding::kGaveUp;
    }
    // Collecting the chains first lets their cache misses overlap, and skips empty ones unbranched.
    chains_[0] = unbounded_;
    size_t count = unbounded_ != kEnd;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        const int32_t head =
            heads_[grid::bucket(x_slots_[column], y_slots_[row], class_hash, most_cores_)];
        chains_[count] = head;
        count += head != kEnd;
      }
    }
    for (size_t i = 0; i < count; ++i) {
      const auto* const block = reinterpret_cast<const char*>(&blocks_[chains_[i]]);
      for (size_t byte = 0; byte < sizeof(Block); byte += 64) __builtin_prefetch(block + byte);
    }
    for (size_t i = 0; i < count; ++i) {
      for (int32_t block = chains_[i]; block != kEnd; block = blocks_[block].next()) {
        if (blocks_[block].any(core, test)) return Finding::kFound;
      }
    }
    return Finding::kClear;
  }

 private:
  // Large cells: looking one up costs more than comparing a block of cores.
  using Axis = grid::Axis<3>;
  using Block = CoreBlock<8>;
  static constexpr size_t kMaxSlots = 64;
  static constexpr int32_t kEnd = 0;  // block 0 is a placeholder

  uint32_t most_cores_;
  float least_size_ratio_;
  grid::LevelSet x_levels_ = 0;
  grid::LevelSet y_levels_ = 0;
  int32_t unbounded_ = kEnd;  // heads the cores that are everywhere
  std::vector<int32_t> heads_;
  std::vector<Block> blocks_;
  uint32_t x_slots_[kMaxSlots + 1], y_slots_[kMaxSlots + 1];
  std::array<int32_t, kMaxSlots * kMaxSlots + 1> chains_;
};

// Each box has a number of the caller's choice.
template <class Shape>
class BoxSet {
 public:
  using Box = typename Shape::Box;

  BoxSet(const Shape& shape, int32_t most_boxes, bool has_classes)
      : shape_(shape),
        lists_(has_classes ? std::clamp(most_boxes / kBoxesPerList, 1, kMostLists) : 1),
        grid_(most_boxes, shape.least_size_ratio()) {
    members_.reserve(std::min(most_boxes, kFirstReserve));
  }

  void add(const Box& box, int64_t class_id, int32_t number) {
    const Core core = shape_.core(box);
    if (!core.is_nowhere()) insert({box, class_id, number}, core);
  }

  // Adds the box unless a member drops it.
  HWY_INLINE bool offer(const Box& box, int64_t class_id, int32_t number) {
    const Core core = shape_.core(box);
    if (core.is_nowhere()) return true;
    if (any(core, class_id, [&](const Member& kept) { return shape_.drops(kept.box, box); })) {
      return false;
    }
    insert({box, class_id, number}, core);
    return true;
  }

  // Calls visit(its box, its number), perhaps more than once, for each member of the class that may
  // drop this box.
  template <class Visit>
  void for_each_near(const Box& box, int64_t class_id, const Visit& visit) {
    const Core core = shape_.core(box);
    if (core.is_nowhere()) return;
    any(core, class_id, [&](const Member& member) {
      visit(member.box, member.number);
      return false;
    });
  }

 private:
  struct Member {
    Box box;
    int64_t class_id;
    int32_t number;
  };
  using ListBlock = CoreBlock<32>;
  using List = std::vector<ListBlock>;

  // A scan of this many blocks takes as long as a search of the grid.
  static constexpr size_t kScanBlocksUpTo = 32;
  static constexpr int32_t kBoxesPerList = 128;
  static constexpr int32_t kMostLists = 128;
  static constexpr int32_t kFirstReserve = 256;

  List& list_of(uint32_t class_hash) { return lists_[uint64_t{class_hash} * lists_.size() >> 32]; }

  template <class Test>
  HWY_INLINE bool any(const Core& core, int64_t class_id, const Test& test) {
    const uint32_t class_hash = grid::hash_class(class_id);
    const List& list = list_of(class_hash);
    const auto passes = [&](int32_t id) {
      return members_[id].class_id == class_id && test(members_[id]);
    };
    if (list.size() > kScanBlocksUpTo) {
      const auto finding = grid_.search(core, class_hash, list.size(), passes);
      if (finding != CoreGrid::Finding::kGaveUp) return finding == CoreGrid::Finding::kFound;
    }
    for (const ListBlock& block : list) {
      if (block.any(core, passes)) return true;
    }
    return false;
  }

  HWY_NOINLINE void insert(const Member& member, const Core& core) {
    const uint32_t class_hash = grid::hash_class(member.class_id);
    List& list = list_of(class_hash);
    if (list.empty() || list.back().full()) {
      if (list.size() == kScanBlocksUpTo) file_in_grid(list);
      list.emplace_back();
    }
    const auto id = static_cast<int32_t>(members_.size());
    members_.push_back(member);
    list.back().push(core, id);
    if (list.size() > kScanBlocksUpTo) grid_.insert(core, class_hash, id);
  }

  void file_in_grid(const List& list) {
    for (const ListBlock& block : list) {
      for (const int32_t id : block.ids()) {
        grid_.insert(shape_.core(members_[id].box), grid::hash_class(members_[id].class_id), id);
      }
    }
  }

  const Shape shape_;
  std::vector<Member> members_;
  std::vector<List> lists_;
  CoreGrid grid_;
};

}  // namespace cull::nms::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
