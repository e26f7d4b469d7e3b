// A block's histogram, with a quad of bins for each thread, and the reductions that go with it.
#pragma once

#include "core/cuda/bits.cuh"
#include "sort/cuda/minima.cuh"

namespace cull::sort {

// Reductions over a block with one barrier each, as they take turns at two sets of words.
class BlockReducer {
 public:
  using Words = uint2[2 * kWarpSize];

  __device__ explicit BlockReducer(Words& shared) : words_(shared) {}

  __device__ BlockSums<uint32_t> sums(uint32_t own) {
    const uint32_t running = warp_running_sum(own);
    const uint32_t of_warp = of_warps({running, 0}, 0).x;
    const bool earlier = threadIdx.x % kWarpSize < threadIdx.x / kWarpSize;
    return {warp_sum(earlier ? of_warp : 0) + running - own,
            static_cast<uint32_t>(warp_sum(of_warp))};
  }

  // Replaces each with the block's least.
  __device__ void minima(uint32_t& a, uint32_t& b) {
    const uint2 both = of_warps({warp_min(a), warp_min(b)}, UINT32_MAX);
    a = warp_min(both.x), b = warp_min(both.y);
  }

  __device__ void minima(uint64_t& a, uint64_t& b) {
    uint32_t top_a = a >> 32, top_b = b >> 32;
    minima(top_a, top_b);
    uint32_t rest_a = a >> 32 == top_a ? static_cast<uint32_t>(a) : UINT32_MAX;
    uint32_t rest_b = b >> 32 == top_b ? static_cast<uint32_t>(b) : UINT32_MAX;
    minima(rest_a, rest_b);
    a = uint64_t{top_a} << 32 | rest_a, b = uint64_t{top_b} << 32 | rest_b;
  }

 private:
  // Gives each lane what the last lane of the warp of that number brought.
  __device__ uint2 of_warps(uint2 own, uint32_t lacking) {
    const int lane = threadIdx.x % kWarpSize;
    turn_ ^= kWarpSize;
    if (lane == kWarpSize - 1) words_[turn_ + threadIdx.x / kWarpSize] = own;
    __syncthreads();
    return lane < blockDim.x / kWarpSize ? words_[turn_ + lane] : uint2{lacking, lacking};
  }

  Words& words_;
  int turn_ = 0;
};

// The block's size is a power of two.
class Histogram {
 public:
  struct Crossing {
    uint32_t bin, before, through;
  };

  // The bins follow it in shared memory.
  struct alignas(16) Storage {
    BlockReducer::Words for_reducer;
    Crossing crossing;
  };

  CULL_HOST_DEVICE static constexpr uint32_t shared_bytes(uint32_t threads) {
    return sizeof(Storage) + threads * sizeof(uint4);
  }

  // The bins are empty after the next barrier.
  __device__ explicit Histogram(void* shared)
      : reducer(static_cast<Storage*>(shared)->for_reducer),
        shared_(static_cast<Storage*>(shared)) {
    own_bins() = {};
  }

  __device__ static int log_bins() { return bit_width(blockDim.x) - 1 + kLogQuad; }
  __device__ uint32_t* bins() const { return reinterpret_cast<uint32_t*>(shared_ + 1); }
  __device__ void count(uint32_t bin) const { atomicAdd(&bins()[bin], 1); }

  // Finds the bin in which the running count reaches `needed`, and empties the bins. If it never
  // does, `through` is 0.
  __device__ Crossing find(uint32_t needed) {
    __syncthreads();
    const uint4 own = own_bins();
    own_bins() = {};
    const uint32_t sum = own.x + own.y + own.z + own.w;
    const auto [before, total] = reducer.sums(sum);
    if (total < needed) return {};
    if (before < needed && before + sum >= needed) {
      Crossing at{threadIdx.x * kQuad, before, before + own.x};
      if (at.through < needed) at = {at.bin + 1, at.through, at.through + own.y};
      if (at.through < needed) at = {at.bin + 1, at.through, at.through + own.z};
      if (at.through < needed) at = {at.bin + 1, at.through, at.through + own.w};
      shared_->crossing = at;
    }
    __syncthreads();
    return shared_->crossing;
  }

  // Replaces each count with the sum of those before it. Returns whether one was over `most`.
  __device__ bool to_starts(uint32_t most) {
    __syncthreads();
    const uint4 own = own_bins();
    const uint32_t first = reducer.sums(own.x + own.y + own.z + own.w).before;
    own_bins() = {first, first + own.x, first + own.x + own.y, first + own.x + own.y + own.z};
    return __syncthreads_or(max(max(own.x, own.y), max(own.z, own.w)) > most);
  }

  BlockReducer reducer;

 private:
  __device__ uint4& own_bins() const { return reinterpret_cast<uint4*>(bins())[threadIdx.x]; }

  Storage* shared_;
};

}  // namespace cull::sort
