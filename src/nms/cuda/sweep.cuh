// Greedy NMS among a block's boxes all at once, where classes leave each few neighbours.
//
// The boxes are put in order of class and left edge, so a box's conflicts are among the 32 that
// follow it or precede it. Those pairs are all tested, and a few rounds on bit masks then decide
// every box. A sweep gives up if some box has more neighbours, or if the rounds are many.
#pragma once

#include "boxes/upright.h"
#include "core/cuda/bits.cuh"
#include "nms/cuda/class_filter.cuh"
#include "nms/cuda/rows.cuh"
#include "nms/cuda/tuning.cuh"
#include "sort/key.h"

namespace cull::nms {

class Sweep {
 public:
  using Rule = boxes::Upright<float>;
  using Box = Rule::Box;

  // Shared memory for each thread. The second kind may still be read until the next barrier.
  static constexpr int kFirstBytes = sizeof(Box) + sizeof(int);
  static constexpr int kSecondBytes = 25;

  // `count` boxes are alive.
  __device__ Sweep(const Rule& rule, char* first, char* second, int count)
      : rule_(rule),
        boxes_(reinterpret_cast<Box*>(first)),
        buckets_(reinterpret_cast<int*>(boxes_ + blockDim.x)),
        rivals_(reinterpret_cast<uint2*>(second)),
        members_(reinterpret_cast<Member*>(rivals_ + blockDim.x)),
        count_(count) {}

  // Call from the whole block, with the boxes in score order. Leaves alive only those that are
  // kept, or else changes nothing and gives false.
  __device__ __forceinline__ bool run(bool& alive, const Box& box, int64_t own_class) const {
    int place = 0;
    if (!arrange(alive, box, own_class, place)) return false;
    find_rivals();
    __syncthreads();
    return decide(alive, place);
  }

 private:
  struct alignas(16) Member {
    int64_t class_id;
    int32_t rank;
    int32_t neighbours;  // that follow it
  };
  // Tests go this many at once, and so read a little past the last member.
  static constexpr int kAtOnce = 4;
  static_assert(sizeof(Member) + sizeof(uint2) + kAtOnce * sizeof(Member) / kTileRows <=
                kSecondBytes);

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int warp() { return threadIdx.x / kWarpSize; }

  // Never falls as the share rises. Saturating turns a NaN into 0.
  __device__ __forceinline__ static uint32_t bin_of(float share) {
    return __float2uint_rn(__saturatef(share) * (kSweepBinsOfAClass - 1));
  }

  __device__ __forceinline__ bool arrange(bool alive, const Box& box, int64_t own_class,
                                          int& place) const {
    __shared__ uint32_t samples[kWarpSize];
    const float centre = (box.x1 + box.x2) / 2;
    const uint32_t usable = __ballot_sync(kAllLanes, alive && fabsf(centre) < INFINITY);
    if (lane() == max(31 - leading_zeros(usable), 0))
      samples[warp()] = usable == 0 ? 0 : sort::descending_key(centre);
    buckets_[threadIdx.x] = 0;
    __syncthreads();

    rivals_[threadIdx.x] = {};
    uint32_t first = 0, last = 0;
    if (__any_sync(kAllLanes, alive)) {
      const uint32_t sample = lane() < blockDim.x / kWarpSize ? samples[lane()] : 0;
      const float most = sort::of_descending_key<float>(warp_min(sample - 1) + 1);
      const float least = sort::of_descending_key<float>(~warp_min(~sample));
      const float scale = __fdividef(1, most - least);
      const boxes::SearchRect rect = rule_.search_rect(box);
      const uint32_t start = hash_of_class(own_class) * kSweepBinsOfAClass & (blockDim.x - 1);
      first = start + bin_of((rect.x1 - least) * scale);
      last = start + bin_of((rect.x2 - least) * scale);
      if (alive) place = atomicAdd(&buckets_[first], 1);
    }
    __syncthreads();
    const int own = buckets_[threadIdx.x];
    buckets_[threadIdx.x] = block_sums(own).before + own;
    __syncthreads();

    int neighbours = 0;
    if (alive) {
      place = buckets_[first] - 1 - place;
      neighbours = buckets_[last] - 1 - place;
      boxes_[place] = box;
      members_[place] = {own_class, static_cast<int32_t>(threadIdx.x), neighbours};
    }
    return !__syncthreads_or(neighbours > kWarpSize);
  }

