// A set of search rectangles, and the search for those that touch another. Compiled once for each
// SIMD target.
//
// Classes are hashed into lists of search rectangles, which are scanned with vector compares. A
// list that grows long is also filed in the grid (see boxes/grid.h), whose buckets are scanned the
// same way.
#if defined(CULL_BOXES_CPU_RECT_SET_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_BOXES_CPU_RECT_SET_INL_H
#undef CULL_BOXES_CPU_RECT_SET_INL_H
#else
#define CULL_BOXES_CPU_RECT_SET_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "boxes/grid.h"
#include "core/cpu/mask_bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::boxes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using simd::HWY_NAMESPACE::mask_bits;

template <int kWidth>
class alignas(std::min(64, 4 * kWidth)) RectBlock {
 public:
  RectBlock() { x1_.fill(NAN); }

  [[nodiscard]] bool full() const { return size_ == kWidth; }
  [[nodiscard]] std::span<const int32_t> ids() const { return std::span(ids_).first(size_); }

  void push(const SearchRect& rect, int32_t id) {
    x1_[size_] = rect.x1;
    y1_[size_] = rect.y1;
    x2_[size_] = rect.x2;
    y2_[size_] = rect.y2;
    ids_[size_++] = id;
  }

  [[nodiscard]] SearchRect rect(size_t place) const {
    return {x1_[place], y1_[place], x2_[place], y2_[place]};
  }

  // Whether test(id) holds for some rectangle of the block that touches `rect`.
  template <class Test>
  [[nodiscard]] HWY_INLINE bool any(const SearchRect& rect, const Test& test) const {
    const hn::CappedTag<float, kWidth> tag;
    const size_t lanes = hn::Lanes(tag);
    uint64_t touching = 0;
    for (size_t i = 0; i < kWidth; i += lanes) {
      const auto along_x = hn::And(hn::Le(hn::Load(tag, &x1_[i]), hn::Set(tag, rect.x2)),
                                   hn::Ge(hn::Load(tag, &x2_[i]), hn::Set(tag, rect.x1)));
      const auto along_y = hn::And(hn::Le(hn::Load(tag, &y1_[i]), hn::Set(tag, rect.y2)),
                                   hn::Ge(hn::Load(tag, &y2_[i]), hn::Set(tag, rect.y1)));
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

class RectGrid {
 public:
  enum class Finding : uint8_t { kClear, kFound, kGaveUp };

  RectGrid(int32_t most_rects, float least_size_ratio)
      : most_rects_(most_rects), least_size_ratio_(least_size_ratio) {}

  HWY_NOINLINE void insert(const SearchRect& rect, uint32_t class_hash, int32_t id) {
    if (blocks_.empty()) {
      blocks_.emplace_back();
      heads_.resize(most_rects_);
    }
    int32_t* head = &unbounded_;
    if (!rect.is_everywhere()) {
      const Axis::Home x(rect.x1, rect.x2);
      const Axis::Home y(rect.y1, rect.y2);
      x_levels_ |= grid::LevelSet{1} << x.level;
      y_levels_ |= grid::LevelSet{1} << y.level;
      head = &heads_[grid::bucket(x.slot, y.slot, class_hash, most_rects_)];
    }
    if (*head == kEnd || blocks_[*head].full()) {
      blocks_.emplace_back().set_next(*head);
      *head = static_cast<int32_t>(blocks_.size() - 1);
    }
    blocks_[*head].push(rect, id);
  }

  // Gives up on a search of more than most_cells.
  template <class Test>
  [[nodiscard]] Finding search(const SearchRect& rect, uint32_t class_hash, size_t most_cells,
                               const Test& test) {
    const size_t count = find_chains(rect, class_hash, most_cells);
    if (count == kTooMany) return Finding::kGaveUp;
    for (size_t i = 0; i < count; ++i) {
      for (int32_t block = chains_[i]; block != kEnd; block = blocks_[block].next()) {
        if (blocks_[block].any(rect, test)) return Finding::kFound;
      }
    }
    return Finding::kClear;
  }

 private:
  static constexpr size_t kTooMany = SIZE_MAX;

  // Lists in chains_ the blocks to start from, and gives their count or kTooMany.
  HWY_NOINLINE size_t find_chains(const SearchRect& rect, uint32_t class_hash, size_t most_cells) {
    if (rect.is_everywhere()) return kTooMany;
    const size_t columns =
        Axis::list_slots<kMaxSlots>(rect.x1, rect.x2, least_size_ratio_, x_levels_, x_slots_);
    const size_t rows =
        Axis::list_slots<kMaxSlots>(rect.y1, rect.y2, least_size_ratio_, y_levels_, y_slots_);
    if (columns > kMaxSlots || rows > kMaxSlots || columns * rows > most_cells) return kTooMany;
    // Collecting the chains first lets their cache misses overlap, and skips empty ones unbranched.
    chains_[0] = unbounded_;
    size_t count = unbounded_ != kEnd;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        const int32_t head =
            heads_[grid::bucket(x_slots_[column], y_slots_[row], class_hash, most_rects_)];
        chains_[count] = head;
        count += head != kEnd;
      }
    }
    for (size_t i = 0; i < count; ++i) {
      const auto* const block = reinterpret_cast<const char*>(&blocks_[chains_[i]]);
      for (size_t byte = 0; byte < sizeof(Block); byte += 64) __builtin_prefetch(block + byte);
    }
    return count;
  }
  // Large cells: looking one up costs more than comparing a block of rectangles.
  using Axis = grid::Axis<3>;
  using Block = RectBlock<8>;
  static constexpr size_t kMaxSlots = 64;
  static constexpr int32_t kEnd = 0;  // block 0 is a placeholder

  uint32_t most_rects_;
  float least_size_ratio_;
  grid::LevelSet x_levels_ = 0;
  grid::LevelSet y_levels_ = 0;
  int32_t unbounded_ = kEnd;  // heads the rectangles that are everywhere
  std::vector<int32_t> heads_;
  std::vector<Block> blocks_;
  uint32_t x_slots_[kMaxSlots + 1], y_slots_[kMaxSlots + 1];
  std::array<int32_t, kMaxSlots * kMaxSlots + 1> chains_;
};

// A rectangle's id is the count of those inserted before it.
class RectSet {
 public:
  HWY_NOINLINE RectSet(int32_t most_rects, float least_size_ratio, bool has_classes)
      : lists_(has_classes ? std::clamp(most_rects / kRectsPerList, 1, kMostLists) : 1),
        grid_(most_rects, least_size_ratio) {
    class_hashes_.reserve(std::min(most_rects, kFirstReserve));
  }
  RectSet(const RectSet&) = delete;
  RectSet& operator=(const RectSet&) = delete;
  HWY_NOINLINE ~RectSet() = default;

