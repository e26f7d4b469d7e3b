// The grid of kept boxes (see boxes/grid.h) as linked lists that take no locks.
#pragma once

#include "nms/cuda/candidates.cuh"
#include "nms/cuda/tile.cuh"

namespace cull::nms {

enum class Finding { kClear, kDropped, kGaveUp };

// Where one box's search looks: every pairing of an x slot and a y slot.
struct SearchArea {
  static constexpr int kMaxSlots = kMostSearchedSlots;

  uint32_t slots[2][kMaxSlots + 1];
  uint16_t counts[2];

  [[nodiscard]] __device__ bool too_wide() const { return max(counts[0], counts[1]) > kMaxSlots; }
};

template <boxes::BoxRule Rule, class Image>
class KeptGrid {
 public:
  using Box = typename Rule::Box;

  __device__ KeptGrid(const Rule& rule, const Image& image) : rule_(rule), image_(image) {}

  __device__ void insert(int32_t position, const Box& box, int64_t class_id) const {
    const boxes::SearchRect rect = rule_.search_rect(box);
    if (rect.is_nowhere()) return;
    int32_t* head = &image_.state->unbounded;
    boxes::grid::LevelSet new_levels[2] = {};
    if (!rect.is_everywhere()) {
      const Axis::Home x(rect.x1, rect.x2);
      const Axis::Home y(rect.y1, rect.y2);
      head = &image_.buckets[boxes::grid::bucket(x.slot, y.slot, boxes::grid::hash_class(class_id),
                                                 image_.bucket_count)];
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

  // Where lists are long, a search should start in the box's own cell, which mostly ends it.
  __device__ void start_at_home(const Box& box, int axis, SearchArea& area) const {
    const boxes::SearchRect rect = rule_.search_rect(box);
    const Axis::Home home(axis == 0 ? rect.x1 : rect.y1, axis == 0 ? rect.x2 : rect.y2);
    uint32_t* const slots = area.slots[axis];
    const int count = area.counts[axis] <= SearchArea::kMaxSlots ? area.counts[axis] : 0;
    CULL_NO_UNROLL
    for (int i = 1; i < count; ++i) {
      if (slots[i] == home.slot) slots[i] = slots[0], slots[0] = home.slot;
    }
  }

  // Calls found(position) for kept boxes that drop own_box, until that gives true. Call from the
  // whole warp: each `lanes` neighbouring lanes share one box's search, and all stop when one has
  // an answer. A search gives up after `steps` loads a lane, so that a crowded or vast search costs
  // little more than a scan of all kept boxes.
  template <class Found>
  [[nodiscard]] __device__ Finding search(bool wanted, const SearchArea& area, const Box& own_box,
                                          int64_t class_id, int lanes, int steps,
                                          const Found& found) const {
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
        if (rule_.drops(image_.box_at(position), box) && image_.class_at(position) == class_id &&
            found(position)) {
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

  // Call from the whole block, to search for each of a tile's rows. `areas` has room for all. Calls
  // found(row, position) as `search` does, and gives the finding for row_of_thread().
  template <class Found>
  [[nodiscard]] __device__ __forceinline__ Finding search_rows(const Tile<Rule>& tile, int rows,
                                                               Rows wanted, int32_t filed,
                                                               bool has_long_lists,
                                                               SearchArea* areas,
                                                               const Found& found) const {
    // The block's last threads plan, while its first build the tile.
    for (int item = blockDim.x - 1 - threadIdx.x; item < 2 * rows; item += blockDim.x) {
      plan_search(tile.box(item / 2), item % 2, areas[item / 2]);
      if (has_long_lists) start_at_home(tile.box(item / 2), item % 2, areas[item / 2]);
    }
    __syncthreads();
    const int lanes = blockDim.x / kTileRows;
    const int row = row_of_thread();
    return search(has(wanted, row), areas[row], tile.box(row), tile.class_id(row), lanes,
                  (kLeastGridStepsPerRow + filed / kScannedPerGridStep) / lanes,
                  [&](int32_t position) { return found(row, position); });
  }

  [[nodiscard]] __device__ static int row_of_thread() {
    return threadIdx.x / (blockDim.x / kTileRows);
  }

 private:
  using Axis = boxes::grid::Axis<kGridCellShift>;

  // The cell past the last stands for the search rectangles that are everywhere.
  [[nodiscard]] __device__ __forceinline__ int32_t& head_of(const SearchArea& area, uint32_t cell,
                                                            uint32_t class_hash) const {
    const uint32_t columns = area.counts[0];
    if (cell == columns * area.counts[1]) return image_.state->unbounded;
    return image_
        .buckets[boxes::grid::bucket(area.slots[0][cell % columns], area.slots[1][cell / columns],
                                     class_hash, image_.bucket_count)];
  }

  __device__ auto levels(int axis) const { return live(image_.state->levels[axis]); }

  const Rule& rule_;
  const Image& image_;
};

}  // namespace cull::nms
