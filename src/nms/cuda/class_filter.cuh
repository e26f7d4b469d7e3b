// Finds the rows of a tile that may have a given class. Where large boxes touch most rows, this
// spares the exact tests against other classes.
#pragma once

#include "nms/cuda/rows.cuh"

namespace cull::nms {

// Small ids keep their own values. The high half tells floats and zones apart.
__device__ __forceinline__ uint32_t hash_of_class(int64_t class_id) {
  return low(class_id) + (high(class_id) * 0x9e3779b1U >> 25);
}

// A filter lives in shared memory.
class ClassFilter {
 public:
  // Call from one whole warp, then synchronise.
  template <class Tile>
  __device__ __forceinline__ void build(const Tile& tile) {
    const int lane = threadIdx.x % kWarpSize;
    const uint32_t first = hash_of_class(tile.class_id(lane));
    const uint32_t second = hash_of_class(tile.class_id(kWarpSize + lane));
#pragma unroll
    for (int bit = 0; bit < kBits; ++bit) {
      const Rows rows = join(__ballot_sync(kAllLanes, first >> bit & 1),
                             __ballot_sync(kAllLanes, second >> bit & 1));
      if (lane == 0) with_bit_[bit] = rows;
    }
  }

  // May give a few rows too many, never too few.
  [[nodiscard]] __device__ __forceinline__ Rows alike(int64_t class_id) const {
    const uint32_t hash = hash_of_class(class_id);
    Rows rows = ~Rows{0};
#pragma unroll
    for (int bit = 0; bit < kBits; ++bit)
      rows &= hash >> bit & 1 ? with_bit_[bit] : ~with_bit_[bit];
    return rows;
  }

 private:
  static constexpr int kBits = 6;

  alignas(16) Rows with_bit_[kBits];  // of their classes' hashes
};

}  // namespace cull::nms
