// Lets one launch do several steps, each of which needs all of the one before. Tasks are claimed by
// ticket and wait only for earlier ones, which running blocks hold: the blocks need not be resident
// together. Every block goes through the same steps.
#pragma once

#include "core/cuda/warp.cuh"
#include "nms/cuda/candidates.cuh"
#include "nms/cuda/segments.cuh"

namespace cull::nms {

// Each thread of a block stands for one segment, of which it knows a Subject.
template <class Subject>
class Turns {
 public:
  struct Task {
    Subject subject;
    int32_t number, count;  // among the subject's
  };

  // Call from the whole block. Turns live in shared memory.
  __device__ void start(Leftovers::Tickets* tickets) {
    if (threadIdx.x == 0) tickets_ = tickets, ticket_ = atomicAdd(&tickets->taken, 1), end_ = 0;
    __syncthreads();
  }

  // One step, in which the thread's subject has `count` tasks. The block calls work(task) for those
  // that it claims.
  template <class Work>
  __device__ __forceinline__ void share(const Subject& subject, int32_t count, const Work& work) {
    const uint32_t first = end_;
    const auto [before, total] = block_sums(count);
    if (threadIdx.x == 0) end_ = first + total;
    for (bool waited = false; ticket_ - first < total; waited = true) {
      const auto number = static_cast<int32_t>(ticket_ - first - before);
      if (number >= 0 && number < count) task_ = {subject, number, count};
      if (threadIdx.x == 0 && !waited) {
        while (static_cast<int32_t>(live(tickets_->done).load(cuda::memory_order_acquire) - first) <
               0)
          continue;
      }
      __syncthreads();
      work(task_);
      __syncthreads();
      if (threadIdx.x == 0) live(tickets_->done).fetch_add(1, cuda::memory_order_release);
      if (threadIdx.x == kWarpSize) ticket_ = atomicAdd(&tickets_->taken, 1);
      __syncthreads();
    }
    __syncthreads();
  }

 private:
  Leftovers::Tickets* tickets_;
  uint32_t ticket_, end_;
  Task task_;
};

}  // namespace cull::nms
