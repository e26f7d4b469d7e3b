// A block takes the best few words of a list that it has not taken yet, in any order.
#pragma once

#include "core/cuda/warp.cuh"
#include "sort/cuda/word.cuh"

namespace cull::nms {

template <class Word>
struct Taken {
  int32_t count;
  Word bound;  // all that were under it are taken; sort::kPadding if that is all of them
};

// Gives every lane the warp's least, which it finds 32 bits at a time.
template <class Word>
__device__ __forceinline__ Word least_in_warp(Word word) {
  Word least = 0;
  bool in_running = true;
#pragma unroll
  for (int shift = 8 * sizeof(Word) - 32; shift >= 0; shift -= 32) {
    const auto part = static_cast<uint32_t>(word >> shift);
    const uint32_t least_part = warp_min(in_running ? part : ~0U);
    in_running &= part == least_part;
    least = least << 32 | least_part;
  }
  return least;
}

template <class Word>
__device__ __forceinline__ int width_of(Word word) {
  if constexpr (sizeof(Word) > sizeof(uint64_t)) {
    if (word >> 64 != 0) return 128 - __clzll(static_cast<long long>(word >> 64));
  }
  return 64 - __clzll(static_cast<long long>(word));
}

// Gives every thread the block's least.
template <class Word>
__device__ __forceinline__ Word least_in_block(Word word) {
  __shared__ Word of_warp[kWarpSize];
  const int lane = threadIdx.x % kWarpSize;
  word = least_in_warp(word);
  if (lane == 0) of_warp[threadIdx.x / kWarpSize] = word;
  __syncthreads();
  if (lane < blockDim.x / kWarpSize) word = of_warp[lane];
  word = least_in_warp(word);
  __syncthreads();
  return word;
}

// Takes all the words from `first` up if they fit, and otherwise the best half of `room` or more.
// `list` has a length, fetch(i), and word(fetched, i), which is sort::kPadding for none. `bins` is
// an int a thread in shared memory, and may overlap `target`. It synchronises before and after.
template <class Word, class List>
__device__ __noinline__ Taken<Word> take_next(const List list, Word first, Word* target, int room,
                                              int* bins) {
  constexpr int kLoadsInFlight = 8;
  __shared__ int taken, crowded_bin, before_crowded;
  Word low = sort::kPadding<Word>;
  Word high = 0;
  const auto for_each = [&](Word begin, Word end, const auto& use) {
    sort::for_each_fetched<kLoadsInFlight>(
        list.length, [&](uint32_t i) { return list.fetch(i); },
        [&](uint32_t i, auto fetched, int) {
          const Word word = list.word(fetched, i);
          if (word >= begin && word < end) use(word);
        });
  };
  const auto take_under = [&](Word bound) {
    __syncthreads();
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    for_each(first, bound, [&](Word word) {
      low = word < low ? word : low;
      high = word > high ? word : high;
      if (const int slot = atomicAdd(&taken, 1); slot < room) target[slot] = word;
    });
    __syncthreads();
    return Taken<Word>{taken, bound};
  };
  if (const Taken<Word> all = take_under(sort::kPadding<Word>); all.count <= room) return all;

  // The bound is from `low` to `high`, and `under` words are under `low`.
  low = least_in_block(low);
  high = ~least_in_block<Word>(~high);
  for (int under = 0; under < room / 2;) {
    const int shift = max(width_of(high - low) - (__ffs(blockDim.x) - 1), 0);
    bins[threadIdx.x] = 0;
    __syncthreads();
    for_each(low, high + 1, [&](Word word) { atomicAdd(&bins[(word - low) >> shift], 1); });
    __syncthreads();
    const int own = bins[threadIdx.x];
    const int before = under + block_sums(own).before;
    if (before <= room && before + own > room) crowded_bin = threadIdx.x, before_crowded = before;
    __syncthreads();
    under = before_crowded;
    low += static_cast<Word>(crowded_bin) << shift;
    if ((high - low) >> shift != 0) high = low + ((Word{1} << shift) - 1);
  }
  return take_under(low);
}

}  // namespace cull::nms
