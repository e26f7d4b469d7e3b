// The grid of kept boxes (see boxes/grid.h) as linked lists that take no locks.
#pragma once

#include "nms/cuda/candidates.cuh"

namespace cull::nms {

enum class Finding { kClear, kDropped, kGaveUp };

// Where one box's search looks: every pairing of an x slot and a y slot.
struct SearchArea {
  static constexpr int kMaxSlots = kMostSearchedSlots;

  uint32_t slots[2][kMaxSlots + 1];
  uint16_t counts[2];

  [[nodiscard]] __device__ bool too_wide() const { return max(counts[0], counts[1]) > kMaxSlots; }
};

template <boxes::BoxRule Rule>
class KeptGrid {
 public:
  using Box = typename Rule::Box;

  __device__ KeptGrid(const Rule& rule, const Candidates<Box>& image, int32_t candidates)
      : rule_(rule),
        image_(image),
        buckets_(static_cast<uint32_t>(candidates) * kBucketsPerCandidate) {}

  __device__ void insert(int32_t position, const Box& box, int64_t class_id) const {
    const boxes::SearchRect rect = rule_.search_rect(box);
    if (rect.is_nowhere()) return;
    int32_t* head = &image_.state->unbounded;
    boxes::grid::LevelSet new_levels[2] = {};
    if (!rect.is_everywhere()) {
      const Axis::Home x(rect.x1, rect.x2);
      const Axis::Home y(rect.y1, rect.y2);
      head = &image_.buckets[boxes::grid::bucket(x.slot, y.slot, boxes::grid::hash_class(class_id),
                                                 buckets_)];
      new_levels[0] = boxes::grid::LevelSet{1} << x.level;
      new_levels[1] = boxes::grid::LevelSet{1} << y.level;
    }
    const int32_t next = live(*head).exchange(position, cuda::memory_order_relaxed);
    for (int axis = 0; axis < 2; ++axis) {
      new_levels[axis] &= ~levels(axis).load(cuda::memory_order_relaxed);
    }
    live(image_.next[position]).store(next, cuda::memory_order_relaxed);
    for (int axis = 0; axis < 2; ++axis) {
      if (new_levels[axis] != 0) {
        levels(axis).fetch_or(new_levels[axis], cuda::memory_order_relaxed);
      }
    }
  }

  __device__ void plan_search(const Box& box, int axis, SearchArea& area) const {
    const boxes::grid::LevelSet occupied = levels(axis).load(cuda::memory_order_relaxed);
    const boxes::SearchRect rect = rule_.search_rect(box);
    int count = rect.is_nowhere() ? 0 : SearchArea::kMaxSlots + 1;
    if (!rect.is_nowhere() && !rect.is_everywhere()) {
      count = Axis::list_slots<SearchArea::kMaxSlots>(
          axis == 0 ? rect.x1 : rect.y1, axis == 0 ? rect.x2 : rect.y2, rule_.least_size_ratio(),
          occupied, area.slots[axis]);
    }
    area.counts[axis] = count;
  }

  // Looks for a kept box that drops own_box. Call from the whole warp: each `lanes` neighbouring
  // lanes share one box's search, and all stop when one has an answer. A search gives up after
  // `steps` loads a lane, so that a crowded or vast search costs little more than a scan of all
  // kept boxes.
  [[nodiscard]] __device__ Finding search(bool wanted, const SearchArea& area, const Box& own_box,
                                          int64_t class_id, int lanes, int steps) const {
    const Box box = own_box;
    const uint32_t class_hash = boxes::grid::hash_class(class_id);
    const uint32_t cells = area.counts[0] * area.counts[1];
    const uint32_t group = (kAllLanes >> (kWarpSize - lanes)) << (threadIdx.x % kWarpSize & -lanes);
    const bool too_wide = area.too_wide();
    Finding finding = wanted && too_wide ? Finding::kGaveUp : Finding::kClear;

    uint32_t cell = threadIdx.x & (lanes - 1);
    int32_t position = kEndOfList;
    for (bool active = wanted && !too_wide; __any_sync(kAllLanes, active); --steps) {
      if (active && position == kEndOfList && cell <= cells) {
        position = live(head_of(area, cell, class_hash)).load(cuda::memory_order_relaxed);
        cell += lanes;
      }
      if (active && position != kEndOfList) {
        const int32_t next = live(image_.next[position]).load(cuda::memory_order_relaxed);
        if (rule_.drops(image_.boxes[position], box) && image_.class_at(position) == class_id) {
          finding = Finding::kDropped;
        }
        if (next != kNotYet) position = next;  // or else the box is being filed: look again
      }
      active &= position != kEndOfList || cell <= cells;
      if (active && steps <= 0 && finding == Finding::kClear) finding = Finding::kGaveUp;
      active &= (__ballot_sync(kAllLanes, finding != Finding::kClear) & group) == 0;
    }
    return finding;
  }

  // For one thread, once all kept boxes are filed: calls visit(position) for each that may drop
  // `box`. Gives false, perhaps part of the way through, rather than take more than `steps` loads.
  template <class Visit>
  [[nodiscard]] __device__ bool for_each_near(const Box& box, int64_t class_id, int steps,
                                              const Visit& visit) const {
    SearchArea area;
    for (int axis = 0; axis < 2; ++axis) plan_search(box, axis, area);
    const int cells = area.counts[0] * area.counts[1];
    steps -= cells;
    if (area.too_wide() || steps < 0) return false;
    for (int cell = 0; cell <= cells; ++cell) {
      int32_t position = head_of(area, cell, boxes::grid::hash_class(class_id));
      for (; position != kEndOfList; position = image_.next[position]) {
        if (--steps < 0) return false;
        visit(position);
      }
    }
    return true;
  }

 private:
  using Axis = boxes::grid::Axis<kGridCellShift>;

  // The cell past the last stands for the search rectangles that are everywhere.
  [[nodiscard]] __device__ __forceinline__ int32_t& head_of(const SearchArea& area, uint32_t cell,
                                                            uint32_t class_hash) const {
    const uint32_t columns = area.counts[0];
    if (cell == columns * area.counts[1]) return image_.state->unbounded;
    return image_.buckets[boxes::grid::bucket(area.slots[0][cell % columns],
                                              area.slots[1][cell / columns], class_hash, buckets_)];
  }

  __device__ auto levels(int axis) const { return live(image_.state->levels[axis]); }

  const Rule& rule_;
  const Candidates<Box>& image_;
  uint32_t buckets_;
};

}  // namespace cull::nms
