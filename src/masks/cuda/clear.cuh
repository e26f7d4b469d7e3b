// Clears a band of the output, at the speed of memory if its rows are whole.
#pragma once

#include "masks/cuda/tuning.cuh"
#include "masks/masks.h"

namespace cull::masks {

// Some rows of one mask. Call from a whole block.
struct Band {
  int32_t image, mask, first_row, end_row;
};

__device__ __forceinline__ void fill_bytes(char* start, int bytes, uint32_t word) {
  const int head = min(bytes, static_cast<int>(-reinterpret_cast<uintptr_t>(start) % 16));
  const int packets = (bytes - head) / 16;
  auto* const middle = reinterpret_cast<uint4*>(start + head);
#pragma unroll 1
  for (int i = threadIdx.x; i < packets; i += kThreads) middle[i] = {word, word, word, word};
  const int loose = threadIdx.x < head ? threadIdx.x : threadIdx.x + 16 * packets;
  if (loose < bytes) start[loose] = static_cast<char>(word);
}

template <class T>
__device__ __forceinline__ void clear(const Problem& problem, const Band& band, T filler) {
  const ViewOf<4>& out = problem.out;
  const int columns = problem.out_columns();
  const int row_bytes = columns * static_cast<int>(sizeof(T));
  const int rows = band.end_row - band.first_row;
  const int rows_at_once = out.stride[2] == row_bytes ? rows : 1;
  char* start = out(band.image, band.mask, band.first_row).address;
#pragma unroll 1
  for (int row = 0; row < rows; row += rows_at_once, start += out.stride[2]) {
    if (out.stride[3] == sizeof(T) || columns == 1) {
      fill_bytes(start, rows_at_once * row_bytes, static_cast<uint32_t>(filler));
      continue;
    }
#pragma unroll 1
    for (int i = threadIdx.x; i < rows_at_once * columns; i += kThreads) {
      *reinterpret_cast<T*>(start + i / columns * out.stride[2] + i % columns * out.stride[3]) =
          filler;
    }
  }
}

}  // namespace cull::masks
