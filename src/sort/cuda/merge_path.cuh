// One thread's part of merging two sorted runs in shared memory.
#pragma once

#include "sort/cuda/keyed_index.cuh"

namespace cull::sort {

// `entries` holds `rising` entries in rising order and then the rest of `total` in falling order. A
// run that is used up then continues into the other's largest entries, so the merge needs no
// bounds. Gives the kItems entries from rank `first` on; all of those ranks must be under `total`.
template <int kItems, class Entry>
__device__ __forceinline__ void merge_path(const Entry* entries, int rising, int total, int first,
                                           Entry (&merged)[kItems]) {
  // Of the `first` smallest entries, `low` come from the rising run.
  int low = max(0, first - (total - rising));
  for (int high = min(first, rising); low < high;) {
    const int middle = (low + high) >> 1;
    if (entries[middle] < entries[total - first + middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  // One load a step serves both runs, since lanes' loads conflict less together than apart.
  const auto at = [&](int bytes) {
    return *reinterpret_cast<const Entry*>(reinterpret_cast<const char*>(entries) + bytes);
  };
  int fresh_at = low * sizeof(Entry);
  int held_at = (total - 1 - first + low) * sizeof(Entry);
  int step = sizeof(Entry);
  Entry fresh = at(fresh_at);
  Entry held = at(held_at);
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const bool from_held = held < fresh;
    merged[i] = from_held ? held : fresh;
    if (i == kItems - 1) break;
    if (from_held) {
      held = fresh;
      const int other = fresh_at;
      fresh_at = held_at;
      held_at = other;
      step = -step;
    }
    fresh_at += step;
    fresh = at(fresh_at);
  }
}

}  // namespace cull::sort
