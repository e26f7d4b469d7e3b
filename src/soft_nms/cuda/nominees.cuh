// How the parts of an image agree on a window without a further exchange.
//
// Each part lists its best entries in order, such that all its others are behind the list's last.
// The first among the lists' last entries is then a bound, and every candidate ahead of it is in a
// list. Parts are like random samples, so most of each list is ahead of that bound.
#pragma once

#include "core/cuda/warp.cuh"
#include "soft_nms/cuda/entry.cuh"
#include "soft_nms/cuda/tuning.cuh"

namespace cull::soft_nms {

// A thread's best two candidates.
template <class Entry>
struct BestTwo {
  Entry best = kNoEntry<Entry>, second = kNoEntry<Entry>;

  __device__ void add(Entry entry) {
    second = first_of(second, entry < best ? best : entry);
    best = first_of(best, entry);
  }
};

// The lists of one image and round, by rank and then part.
template <class Entry>
struct Nominees {
  Entry* entries;
  int parts;
  int last_rank;  // under kWarpSize
};

template <class Entry>
class Election {
 public:
  struct Elected {
    int rows;
    Entry bound;  // no entry if the window has every candidate
  };

  // Call from the whole block.
  __device__ __forceinline__ void nominate(BestTwo<Entry> own, Nominees<Entry> lists, int part) {
    const int thread = threadIdx.x, lane = thread % kWarpSize;
    entries_[thread] = own.best;
    const Entry second = wide_warp_min(own.second);
    if (lane == 0) seconds_[thread / kWarpSize] = second;
    if (thread == 0) limit_ = kNone, count_ = 0;
    __syncthreads();

    // The best of each lane, over all warps, give a limit that few more than a list are ahead of.
    Entry of_lane = kNone;
#pragma unroll 4
    for (int i = lane; i < kTeamThreads; i += kWarpSize) of_lane = first_of(of_lane, entries_[i]);
#pragma unroll 1
    for (int tried = thread / kWarpSize; tried < kWarpSize; tried += kTeamWarps) {
      const Entry limit = wide_warp_min(lane == tried ? of_lane : kNone);
      const int rank = __popc(__ballot_sync(kAllLanes, of_lane < limit));
      if (rank == lists.last_rank && lane == tried && limit != kNone) limit_ = limit;
    }
    __syncthreads();

    const Entry limit = first_of(limit_, wide_warp_min(seconds_[lane % kTeamWarps]));
    if (own.best < limit) entries_[atomicAdd(&count_, 1)] = own.best;
    __syncthreads();
    const int count = count_;
    const Entry entry = thread < count ? entries_[thread] : limit;
    const int rank = thread < count ? count_ahead(entries_, count, entry) : thread;
    if (rank <= lists.last_rank) lists.entries[rank * lists.parts + part] = entry;
  }

  // Call from the whole block. If the window would overflow, shorter lists give an earlier bound.
  __device__ __forceinline__ Elected elect(Nominees<Entry> lists) {
#pragma unroll 1
    for (int rank = lists.last_rank;; --rank) {
      Entry own[kNomineesOfAThread], bound = kNone;
#pragma unroll
      for (int k = 0; k < kNomineesOfAThread; ++k) {
        const int i = k * kTeamThreads + threadIdx.x;
        own[k] = i < rank * lists.parts ? lists.entries[i] : kNone;
      }
#pragma unroll
      for (int part = 0; part < kMostParts; part += kWarpSize) {
        const int wrapped = (part + threadIdx.x % kWarpSize) & (lists.parts - 1);
        bound = first_of(bound, lists.entries[rank * lists.parts + wrapped]);
      }
      bound = wide_warp_min(bound);
      int count = 0;
      for (const Entry entry : own) count += entry < bound;
      auto [row, rows] = block_sums(count);
      if (rows > kWindowRows) continue;
      for (const Entry entry : own) {
        if (entry < bound) entries_[row++] = entry;
      }
      __syncthreads();
      return {rows, bound};
    }
  }

  [[nodiscard]] __device__ Entry elected(int row) const { return entries_[row]; }

 private:
  static constexpr Entry kNone = kNoEntry<Entry>;

  Entry entries_[kTeamThreads];
  Entry seconds_[kTeamWarps];
  Entry limit_;
  int count_;
};

}  // namespace cull::soft_nms
