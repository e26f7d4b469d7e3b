// A threat is a recent candidate that may be kept, with the rows of a tile that it would then drop.
//
// Most recent candidates are already dropped or are near no row, so both kinds are packed away
// before the costlier step that follows, and whole warps do not run for the sake of one lane.
#pragma once

#include "nms/cuda/candidates.cuh"
#include "nms/cuda/tile.cuh"

namespace cull::nms {

inline size_t threat_storage_bytes(int threads) {
  return threads * (kThreatsPerThread * (sizeof(Rows) + sizeof(uint16_t)) +
                    kWatchedPerThread * sizeof(uint16_t));
}

// The last few threats to a tile.
struct LastThreats {
  static constexpr int kMost = 5;  // a warp for each way that they can be decided

  int count;
  int32_t positions[kMost];
  Rows rows[kMost];
};

template <boxes::BoxRule Rule, class Image>
class Threats {
 public:
  using Box = typename Rule::Box;

  // Watches the positions from `first` up to `end`, which are multiples of 32. `listed` is a
  // counter in shared memory that must be 0 at each call of gather.
  __device__ Threats(const Rule& rule, const Tile<Rule>& tile, const Image& image, int32_t first,
                     int32_t end, void* storage, int& listed)
      : rule_(rule),
        tile_(tile),
        image_(image),
        first_(first),
        listed_(listed),
        rows_(static_cast<Rows*>(storage)) {
    // Warps take turns at words of verdicts, and each queues its candidates that are not dropped.
    const int lane = threadIdx.x % kWarpSize;
    const int warp_start = threadIdx.x - lane;
    const int offset = warp_start + lane * blockDim.x;
    uint32_t standing = 0;
    if (offset < end - first) standing = ~image.verdicts_around(first + offset).dropped;
    for (int word = 0, start = warp_start; start < end - first; ++word, start += blockDim.x) {
      const uint32_t lanes = __shfl_sync(kAllLanes, standing, word);
      if ((lanes >> lane & 1) != 0) {
        queue()[queued_ + __popc(lanes & earlier_lanes())] = start + lane;
      }
      queued_ += __popc(lanes);
    }
    __syncwarp();
  }

  // Lists threats to the open rows, and synchronises the block. Returns false if the list filled
  // up first: then review the list until nothing waits, and gather the rest.
  __device__ bool gather(Rows open) {
    const int lane = threadIdx.x % kWarpSize;
    // Past the end of the queue, lanes repeat its last candidate.
    const auto offset_at = [&](int next) { return queue()[min(next + lane, queued_ - 1)]; };
    Box ahead;
    if (next_ < queued_) ahead = image_.box_at(first_ + offset_at(next_));
    for (; next_ < queued_; next_ += kWarpSize) {
      const Box box = ahead;
      ahead = image_.box_at(first_ + offset_at(next_ + kWarpSize));
      const Rows rows = tile_.near(rule_, box) & open;
      const bool threatens = rows != 0 && next_ + lane < queued_;
      const uint32_t lanes = __ballot_sync(kAllLanes, threatens);
      if (lanes == 0) continue;
      int start = 0;
      if (lane == 0) start = atomicAdd(&listed_, __popc(lanes));
      start = __shfl_sync(kAllLanes, start, 0);
      const int entry = start + __popc(lanes & earlier_lanes());
      if (threatens && entry < capacity()) {
        rows_[entry] = rows;
        offsets()[entry] = offset_at(next_);
      }
      if (start + __popc(lanes) > capacity()) break;  // and repeat these lanes later
    }
    const bool complete = !__syncthreads_or(next_ < queued_);
    count_ = min(listed_, capacity());
    return complete;
  }

  struct Review {
    Rows dropped;
    Rows waiting;
  };

  // Reads the verdicts of this thread's share of the list. A threat gets the exact test once its
  // candidate is kept, or when it has few rows: in a crowd, most candidates and rows are dropped
  // before a test is due. Each review allows twice as many rows.
  __device__ Review review(Rows open) {
    Review review{};
    for (int entry = threadIdx.x; entry < count_; entry += blockDim.x) {
      Rows rows = rows_[entry] & open;
      if (rows == 0 && !Image::kIsShortOfBarriers) continue;
      const uint16_t offset = offsets()[entry];
      const int32_t position = first_ + (offset & ~kTested);
      const Verdicts seen = image_.verdicts_around(position);
      const uint32_t own_bit = 1U << offset % kWarpSize;
      const bool kept = (seen.kept & own_bit) != 0;
      const auto is_due = [&] {
        return (offset & kTested) == 0 && (kept || __popcll(rows) <= worth_testing_);
      };
      if constexpr (Image::kIsShortOfBarriers) {
        if ((seen.dropped & own_bit) != 0) rows = 0;
        const Rows tested = is_due() ? rows : 0;
        rows = (rows ^ tested) | conflicts_outside_a_branch(position, tested);
        if (tested != 0) offsets()[entry] = offset | kTested;
      } else if ((seen.dropped & own_bit) != 0) {
        rows = 0;
      } else if (is_due()) {
        rows = tile_.conflicts(rule_, image_.box_at(position), image_.class_at(position), rows);
        offsets()[entry] = offset | kTested;
      }
      if (kept) {
        review.dropped |= rows;
        rows = 0;
      }
      review.waiting |= rows;
      rows_[entry] = rows;
    }
    worth_testing_ = min(2 * worth_testing_, 2 * kTileRows);
    return review;
  }

  // Whether every threat that is left has had the exact test.
  [[nodiscard]] __device__ bool all_tested() const { return worth_testing_ > kTileRows; }

  // Adds this thread's threats to the open rows.
  __device__ void add_to(LastThreats& last, Rows open) const {
    for (int entry = threadIdx.x; entry < count_; entry += blockDim.x) {
      if ((rows_[entry] & open) == 0) continue;
      const int slot = atomicAdd(&last.count, 1);
      if (slot >= LastThreats::kMost) continue;
      last.positions[slot] = first_ + (offsets()[entry] & ~kTested);
      last.rows[slot] = rows_[entry];
    }
  }

 private:
  static constexpr uint16_t kTested = 0x8000;  // a flag in an offset
  static_assert(kMaxThreads * kWatchedPerThread <= kTested);

  [[nodiscard]] __device__ __forceinline__ Rows conflicts_outside_a_branch(int32_t position,
                                                                           Rows rows) const {
    Box box{};
    int64_t class_id = 0;
    if (rows != 0) box = image_.box_at(position), class_id = image_.class_at(position);
    return tile_.conflicts(rule_, box, class_id, rows);
  }

  [[nodiscard]] __device__ static int capacity() { return kThreatsPerThread * blockDim.x; }
  [[nodiscard]] __device__ uint16_t* offsets() const {
    return reinterpret_cast<uint16_t*>(rows_ + capacity());
  }
  [[nodiscard]] __device__ uint16_t* queue() const {
    return offsets() + capacity() + threadIdx.x / kWarpSize * kWarpSize * kWatchedPerThread;
  }

  const Rule& rule_;
  const Tile<Rule>& tile_;
  const Image& image_;
  int32_t first_;  // offsets count from this position
  int& listed_;
  Rows* rows_;
  int count_ = 0;
  int queued_ = 0;  // by this warp
  int next_ = 0;
  int worth_testing_ = kFirstWorthTesting;
};

}  // namespace cull::nms