  HWY_NOINLINE void insert(const SearchRect& rect, uint32_t class_hash) {
    List& list = list_of(class_hash);
    if (list.empty() || list.back().full()) {
      if (list.size() == kScanBlocksUpTo) file_in_grid(list);
      list.emplace_back();
    }
    const auto id = static_cast<int32_t>(class_hashes_.size());
    class_hashes_.push_back(class_hash);
    list.back().push(rect, id);
    if (list.size() > kScanBlocksUpTo) grid_.insert(rect, class_hash, id);
  }

  // Whether test(id) holds for some rectangle that touches `rect`. The test may meet an id twice,
  // and ids of other classes too.
  template <class Test>
  HWY_INLINE bool any(const SearchRect& rect, uint32_t class_hash, const Test& test) {
    const List& list = list_of(class_hash);
    if (list.size() > kScanBlocksUpTo) {
      const auto finding = grid_.search(rect, class_hash, list.size(), test);
      if (finding != RectGrid::Finding::kGaveUp) return finding == RectGrid::Finding::kFound;
    }
    for (const ListBlock& block : list) {
      if (block.any(rect, test)) return true;
    }
    return false;
  }

  // Every id that `any` would test. The result lasts until the next call.
  HWY_NOINLINE std::span<const int32_t> touching(const SearchRect& rect, uint32_t class_hash) {
    touching_.clear();
    any(rect, class_hash, [&](int32_t id) {
      touching_.push_back(id);
      return false;
    });
    return touching_;
  }

  static constexpr int32_t kFirstReserve = 256;

 private:
  using ListBlock = RectBlock<32>;
  using List = std::vector<ListBlock>;

  // A scan of this many blocks takes as long as a search of the grid.
  static constexpr size_t kScanBlocksUpTo = 32;
  static constexpr int32_t kRectsPerList = 128;
  static constexpr int32_t kMostLists = 128;

  List& list_of(uint32_t class_hash) { return lists_[uint64_t{class_hash} * lists_.size() >> 32]; }

  void file_in_grid(const List& list) {
    for (const ListBlock& block : list) {
      for (size_t place = 0; const int32_t id : block.ids()) {
        grid_.insert(block.rect(place++), class_hashes_[id], id);
      }
    }
  }

  std::vector<List> lists_;
  std::vector<uint32_t> class_hashes_;  // by id
  std::vector<int32_t> touching_;
  RectGrid grid_;
};

}  // namespace cull::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
