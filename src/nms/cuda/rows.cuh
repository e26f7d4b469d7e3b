// A block decides 64 candidates at a time: the rows of a tile. `Rows` is a set of them.
#pragma once

#include <cstdint>

#include "core/cuda/warp.cuh"

namespace cull::nms {

inline constexpr int kTileRows = 64;
using Rows = uint64_t;

__device__ __forceinline__ uint32_t low(Rows rows) { return static_cast<uint32_t>(rows); }
__device__ __forceinline__ uint32_t high(Rows rows) { return static_cast<uint32_t>(rows >> 32); }
__device__ __forceinline__ Rows join(uint32_t low, uint32_t high) { return Rows{high} << 32 | low; }
__device__ __forceinline__ bool has(Rows rows, int row) { return (rows >> row & 1) != 0; }

// Takes a row from 0 to 63.
__device__ __forceinline__ Rows rows_before(int row) { return (Rows{1} << row) - 1; }

// Takes a count from 1 to 64.
__device__ __forceinline__ Rows first_rows(int count) { return ~Rows{0} >> (kTileRows - count); }

// The rows of any lane. Call from the whole warp.
__device__ __forceinline__ Rows of_warp(Rows rows) {
  return join(warp_or(low(rows)), warp_or(high(rows)));
}

// A set in shared memory that many threads add to.
struct alignas(8) SharedRows {
  uint32_t half[2];

  [[nodiscard]] __device__ Rows get() const { return join(half[0], half[1]); }

  __device__ void add(Rows rows) {
    if (low(rows) != 0) atomicOr(&half[0], low(rows));
    if (high(rows) != 0) atomicOr(&half[1], high(rows));
  }

  // Call from the whole warp.
  __device__ void add_from_warp(Rows rows) {
    if (!__any_sync(kAllLanes, rows != 0)) return;
    const Rows all = of_warp(rows);
    if (threadIdx.x % kWarpSize == 0) add(all);
  }
};

}  // namespace cull::nms
