// Finds all the rows of a tile whose search rectangles touch a given one, in four binary searches.
//
// Touching is four conditions, one for each edge. With the rows sorted by one edge, those that
// meet its condition are a prefix, and the set of rows in every prefix is tabulated.
#pragma once

#include "boxes/search_rect.h"
#include "core/cuda/search.cuh"
#include "nms/cuda/rows.cuh"

namespace cull::nms {

// A filter lives in shared memory.
class RowFilter {
 public:
  static constexpr int kEdges = 4;
  static constexpr int kBuildingThreads = kEdges * kTileRows;  // at most

  // Call for every row, then synchronise the block, then build.
  __device__ void set_row(int row, boxes::SearchRect rect) {
    // High edges are negated, so that all four conditions read "at most".
    const float edges[kEdges] = {rect.x1, rect.y1, -rect.x2, -rect.y2};
#pragma unroll
    for (int edge = 0; edge < kEdges; ++edge) {
      // The row's number replaces the last bits, so that no two edges tie. Stepping down first
      // keeps the result strictly under the true edge. fminf sends a rectangle that is nowhere to
      // the top.
      const float finite = fmaxf(fminf(edges[edge], 0x1p126F), -0x1p126F);
      const float lowered = finite - fmaxf(fabsf(finite) * 0x1p-16F, 0x1p-126F);
      edges_[edge][row] = __uint_as_float((__float_as_uint(lowered) & ~(kTileRows - 1)) | row);
    }
  }

  // Call from the whole block, then synchronise.
  __device__ void build() {
    for (int item = threadIdx.x; item < kBuildingThreads; item += blockDim.x) {
      const int edge = item / kTileRows;
      const int row = item % kTileRows;
      const float own = edges_[edge][row];
      uint32_t below[2] = {};
#pragma unroll
      for (int other = kTileRows - 1; other >= 0; --other) {
        uint32_t& half = below[other / kWarpSize];
        half = __funnelshift_l(__float_as_uint(edges_[edge][other] - own), half, 1);  // the sign
      }
      const Rows prefix = join(below[0], below[1]) | Rows{1} << row;
      const int length = __popcll(prefix);
      sorted_[edge][skewed(length - 1)] = own;
      // Six steps tell 64 lengths apart, not 65, so the last row passes with the one before it.
      if (length == kTileRows) {
        prefixes_[edge][0] = 0;
      } else {
        prefixes_[edge][skewed(length)] = length == kTileRows - 1 ? ~Rows{0} : prefix;
      }
    }
  }

  // May give a few rows too many, never too few.
  [[nodiscard]] __device__ __forceinline__ Rows touching(boxes::SearchRect rect) const {
    const float bounds[kEdges] = {rect.x2, rect.y2, -rect.x1, -rect.y1};
    Rows rows = ~Rows{0};
#pragma unroll
    for (int edge = 0; edge < kEdges; ++edge) {
      rows &= prefixes_[edge][count_under<kTileRows, true>(sorted_[edge], bounds[edge])];
    }
    return rows;
  }

 private:
  alignas(16) float edges_[kEdges][kTileRows];
  float sorted_[kEdges][kTileRows + 1];
  Rows prefixes_[kEdges][kTileRows + 1];
};

}  // namespace cull::nms
