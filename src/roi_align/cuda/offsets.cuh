// What a tensor's strides allow, and cheap addresses. The quick kernels of both passes are limited
// by their address arithmetic, so they count in 32 bits.
#pragma once

#include <algorithm>
#include <array>

#include "core/view.h"

namespace cull::roi_align {

// The size of a tensor that is one run of bytes, or else 0.
inline int64_t gapless_bytes(const ViewOf<4>& view, const std::array<int64_t, 4>& shape) {
  int64_t bytes = size_of(view.dtype), span = bytes;
  for (int axis = 0; axis < 4; ++axis) {
    if (shape[axis] > 1 && view.stride[axis] < 0) return 0;
    span += (shape[axis] - 1) * view.stride[axis];
    bytes *= shape[axis];
  }
  return span == bytes ? bytes : 0;
}

// Whether a step between channels, and an offset in a plane, each fit 32 bits without a sign.
inline bool has_short_offsets(const ViewOf<4>& view, int64_t rows, int64_t columns) {
  const int64_t* const stride = view.stride;
  return std::min({stride[1], stride[2], stride[3]}) >= 0 && stride[1] <= UINT32_MAX &&
         stride[2] * (rows - 1) + stride[3] * (columns - 1) <= UINT32_MAX;
}

// One instruction, but only if no other address has the same product: a kernel gives each a factor
// of its own, which the compiler cannot see is the same.
__device__ __forceinline__ char* at_offset(char* address, uint32_t count, uint32_t step) {
  uint64_t offset;
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(offset) : "r"(count), "r"(step));
  return address + offset;
}

// Keeps the compiler from taking an address apart, and adding its parts again at every load.
__device__ __forceinline__ char* finished(char* address) {
  asm("" : "+l"(address));
  return address;
}

}  // namespace cull::roi_align
