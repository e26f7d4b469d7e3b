// The grid of kept boxes (see nms/grid.h) as linked lists that take no locks.
#pragma once

#include "nms/cuda/candidates.cuh"

namespace cull::nms {

enum class Finding { kClear, kDropped, kGaveUp };

template <class Shape>
class KeptGrid {
 public:
  using Box = typename Shape::Box;

  // `levels` is a snapshot of the image's: lanes that share a search must number its cells alike.
  __device__ KeptGrid(const Shape& shape, const Candidates<Box>& image, int32_t candidates,
                      const grid::LevelSet* levels)
      : shape_(shape),
        image_(image),
        levels_(levels),
        buckets_(static_cast<uint32_t>(candidates) * kBucketsPerCandidate) {}

  __device__ void insert(int32_t position, const Box& box, int64_t class_id) const {
    const Core core = shape_.core(box);
    if (core.is_nowhere()) return;
    int32_t* head = &image_.state->unbounded;
    if (!core.is_everywhere()) {
      const Axis::Home x(core.x1, core.x2);
      const Axis::Home y(core.y1, core.y2);
      head = &image_.buckets[grid::bucket(x.slot, y.slot, grid::hash_class(class_id), buckets_)];
      mark_level(0, x.level);
      mark_level(1, y.level);
    }
    const int32_t next = live(*head).exchange(position, cuda::memory_order_relaxed);
    live(image_.next[position]).store(next, cuda::memory_order_relaxed);
  }

  // One of `lanes` shares of the search for a kept box that drops this one. It gives up after
  // `steps` loads, so that a crowded or vast search costs no more than a scan of all kept boxes.
  [[nodiscard]] __device__ Finding search(const Box& box, int64_t class_id, int lane, int lanes,
                                          int steps) const {
    const Core core = shape_.core(box);
    if (core.is_nowhere()) return Finding::kClear;
    if (core.is_everywhere()) return Finding::kGaveUp;
    const Axis::Search x(core.x1, core.x2, shape_.least_size_ratio(), levels_[0]);
    const Axis::Search y(core.y1, core.y2, shape_.least_size_ratio(), levels_[1]);
    const int32_t columns = x.count();
    const int64_t cells = int64_t{columns} * y.count();
    if (cells > int64_t{steps} * lanes) return Finding::kGaveUp;

    for (int32_t cell = lane; cell <= cells; cell += lanes, --steps) {
      int32_t* head = &image_.state->unbounded;
      if (cell < cells) {
        head = &image_.buckets[grid::bucket(x.slot_at(cell % columns), y.slot_at(cell / columns),
                                            grid::hash_class(class_id), buckets_)];
      }
      for (int32_t position = live(*head).load(cuda::memory_order_relaxed);
           position != kEndOfList;) {
        if (--steps < 0) return Finding::kGaveUp;
        const auto link = live(image_.next[position]);
        int32_t next = link.load(cuda::memory_order_relaxed);
        if (shape_.drops(image_.boxes[position], box) && image_.class_at(position) == class_id) {
          return Finding::kDropped;
        }
        while (next == kNotYet) next = link.load(cuda::memory_order_relaxed);  // being inserted
        position = next;
      }
    }
    return Finding::kClear;
  }

 private:
  // Small cells: lanes look up cells side by side, but each walks a list one load at a time.
  using Axis = grid::Axis<1>;

  __device__ void mark_level(int axis, int level) const {
    const grid::LevelSet bit = grid::LevelSet{1} << level;
    if ((levels_[axis] & bit) == 0) {
      live(image_.state->levels[axis]).fetch_or(bit, cuda::memory_order_relaxed);
    }
  }

  const Shape& shape_;
  const Candidates<Box>& image_;
  const grid::LevelSet* levels_;
  uint32_t buckets_;
};

}  // namespace cull::nms
