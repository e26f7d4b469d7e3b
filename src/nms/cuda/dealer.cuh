// Deals out a list's entries to a block, the best first, a batch at a time.
#pragma once

#include "nms/cuda/counted_bound.cuh"
#include "nms/cuda/sampled_bound.cuh"

namespace cull::nms {

template <class Score>
class Dealer {
 public:
  using Entry = KeyedScore<Score>;
  static constexpr Entry kPadding = sort::kPadding<Entry>;

  struct Place {
    Entry next;  // every smaller entry has been dealt
    int left;
  };

  // `shared` has kChosenAmong ints for each thread.
  __device__ Dealer(const SegmentList<Score>& list, char* shared)
      : place{0, list.has_entries ? static_cast<int>(list.length) : kUncounted},
        list_(list),
        places_(reinterpret_cast<int*>(shared)) {}

  [[nodiscard]] __device__ bool done() const { return place.left == 0; }

  // Call from the whole block. Takes the entries that are left if they fit, and otherwise most of a
  // batch of the best, or a few over `wanted`. Gives their number, and each of the first threads
  // one of them. If it has to count the entries, and they do not fit, it asks goes_on(their
  // number), and gives -1 for a no.
  template <class GoesOn>
  __device__ __forceinline__ int deal(int wanted, Entry& own, const GoesOn& goes_on) {
    const int room = kChosenAmong * blockDim.x;
    const bool takes_list = place.left <= room && place.next == 0;
    int count = place.left;
    Entry bound = kPadding;
    for (bool has_failed = false; !takes_list;) {
      if (has_failed) {
        bound = bound_in_list(list_, place.next, bound, places_);
      } else if (place.left > room && place.left != kUncounted) {
        bound = sampled_bound(list_, place.next, room / 2, 2);
      }
      count = take_under(bound);
      has_failed = place.left != kUncounted;
      if (!has_failed) place.left = count;
      if (!has_failed && count > blockDim.x && !goes_on(count)) return -1;
      if (count <= room) break;
    }
    const auto entry_at = [&](int i) {
      return i < count ? list_.entry(takes_list ? i : places_[i]) : kPadding;
    };
    own = entry_at(threadIdx.x);
    if (count > blockDim.x) {
      Entry entries[kChosenAmong] = {own};
#pragma unroll
      for (int i = 1; i < kChosenAmong; ++i) entries[i] = entry_at(threadIdx.x + i * blockDim.x);
      count = take_best(entries, wanted, bound, own);
    }
    __syncthreads();
    place.next = bound;
    place.left -= count;
    return count;
  }

  Place place;

 private:
  static constexpr int kUncounted = INT32_MAX;

  // For when a sample has failed.
  __device__ __noinline__ static Entry bound_in_list(const SegmentList<Score> list, Entry begin,
                                                     Entry end, int* bins) {
    return counted_bound<Entry>(
        [&](const auto& use) {
          for (uint32_t i = threadIdx.x; i < list.length; i += blockDim.x) {
            if (const Entry entry = list.entry(i); entry >= begin && entry < end) use(entry);
          }
        },
        blockDim.x / 2, blockDim.x, bins);
  }

  __device__ __forceinline__ int take_best(const Entry (&entries)[kChosenAmong], int wanted,
                                           Entry& bound, Entry& own) const {
    const auto for_each = [&](const auto& use) {
#pragma unroll
      for (const Entry entry : entries) {
        if (entry != kPadding) use(entry);
      }
    };
    bound = counted_bound<Entry>(for_each, min(wanted, blockDim.x / 2),
                                 min(wanted + 2U * kWarpSize, blockDim.x), places_);
    int count = 0;
    for (const Entry entry : entries) count += entry < bound;
    auto [slot, total] = block_sums(count);
    auto* const batch = reinterpret_cast<Entry*>(places_);
#pragma unroll
    for (const Entry entry : entries) {
      if (entry < bound) batch[slot++] = entry;
    }
    __syncthreads();
    own = threadIdx.x < total ? batch[threadIdx.x] : kPadding;
    return total;
  }

  // Lists where the entries are, if they fit.
  __device__ __forceinline__ int take_under(Entry bound) const {
    __shared__ int taken;
    __syncthreads();
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    for (uint32_t first = threadIdx.x; first < list_.length; first += kSiftedAtOnce * blockDim.x) {
      uint32_t bits = list_.template choose<kSiftedAtOnce>(first, place.next, bound);
      if (bits == 0) continue;
      int slot = atomicAdd(&taken, __popc(bits));
      if (slot + __popc(bits) > kChosenAmong * blockDim.x) continue;
      for (; bits != 0; bits &= bits - 1) places_[slot++] = first + (__ffs(bits) - 1) * blockDim.x;
    }
    __syncthreads();
    return taken;
  }

  const SegmentList<Score>& list_;
  int* places_;
};

}  // namespace cull::nms
