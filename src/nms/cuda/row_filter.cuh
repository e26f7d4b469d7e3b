// Finds all the rows of a tile whose cores touch a given core, in four binary searches.
//
// Touching is four conditions, one for each edge. With the rows sorted by one edge, those that
// meet its condition are a prefix, and the set of rows in every prefix is tabulated.
#pragma once

#include "nms/core.h"
#include "nms/cuda/candidates.cuh"

namespace cull::nms {

// Lives in shared memory.
class RowFilter {
 public:
  // Call for every row, then synchronise the block, then build.
  __device__ void set_row(int row, Core core) {
    // High edges are negated, so that all four conditions read "at most".
    const float edges[kEdges] = {core.x1, core.y1, -core.x2, -core.y2};
#pragma unroll
    for (int edge = 0; edge < kEdges; ++edge) {
      edges_[edge][row] = core.is_nowhere() ? INFINITY : edges[edge];
    }
  }

  // Call from the whole block, then synchronise it.
  __device__ void build() {
    for (int item = threadIdx.x; item < kEdges * kTileRows; item += blockDim.x) {
      const int edge = item / kTileRows;
      const int row = item % kTileRows;
      const float own = edges_[edge][row];
      Rows below = 0;
      Rows not_above = 0;
#pragma unroll
      for (int other = 0; other < kTileRows; ++other) {
        if (edges_[edge][other] < own) below |= Rows{1} << other;
        if (edges_[edge][other] <= own) not_above |= Rows{1} << other;
      }
      const Rows prefix = below | (not_above & ~Rows{0} >> (kTileRows - 1 - row));
      const int length = __popcll(prefix);
      sorted_[edge][padded(length - 1)] = own;
      // Six steps tell 64 lengths apart, not 65, so the last row passes with the one before it.
      if (length == kTileRows) {
        prefixes_[edge][0] = 0;
      } else {
        prefixes_[edge][padded(length)] = length == kTileRows - 1 ? ~Rows{0} : prefix;
      }
    }
  }

  // May give a few rows too many, never too few.
  [[nodiscard]] __device__ __forceinline__ Rows touching(Core core) const {
    const float bounds[kEdges] = {core.x2, core.y2, -core.x1, -core.y1};
    Rows rows = ~Rows{0};
#pragma unroll
    for (int edge = 0; edge < kEdges; ++edge) {
      const float* cursor = sorted_[edge];
#pragma unroll
      for (int step = kTileRows / 2; step > 0; step /= 2) {
        if (cursor[step - 1] <= bounds[edge]) cursor += padded(step);
      }
      rows &= prefixes_[edge][cursor - sorted_[edge]];
    }
    return rows;
  }

 private:
  static constexpr int kEdges = 4;

  // Puts the two halves of a search in different banks.
  __device__ static constexpr int padded(int position) { return position + position / kWarpSize; }

  alignas(16) float edges_[kEdges][kTileRows];
  float sorted_[kEdges][kTileRows + 1];
  Rows prefixes_[kEdges][kTileRows + 1];
};

}  // namespace cull::nms
