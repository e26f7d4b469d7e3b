// The shape of the tiles of stages.cuh, and what a block keeps in shared memory.
#pragma once

#include "core/cuda/access.cuh"
#include "roi_align/cuda/marks.cuh"
#include "roi_align/cuda/ruler.cuh"
#include "roi_align/cuda/tuning.cuh"

namespace cull::roi_align {

inline constexpr int kStagedChannels = 4;  // of a thread: a quad
inline constexpr int kLineBytes = 128;
inline constexpr int kMostMarkedTiles = 32 * kStageThreads;

template <class Real>
struct alignas(16) StagedQuad {
  Real element[kStagedChannels];
};

// A region that a block looks at.
template <class Real>
struct Visitor {
  Axis<Real> axes[2];  // y and x
  Ruler rulers[2];
  int32_t index, image;  // the image is -1 if it reaches no cell
  uint16_t level;
  uint16_t first_bins[2], last_column;  // of those that may reach the tile
};

// A row of bins that has a slot in the tables.
struct TabledRow {
  uint16_t visitor, bin;
};

struct StagePlan {
  uint32_t ends[CULL_MAX_LEVELS];        // of each level's tiles, for all images
  int row_bits, column_bits, quad_bits;  // a tile's sides are powers of two
  int64_t blocks;
  int visitors;               // at a time
  int slots;                  // for bins in the tables, on each axis
  int staged_quads;           // that are gathered at once
  uint32_t prefetched_lines;  // of the bins' gradients
  bool has_notes;             // or else there is a thread for each region
  bool is_cleared;            // by the kernel before. A block may then take fewer quads.
  bool stores_packets;

  [[nodiscard]] CULL_HOST_DEVICE Stripes stripes() const { return {row_bits, column_bits}; }

  // Odd, which spreads lanes over the banks.
  [[nodiscard]] CULL_HOST_DEVICE int weight_pitch() const { return slots | 1; }
};

template <class Real>
struct StageMemory {
  // Given no memory, `bytes` tells the size.
  CULL_HOST_DEVICE StageMemory(const StagePlan& plan, char* memory) : memory(memory) {
    gathered = take<StagedQuad<Real>>(plan.staged_quads);
    sums = take<StagedQuad<Real>>(1 << plan.row_bits << plan.column_bits << plan.quad_bits);
    visitors = take<Visitor<Real>>(plan.visitors);
    weights = take<Real>(((1 << plan.row_bits) + (1 << plan.column_bits)) * plan.weight_pitch());
    marked = take<uint32_t>(plan.has_notes ? kStageThreads : 0);
    marked_ends = take<uint16_t>(plan.has_notes ? kStageThreads : 0);
    both_starts = take<uint16_t>(2 * (kStageThreads + 1));
    rows = take<TabledRow>(plan.slots);
  }

  // How many rows or columns of bins the visitors before each have.
  [[nodiscard]] __device__ uint16_t* starts(int axis) const {
    return both_starts + axis * (kStageThreads + 1);
  }

  char* memory;
  uint32_t bytes = 0;
  StagedQuad<Real>*gathered, *sums;
  Visitor<Real>* visitors;
  Real* weights;
  uint32_t* marked;       // a bit for each region that may reach the tile
  uint16_t* marked_ends;  // the count of those bits, up to the end of each word
  uint16_t* both_starts;
  TabledRow* rows;

 private:
  template <class Element>
  CULL_HOST_DEVICE Element* take(int count) {
    const uint32_t offset = bytes;
    bytes += count * sizeof(Element);
#ifdef __CUDA_ARCH__
    return reinterpret_cast<Element*>(memory + offset);
#else
    return static_cast<void>(offset), nullptr;
#endif
  }
};

}  // namespace cull::roi_align
