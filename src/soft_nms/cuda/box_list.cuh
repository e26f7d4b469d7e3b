// Up to kWindowRows boxes in shared memory, and a search among them by place and class.
//
// Each axis is cut into 32 strips, at the edges of some of the boxes, so that any scale or density
// will do. For each strip a table has a bit for each row that starts before the strip's end, and
// another for each that ends after its start. A search is then an AND of five sets of bits.
#pragma once

#include "boxes/box_rule.h"
#include "core/cuda/search.cuh"
#include "soft_nms/cuda/tuning.cuh"

namespace cull::soft_nms {

template <boxes::BoxRule Rule>
class BoxList {
 public:
  using Box = typename Rule::Box;

  // The rows of one class whose search rectangles touch a given one, in rising order.
  class Search {
   public:
    __device__ Search(const BoxList& list, int rows, boxes::SearchRect rect, int64_t class_id)
        : list_(list),
          rect_(rect),
          class_id_(class_id),
          strips_{list.strip(0, rect.x2), list.strip(0, rect.x1), list.strip(1, rect.y2),
                  list.strip(1, rect.y1), class_bucket(class_id)} {
#pragma unroll 2
      for (int word = 0; word * kWarpSize < rows; ++word) words_ |= (look_up(word) != 0) << word;
    }

    // Gives -1 after the last.
    __device__ __forceinline__ int next() {
      while ((bits_ | words_) != 0) {
        if (bits_ == 0) {
          word_ = __ffs(words_) - 1;
          words_ &= words_ - 1;
          bits_ = look_up(word_);
        }
        const int row = word_ * kWarpSize + __ffs(bits_) - 1;
        bits_ &= bits_ - 1;
        if (list_.is_near(row, rect_, class_id_)) return row;
      }
      return -1;
    }

   private:
    [[nodiscard]] __device__ __forceinline__ uint32_t look_up(int word) const {
      uint32_t bits = ~0U;
#pragma unroll
      for (int table = 0; table < kTables; ++table)
        bits &= list_.tables_[word][table][strips_[table]];
      return bits;
    }

    const BoxList& list_;
    boxes::SearchRect rect_;
    int64_t class_id_;
    int strips_[5];
    uint32_t words_ = 0, bits_ = 0;  // that are still to be visited
    int word_ = 0;
  };

  // Set the rows, cut and build, and synchronise the block after each. Any earlier cuts will do.
  __device__ void set_row(int row, const Box& box, boxes::SearchRect rect, int64_t class_id) {
    boxes_[row] = box;
    rects_[row] = rect;
    classes_[row] = class_id;
  }

  // The last two warps take an axis each.
  __device__ void cut(int rows) {
    const int axis = kTeamWarps - 1 - threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
    if (axis >= 2) return;
    const boxes::SearchRect& sample = rects_[lane * rows / kWarpSize];
    const float edge = fminf(axis == 0 ? sample.x1 : sample.y1, INFINITY);  // not NaN
    int rank = 0;
#pragma unroll 8
    for (int other = 0; other < kWarpSize; ++other) {
      const float others = __shfl_sync(kAllLanes, edge, other);
      rank += others < edge || (others == edge && other < lane);
    }
    ends_[axis][rank] = rank == kWarpSize - 1 ? INFINITY : edge;
  }

  // A warp takes a word of rows, and each lane a strip.
  __device__ void build(int rows) {
    const int word = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
    const int first = word * kWarpSize;
    if (first >= rows) return;
    const int count = min(rows - first, kWarpSize);
    const boxes::SearchRect strips{lane > 0 ? ends_[0][lane - 1] : -INFINITY,
                                   lane > 0 ? ends_[1][lane - 1] : -INFINITY, ends_[0][lane],
                                   ends_[1][lane]};
    uint32_t bits[kTables] = {};
#pragma unroll
    for (int i = 0; i < kWarpSize; ++i) {
      const boxes::SearchRect rect = rects_[first + i];
      const bool holds[] = {rect.x1 <= strips.x2, rect.x2 >= strips.x1, rect.y1 <= strips.y2,
                            rect.y2 >= strips.y1};
      for (int table = 0; table < 4; ++table) {
        if (holds[table]) bits[table] |= 1U << i;
      }
    }
    const int bucket = lane < count ? class_bucket(classes_[first + lane]) : 0;
    bits[4] = kAllLanes >> (kWarpSize - count);  // which leaves out the rows past the last
    for (int bit = 1; bit < kWarpSize; bit *= 2) {
      bits[4] &= __ballot_sync(kAllLanes, bucket & bit) ^ (lane & bit ? 0 : kAllLanes);
    }
    for (int table = 0; table < kTables; ++table) tables_[word][table][lane] = bits[table];
  }

  [[nodiscard]] __device__ const Box& box(int row) const { return boxes_[row]; }

  [[nodiscard]] __device__ bool is_near(int row, boxes::SearchRect rect, int64_t class_id) const {
    return rect.touches_unbranched(rects_[row]) & (classes_[row] == class_id);
  }

  // A bit for each other row of that word that is near this one. It needs no tables.
  [[nodiscard]] __device__ __forceinline__ uint32_t neighbours_in(int word, int rows, int row,
                                                                  bool has_classes) const {
    const int first = word * kWarpSize;
    const boxes::SearchRect own = rects_[row];
    uint32_t bits = 0;
#pragma unroll
    for (int i = 0; i < kWarpSize; ++i) {
      if (own.touches_unbranched(rects_[first + i])) bits |= 1U << i;
    }
    if (has_classes) {
      const int64_t class_id = classes_[row];
#pragma unroll 8
      for (int i = 0; i < kWarpSize; ++i) {
        if (classes_[first + i] != class_id) bits &= ~(1U << i);
      }
    }
    if (row / kWarpSize == word) bits &= ~(1U << row % kWarpSize);
    return row < rows ? bits & kAllLanes >> max(first + kWarpSize - rows, 0) : 0;
  }

 private:
  static constexpr int kTables = 5;  // starts and ends along x, the same along y, and classes

  __device__ static int class_bucket(int64_t id) {
    return static_cast<uint32_t>(id ^ id >> 32) * 0x9e3779b1U >> 27;
  }

  [[nodiscard]] __device__ int strip(int axis, float place) const {
    return count_under<kWarpSize>(ends_[axis], place);
  }

  Box boxes_[kWindowRows];
  boxes::SearchRect rects_[kWindowRows];
  int64_t classes_[kWindowRows];
  float ends_[2][kWarpSize];  // of the strips, each of which includes its end
  uint32_t tables_[kWindowRows / kWarpSize][kTables][kWarpSize];
};

}  // namespace cull::soft_nms
