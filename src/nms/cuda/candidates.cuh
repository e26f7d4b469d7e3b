// The pipeline's state in the workspace.
#pragma once

// No atomic here is in local memory, and allowing for that costs NMS up to a tenth of its time.
#define _CCCL_ATOMIC_UNSAFE_AUTOMATIC_STORAGE
#define _LIBCUDACXX_ATOMIC_UNSAFE_AUTOMATIC_STORAGE
#include <cuda/atomic>

#include "boxes/grid.h"
#include "core/workspace.h"
#include "nms/cuda/rows.cuh"
#include "nms/cuda/tuning.cuh"
#include "nms/inputs.h"

namespace cull::nms {

inline constexpr int32_t kEndOfList = -1;
inline constexpr int32_t kNotYet = -2;

// The decisions made so far on 32 consecutive candidates. Bits are only ever set.
struct alignas(8) Verdicts {
  uint32_t kept;
  uint32_t dropped;
};

struct ImageState {
  uint32_t next_tile;
  boxes::grid::LevelSet levels[2];  // the grid's levels in use on each axis
  int32_t unbounded;  // heads the list of kept boxes whose search rectangle is everywhere

  // For stages.
  uint32_t next_sieved;
  int32_t ends[2];  // of the positions that are filled, by a stage's parity; 0 once finished
  bool is_finished;
};

// A stage that is not the last leaves its last tile to the next, which is then never empty.
__device__ __forceinline__ int32_t decided_in_stage(int32_t end) {
  return (end - 1) / kTileRows * kTileRows;
}

// An atomic reference, for memory that other blocks use at the same time.
template <class T>
__device__ __forceinline__ cuda::atomic_ref<T, cuda::thread_scope_device> live(T& value) {
  return cuda::atomic_ref<T, cuda::thread_scope_device>(value);
}

// A position is a candidate's rank by score within its image.
template <class BoxType>
struct Candidates {
  using Box = BoxType;
  // Whether a kernel must nest its branches less, at some cost, to spill no convergence barrier.
  static constexpr bool kIsShortOfBarriers = false;

  // By position.
  Box* boxes;
  int64_t* classes;  // null when there are none
  int32_t* indices;  // -1 past the last candidate
  int32_t* next;     // a kept box's successor in its bucket
  Verdicts* verdicts;

  int32_t* kept;          // positions, in order
  int32_t* kept_through;  // by tile: the boxes kept up to the tile's end, once all are filed
  int32_t* buckets;       // the grid: each heads a list of positions
  int32_t* survivors;     // by block of the sieve
  ImageState* state;
  int32_t capacity;       // positions in an image
  uint32_t bucket_count;  // in use, once an image's candidates are counted

  Candidates() = default;

  Candidates(Carver& carver, const Problem& problem, bool has_classes)
      : capacity(problem.max_candidates) {
    const int64_t images = problem.images;
    boxes = carver.take<Box>(images * capacity);
    classes = carver.take<int64_t>(images * capacity);
    indices = carver.take<int32_t>(images * capacity);
    next = carver.take<int32_t>(images * capacity);
    verdicts = carver.take<Verdicts>(images * tiles() * (kTileRows / kWarpSize));
    kept = carver.take<int32_t>(images * capacity);
    kept_through = carver.take<int32_t>(images * tiles());
    buckets = carver.take<int32_t>(images * capacity * kBucketsPerCandidate);
    survivors = carver.take<int32_t>(images * sieve_blocks());
    state = carver.take<ImageState>(images);
    if (!has_classes) classes = nullptr;
  }

  [[nodiscard]] CULL_HOST_DEVICE int64_t tiles() const { return ceil_div(capacity, kTileRows); }
  [[nodiscard]] CULL_HOST_DEVICE int64_t sieve_blocks() const {
    return ceil_div(capacity, kSieveThreads);
  }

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
    own.survivors += image * sieve_blocks();
    own.state += image;
    return own;
  }

  [[nodiscard]] __device__ Candidates of_image(int64_t image, int32_t candidates) const {
    Candidates own = of_image(image);
    own.bucket_count = static_cast<uint32_t>(candidates) * kBucketsPerCandidate;
    return own;
  }

  __device__ void reset_state() const { *state = {0, {0, 0}, kEndOfList}; }

  // Call for every candidate's position.
  __device__ void reset_at(uint32_t position, bool uses_grid, uint32_t most_buckets) const {
    if (position % kWarpSize == 0) verdicts[position / kWarpSize] = {};
    if (position % kTileRows == 0) kept_through[position / kTileRows] = kNotYet;
    if (!uses_grid) return;
    next[position] = kNotYet;
    for (int i = 0; i < kBucketsPerCandidate; ++i) {
      const uint32_t bucket = position * kBucketsPerCandidate + i;
      if (bucket < most_buckets) buckets[bucket] = kEndOfList;
    }
  }

  // How many candidates an image has. Call from the whole block, which probes together.
  [[nodiscard]] __device__ int32_t count(int64_t image) const {
    const int32_t* const own = indices + image * capacity;
    if (capacity == 0 || own[capacity - 1] >= 0) return capacity;
    uint32_t low = 0;
    for (uint32_t high = capacity - 1; low < high;) {
      const uint32_t step = (high - low + blockDim.x - 1) / blockDim.x;
      const uint32_t probe = low + (threadIdx.x + 1) * step - 1;
      low += __syncthreads_count(probe < high && own[probe] >= 0) * step;
      high = min(high, low + step - 1);
    }
    return low;
  }

  [[nodiscard]] __device__ Verdicts verdicts_around(int32_t position) const {
    return live(verdicts[static_cast<uint32_t>(position) / kWarpSize])
        .load(cuda::memory_order_relaxed);
  }

  [[nodiscard]] __device__ Box box_at(int32_t position) const { return boxes[position]; }

  [[nodiscard]] __device__ int64_t class_at(int32_t position) const {
    return classes == nullptr ? 0 : classes[position];
  }
};

}  // namespace cull::nms
