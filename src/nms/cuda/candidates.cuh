// The engine's state in the workspace, and the sort's sink that fills it.
#pragma once

#include <cuda/atomic>

#include "core/workspace.h"
#include "nms/cuda/rows.cuh"
#include "nms/grid.h"
#include "nms/inputs.h"

namespace cull::nms {

inline constexpr int32_t kEndOfList = -1;
inline constexpr int32_t kNotYet = -2;
inline constexpr int kBucketsPerCandidate = 2;

// What is known of 32 consecutive candidates. Bits are only ever set.
struct alignas(8) Verdicts {
  uint32_t kept;
  uint32_t dropped;
};

struct ImageState {
  int32_t candidates;
  uint32_t next_tile;
  grid::LevelSet levels[2];  // those in use on each axis
  int32_t unbounded;         // heads the list of kept boxes whose core is everywhere
};

// For memory that other blocks use at the same time.
template <class T>
__device__ __forceinline__ cuda::atomic_ref<T, cuda::thread_scope_device> live(T& value) {
  return cuda::atomic_ref<T, cuda::thread_scope_device>(value);
}

// A position is a candidate's rank by score within its image.
template <class Box>
struct Candidates {
  // By position.
  Box* boxes;
  int64_t* classes;  // null when there are none
  int32_t* indices;
  int32_t* next;  // a kept box's successor in its bucket
  Verdicts* verdicts;

  int32_t* kept;          // positions, in order
  int32_t* kept_through;  // by tile: kept boxes up to its end, once it has filed them all
  int32_t* buckets;       // the grid: each heads a list of positions
  ImageState* state;
  int32_t capacity;  // positions in an image

  Candidates() = default;

  Candidates(Carver& carver, const Problem& problem) : capacity(problem.max_candidates) {
    const int64_t images = problem.images;
    boxes = carver.take<Box>(images * capacity);
    classes = carver.take<int64_t>(images * capacity);
    indices = carver.take<int32_t>(images * capacity);
    next = carver.take<int32_t>(images * capacity);
    verdicts = carver.take<Verdicts>(images * tiles() * (kTileRows / kWarpSize));
    kept = carver.take<int32_t>(images * capacity);
    kept_through = carver.take<int32_t>(images * tiles());
    buckets = carver.take<int32_t>(images * capacity * kBucketsPerCandidate);
    state = carver.take<ImageState>(images);
    if (!problem.classes) classes = nullptr;
  }

  [[nodiscard]] CULL_SHARED int64_t tiles() const { return ceil_div(capacity, kTileRows); }

  [[nodiscard]] __device__ Candidates of_image(int64_t image) const {
    Candidates own = *this;
    own.boxes += image * capacity;
    if (classes != nullptr) own.classes += image * capacity;
    own.indices += image * capacity;
    own.next += image * capacity;
    own.verdicts += image * tiles() * (kTileRows / kWarpSize);
    own.kept += image * capacity;
    own.kept_through += image * tiles();
    own.buckets += image * capacity * kBucketsPerCandidate;
    own.state += image;
    return own;
  }

  [[nodiscard]] __device__ Verdicts verdicts_around(int32_t position) const {
    return live(verdicts[static_cast<uint32_t>(position) / kWarpSize])
        .load(cuda::memory_order_relaxed);
  }

  [[nodiscard]] __device__ int64_t class_at(int32_t position) const {
    return classes == nullptr ? 0 : classes[position];
  }
};

// Decodes each box into its position. It also resets all that the engine reads, which spares a
// launch and lets the workspace be dirty.
template <class Shape>
struct CandidateSink {
  Shape shape;
  View boxes;
  View classes;
  Candidates<typename Shape::Box> all;
  bool uses_grid;

  __device__ void place(int64_t image, int32_t position, int32_t index) const {
    if (position >= all.capacity) return;
    const auto own = all.of_image(image);
    const auto box = shape.load(boxes, image, index);
    if (classes) own.classes[position] = class_id(classes, image, index);
    own.boxes[position] = box;
    own.indices[position] = index;
    if (position % kWarpSize == 0) own.verdicts[position / kWarpSize] = {};
    if (position % kTileRows == 0) own.kept_through[position / kTileRows] = kNotYet;
    if (uses_grid) {
      own.next[position] = kNotYet;
      for (int i = 0; i < kBucketsPerCandidate; ++i) {
        own.buckets[int64_t{position} * kBucketsPerCandidate + i] = kEndOfList;
      }
    }
  }

  __device__ void set_length(int64_t image, int32_t count) const {
    all.state[image] = {min(count, all.capacity), 0, {0, 0}, kEndOfList};
  }
};

}  // namespace cull::nms
