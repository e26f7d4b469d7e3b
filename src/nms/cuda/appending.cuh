// Lists of candidates that many threads add to.
#pragma once

#include "core/cuda/warp.cuh"
#include "core/portable.h"
#include "nms/cuda/keyed_score.cuh"

namespace cull::nms {

// Gives the first of `count` slots, with one atomic for the threads that get here together.
// The counts are at most kMost, and are summed a bit at a time.
template <int kMost>
__device__ __forceinline__ int32_t reserve(int32_t* taken, int32_t count) {
  const uint32_t together = __activemask();
  int32_t before = 0;
  int32_t total = 0;
#pragma unroll
  for (int bit = 1; bit <= kMost; bit *= 2) {
    const uint32_t having = __ballot_sync(together, count & bit);
    before += bit * __popc(having & earlier_lanes());
    total += bit * __popc(having);
  }
  const int32_t first = (together & earlier_lanes()) == 0 ? atomicAdd(taken, total) : 0;
  return __shfl_sync(together, first, lowest_bit(together)) + before;
}

// A list of entries in the workspace. The count goes on past the room, but no entry does.
struct GrowingList {
  char* entries;
  int32_t* count;
  int32_t room;
};

// Holds a block's entries in shared memory while they fit, so that the block waits for the list's
// counter only once.
template <class Score>
class Appender {
 public:
  // Call from the whole block.
  __device__ void start() {
    if (threadIdx.x == 0) taken_ = 0, first_refused_ = kRoom;
    __syncthreads();
  }

  // Gives where to store `count` entries, from 1 to kMost, or null if the list is full.
  template <int kMost>
  __device__ __forceinline__ char* room_for(int32_t count, const GrowingList& list) {
    const int32_t held = atomicAdd(&taken_, count);
    if (held + count <= kRoom) return held_ + held * kEntryBytes<Score>;
    if (held < kRoom) first_refused_ = held;
    const int64_t first = reserve<kMost>(list.count, count);
    return first + count <= list.room ? list.entries + first * kEntryBytes<Score> : nullptr;
  }

  // Call from the whole block.
  __device__ __forceinline__ void finish(const GrowingList& list) {
    __syncthreads();
    const int32_t count = min(taken_, first_refused_);
    if (count == 0) return;
    if (threadIdx.x == 0) first_ = atomicAdd(list.count, count);
    __syncthreads();
    if (first_ + count > list.room) return;
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      store_entry<Score>(list.entries, first_ + i, read_entry<Score>(held_, i));
    }
  }

 private:
  static constexpr int kRoom = 1024;

  alignas(8) char held_[kRoom * kEntryBytes<Score>];
  int32_t taken_, first_refused_, first_;
};

}  // namespace cull::nms
