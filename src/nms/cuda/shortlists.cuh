// The whole GPU reads long segments of scores once, and lists the best few thousand candidates of
// each. Every block finds the same bound from the same sample. A bad bound only costs time: the
// segment's block then leaves it to the whole GPU.
#pragma once

#include "core/cuda/early.cuh"
#include "nms/cuda/appending.cuh"
#include "nms/cuda/sampled_bound.cuh"
#include "nms/cuda/segments.cuh"

namespace cull::nms {

// A kernel and not a memset, which no launch can overlap.
static __global__ void __launch_bounds__(kShortlistThreads)
    clear_shortlists(const Shortlists shortlists, int32_t segments) {
  let_next_kernel_start();
  await_earlier_kernels();
  for (int32_t i = threadIdx.x; i < segments; i += kShortlistThreads) shortlists.counts[i] = {};
}

template <class Score>
__global__ void __launch_bounds__(kShortlistThreads)
    list_best(const __grid_constant__ Segments segments, const Shortlists shortlists, Score least,
              uint32_t sharers) {
  constexpr int kStretch = kSiftedAtOnce * kShortlistThreads;
  __shared__ Appender<Score> appender;
  const uint32_t segment = blockIdx.x / sharers;
  await_earlier_kernels();
  let_next_kernel_start();
  if (segments.live.any) least = least_passing_score<Score>(segments.settings().options);
  const auto list = SegmentList<Score>::of(segments, segment, least);
  uint32_t first = blockIdx.x % sharers * kStretch;
  if (first >= list.length) return;
  first += threadIdx.x;
  const GrowingList best{
      shortlists.entries + int64_t{segment} * shortlists.room * kEntryBytes<Score>,
      &shortlists.counts[segment].listed, shortlists.room};
  appender.start();
  constexpr auto kPadding = sort::kPadding<KeyedScore<Score>>;
  const int wanted = shortlists.room / (kLeastShortlistRoom / kShortlisted);
  const auto bound = list.length <= 2 * wanted ? kPadding : sampled_bound(list, 0, wanted, 2);

  int passing = 0;
  for (; first < list.length; first += sharers * kStretch) {
    uint32_t chosen = list.template sift<kSiftedAtOnce>(first, kPadding);
    passing += __popc(chosen);
    if (chosen != 0 && bound != kPadding)
      chosen = list.template choose<kSiftedAtOnce>(first, 0, bound);
    if (chosen == 0) continue;
    char* const room = appender.template room_for<kSiftedAtOnce>(__popc(chosen), best);
    for (int i = 0; room != nullptr && chosen != 0; chosen &= chosen - 1) {
      store_entry<Score>(room, i++, list.entry(first + (__ffs(chosen) - 1) * kShortlistThreads));
    }
  }
  passing = block_sums(passing).total;
  if (threadIdx.x == 0 && passing != 0) atomicAdd(&shortlists.counts[segment].passing, passing);
  appender.finish(best);
}

}  // namespace cull::nms
