// A block takes the best few of a list's remaining entries, in any order.
#pragma once

#include <concepts>

#include "nms/cuda/counted_bound.cuh"
#include "nms/cuda/tuning.cuh"
#include "sort/cuda/keyed_index.cuh"

namespace cull::nms {

template <class List, class Entry>
concept ListOf = requires(const List list, uint32_t i) {
  { list.length } -> std::convertible_to<uint32_t>;
  // `fetch` starts a load. The entry is sort::kPadding for an element that does not count.
  { list.entry(list.fetch(i), i) } -> std::same_as<Entry>;
};

template <class Entry>
struct Taken {
  int32_t count;
  Entry bound;  // every entry under the bound is taken; sort::kPadding once none is left
};

// Takes all the entries from `first` up if they fit, and otherwise the best half of `room` or more.
// `bins` is an int a thread in shared memory, and may overlap `target`. Synchronises the block
// before and after.
template <class Entry, ListOf<Entry> List>
__device__ __noinline__ Taken<Entry> take_next(const List list, Entry first, Entry* target,
                                               int room, int* bins) {
  __shared__ int taken, crowded_bin, before_crowded;
  Entry low = sort::kPadding<Entry>;
  Entry high = 0;
  const auto for_each = [&](Entry begin, Entry end, const auto& use) {
    sort::for_each_fetched<kEntriesInFlight>(
        list.length, [&](uint32_t i) { return list.fetch(i); },
        [&](uint32_t i, auto fetched, int) {
          const Entry entry = list.entry(fetched, i);
          if (entry >= begin && entry < end) use(entry);
        });
  };
  const auto take_under = [&](Entry bound) {
    __syncthreads();
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    for_each(first, bound, [&](Entry entry) {
      low = entry < low ? entry : low;
      high = entry > high ? entry : high;
      if (const int slot = atomicAdd(&taken, 1); slot < room) target[slot] = entry;
    });
    __syncthreads();
    return Taken<Entry>{taken, bound};
  };
  if (const Taken<Entry> all = take_under(sort::kPadding<Entry>); all.count <= room) return all;

  // The bound is from `low` to `high`, and `under` entries are under `low`.
  low = least_in_block(low);
  high = ~least_in_block<Entry>(~high);
  for (int under = 0; under < room / 2;) {
    const int shift = max(width_of(high - low) - (__ffs(blockDim.x) - 1), 0);
    bins[threadIdx.x] = 0;
    __syncthreads();
    for_each(low, high + 1, [&](Entry entry) { atomicAdd(&bins[(entry - low) >> shift], 1); });
    __syncthreads();
    const int own = bins[threadIdx.x];
    const int before = under + block_sums(own).before;
    if (before <= room && before + own > room) crowded_bin = threadIdx.x, before_crowded = before;
    __syncthreads();
    under = before_crowded;
    low += static_cast<Entry>(crowded_bin) << shift;
    if ((high - low) >> shift != 0) high = low + ((Entry{1} << shift) - 1);
  }
  return take_under(low);
}

}  // namespace cull::nms
