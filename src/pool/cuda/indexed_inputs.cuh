// For the backward kernels that write only the inputs that an index names, in a cleared result.
#pragma once

#include "core/cuda/early.cuh"
#include "pool/cuda/compact.cuh"

namespace cull::pool {

// `at` gives the plane.
__device__ __forceinline__ Spot input_at(const Compact& problem, Spot at, uint32_t index) {
  int& slice = at.along[kDepth];
  slice = lesser<uint32_t>(index - static_cast<uint32_t>(problem.first_index_of(at)), INT32_MAX);
  at.along[kWidth] = take_digit(slice, problem.axes[kWidth].by_input);
  at.along[kHeight] = take_digit(slice, problem.axes[kHeight].by_input);
  return at;
}

// An index from outside the plane gives a slice past the last.
__device__ __forceinline__ bool is_in_plane(const Compact& problem, const Spot& input) {
  return input.along[kDepth] < problem.axes[kDepth].input();
}

// Both ends must be even.
static __global__ void __launch_bounds__(kBlockSize) clear_gradients(char* data, int64_t bytes) {
  let_next_kernel_start();
  const int64_t head = lesser<int64_t>(bytes, -reinterpret_cast<uintptr_t>(data) % kVectorBytes);
  const int64_t tail = bytes - (bytes - head) % kVectorBytes;
#pragma unroll 1
  for (int64_t at = head + thread_number() * kVectorBytes; at < tail;
       at += gridDim.x * kBlockSize * kVectorBytes) {
    store_aligned(data + at, uint4{});
  }
  const int ragged = 2 * thread_number();
  const int64_t at = ragged < head ? ragged : tail + ragged - head;
  if (at < bytes) store_aligned(data + at, uint16_t{0});
}

// The slab must pass has_no_gaps.
inline void launch_clear(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  const int64_t bytes = bytes_of_full(slab);
  const int64_t blocks = std::min<int64_t>(ceil_div(bytes, kVectorBytes * kBlockSize),
                                           kClearingBlocks * gpu.multiprocessors());
  launch(clear_gradients, blocks, kBlockSize, 0, stream, slab.full.data, bytes);
}

}  // namespace cull::pool
