// One thread's part of merging two sorted runs in shared memory.
#pragma once

#include "sort/cuda/word.cuh"

namespace cull::sort {

// `words` holds `rising` words in rising order and then the rest of `total` in falling order. A run
// that is used up then continues into the other's largest words, so the merge needs no bounds.
// Gives the kItems words from rank `first` on; all of those ranks must be under `total`.
template <int kItems, class W>
__device__ __forceinline__ void merge_path(const W* words, int rising, int total, int first,
                                           W (&merged)[kItems]) {
  // Of the `first` smallest words, `low` come from the rising run.
  int low = max(0, first - (total - rising));
  for (int high = min(first, rising); low < high;) {
    const int middle = (low + high) >> 1;
    if (words[middle] < words[total - first + middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  // One load a step serves both runs, since lanes' loads conflict less together than apart.
  const auto at = [&](int bytes) {
    return *reinterpret_cast<const W*>(reinterpret_cast<const char*>(words) + bytes);
  };
  int fresh_at = low * sizeof(W);
  int held_at = (total - 1 - first + low) * sizeof(W);
  int step = sizeof(W);
  W fresh = at(fresh_at);
  W held = at(held_at);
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