  // A box's rivals are the better ones in conflict with it: of the 32 before it, and the 32 after.
  // Threads that the boxes leave over share their tests.
  __device__ __forceinline__ void find_rivals() const {
    const int shift = bit_width(static_cast<uint32_t>(count_ - 1));
    const int place = threadIdx.x & ((1 << shift) - 1);
    const int sharers = blockDim.x >> shift;
    if (place >= count_) return;
    const Box box = boxes_[place];
    const Member own = members_[place];
    uint32_t conflicts = 0, better = 0;
    CULL_NO_UNROLL
    for (int first = (threadIdx.x >> shift) * kAtOnce; first < own.neighbours;
         first += kAtOnce * sharers) {
      Box boxes[kAtOnce];
      Member others[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        boxes[i] = boxes_[place + 1 + first + i];
        others[i] = members_[place + 1 + first + i];
      }
      uint32_t found = 0, ahead = 0;
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (rule_.drops(box, boxes[i]) & (others[i].class_id == own.class_id)) found |= 1U << i;
        if (others[i].rank < own.rank) ahead |= 1U << i;
      }
      conflicts |= found << first, better |= ahead << first;
    }
    conflicts &= ~__funnelshift_lc(0, kAllLanes, own.neighbours);
    if ((conflicts & better) != 0) atomicOr(&rivals_[place].y, conflicts & better);
    for (uint32_t worse = conflicts & ~better; worse != 0;) {
      const int skipped = 31 - leading_zeros(worse);
      worse ^= 1U << skipped;
      atomicOr(&rivals_[place + 1 + skipped].x, 0x80000000U >> skipped);
    }
  }

  // Rounds alternate between two copies of the warps' sets, and so need one barrier each.
  __device__ __forceinline__ bool decide(bool& alive, int own_place) const {
    constexpr int kStepsInRound = 3;
    struct alignas(8) Sets {
      uint32_t kept, standing;
    };
    __shared__ Sets sets[2][kWarpSize + 2];
    const uint2 rivals = rivals_[threadIdx.x];
    const auto meets = [&](uint32_t before, uint32_t own, uint32_t after) {
      return ((rivals.x & __funnelshift_r(before, own, lane())) |
              (rivals.y & __funnelshift_rc(own, after, lane() + 1))) != 0;
    };
    const bool has_work = warp() * kWarpSize < count_;
    Sets before{0, kAllLanes}, own = before, after = before;
    CULL_NO_UNROLL
    for (int round = 0; round < kMostSweepRounds; ++round) {
      Sets* const all = sets[round % 2] + 1;
      if (has_work) {
#pragma unroll
        for (int step = 0; step < kStepsInRound; ++step) {
          own.kept =
              __ballot_sync(kAllLanes, !meets(before.standing, own.standing, after.standing));
          own.standing = __ballot_sync(kAllLanes, !meets(before.kept, own.kept, after.kept));
        }
        if (lane() == 0) all[warp()] = own;
      }
      if (!__syncthreads_or(has_work && own.kept != own.standing)) {
        alive = alive && (all[own_place / kWarpSize].kept >> own_place % kWarpSize & 1);
        return true;
      }
      before = all[warp() - 1], after = all[warp() + 1];
    }
    return false;
  }

  const Rule& rule_;
  Box* boxes_;
  int* buckets_;
  uint2* rivals_;
  Member* members_;
  int count_;
};

}  // namespace cull::nms
