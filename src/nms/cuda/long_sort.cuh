// Sorts the candidates of long segments, whose sizes only the device knows, within one launch.
// Blocks sort runs of a block's size, and each item then finds its rank among several runs at once.
#pragma once

#include "core/cuda/bits.cuh"
#include "nms/cuda/bucket_sort.cuh"
#include "nms/cuda/segment_list.cuh"
#include "nms/cuda/turns.cuh"
#include "sort/cuda/block.cuh"

namespace cull::nms {

struct LongSegment {
  char* memory;
  uint32_t number;
  int32_t size;       // its candidates; 0 for a thread that stands for no segment
  int32_t positions;  // the best of them, which NMS visits
};

// An item is an entry, or to keep the workspace within its bounds, the place of a wide one.
CULL_HOST_DEVICE int64_t long_sort_bytes(int64_t size, bool is_wide) {
  return 2 * size * (is_wide ? sizeof(uint32_t) : sizeof(KeyedScore<float>));
}

template <class Score>
class LongSort {
  using Entry = KeyedScore<Score>;
  using List = SegmentList<Score>;
  using Task = Turns<LongSegment>::Task;
  static constexpr bool kIsWide = sizeof(Score) == 8;
  using Item = std::conditional_t<kIsWide, uint32_t, Entry>;

 public:
  // Leaves each position's index at the start of the segment's memory. `storage` is shared memory
  // for a BlockSort.
  __device__ __forceinline__ static void run(const Segments& segments, Score least,
                                             int32_t* gathered, Turns<LongSegment>& turns,
                                             const LongSegment own, void* storage) {
    const auto runs = static_cast<int32_t>(ceil_div(own.size, kMaxThreads));
    int passes = 1;
    for (int64_t merged = kMergedRuns; __syncthreads_or(runs > merged); merged *= kMergedRuns)
      ++passes;
    const auto list_of = [&](const Task& task) {
      return List::of(segments, task.subject.number, least);
    };
    // The last pass reads the second buffer.
    const auto buffer = [&](const Task& task, int pass) {
      return reinterpret_cast<Item*>(task.subject.memory) + (passes - pass) % 2 * task.subject.size;
    };

    if (!segments.has_entries) {
      const auto stretches =
          ceil_div(segments.problem.boxes_per_image, kSiftedAtOnce * kMaxThreads);
      turns.share(own, own.size == 0 ? 0 : stretches, [&](const Task& task) {
        gather(list_of(task), task.number, gathered[task.subject.number], buffer(task, 0));
      });
    }
    turns.share(own, runs,
                [&](const Task& task) { sort_run(list_of(task), task, buffer(task, 0), storage); });
    int64_t run_length = kMaxThreads;
    for (int pass = 0; pass < passes; ++pass, run_length *= kMergedRuns) {
      turns.share(own, runs, [&](const Task& task) {
        merge(list_of(task), task, run_length, buffer(task, pass), buffer(task, pass + 1),
              pass == passes - 1);
      });
    }
  }

 private:
  __device__ __forceinline__ static Entry entry_of_item(const List& list, Item item) {
    if constexpr (kIsWide) return list.entry(item);
    return item;
  }

  __device__ __forceinline__ static void gather(const List& list, uint32_t stretch, int32_t& count,
                                                Item* items) {
    __shared__ int32_t of_block;
    const uint32_t first = stretch * kSiftedAtOnce * kMaxThreads + threadIdx.x;
    const auto place_of = [&](uint32_t bits) { return first + (__ffs(bits) - 1) * kMaxThreads; };
    uint32_t passing =
        first < list.length ? list.template sift<kSiftedAtOnce>(first, sort::kPadding<Entry>) : 0;
    const auto [before, total] = block_sums(__popc(passing));
    if (threadIdx.x == 0) of_block = atomicAdd(&count, total);
    __syncthreads();
    for (items += of_block + before; passing != 0; passing &= passing - 1) {
      *items++ = kIsWide ? place_of(passing) : list.entry(place_of(passing));
    }
  }

  __device__ __forceinline__ static void sort_run(const List& list, const Task& task, Item* items,
                                                  void* storage) {
    const uint32_t first = task.number * kMaxThreads;
    const uint32_t place = first + threadIdx.x;
    const bool exists = place < task.subject.size;
    Entry entry = sort::kPadding<Entry>;
    if (exists) entry = list.has_entries ? list.entry(place) : entry_of_item(list, items[place]);
    if constexpr (kIsWide) {
      const auto sorted = sort::BlockSort<Entry>::sort(entry, kMaxThreads, storage);
      entry = list.has_entries ? first + sorted.source : sort::index_of(sorted.key);
    } else if (int source; !sort_by_buckets(entry, source, storage)) {
      entry = sort::BlockSort<Entry>::sort(entry, kMaxThreads, storage).key;
    }
    if (exists) items[place] = entry;
  }

  // Only a run's first `positions` items are kept in order.
  __device__ __forceinline__ static void merge(const List& list, const Task& task,
                                               int64_t run_length, const Item* from, Item* to,
                                               bool is_last) {
    const int64_t size = task.subject.size;
    const int32_t positions = task.subject.positions;
    const int64_t place = int64_t{task.number} * kMaxThreads + threadIdx.x;
    const int64_t group = place & -(run_length * kMergedRuns);
    auto rank = static_cast<uint32_t>(place & (run_length - 1));
    if (place >= size || rank >= positions) return;
    const Item item = from[place];
    const Entry own = entry_of_item(list, item);

    constexpr int kAtOnce = 4;
    const auto longest = static_cast<uint32_t>(lesser<int64_t>(run_length, positions));
    const int64_t end = lesser(size, group + run_length * kMergedRuns);
    const int64_t own_run = place - rank;
#pragma unroll 1
    for (int64_t first = group; first < end; first += kAtOnce * run_length) {
      uint32_t under[kAtOnce] = {}, lengths[kAtOnce];
      const Item* runs[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const int64_t start = first + i * run_length;
        runs[i] = from + start - 1;
        lengths[i] = start == own_run || start >= end ? 0 : lesser<int64_t>(longest, end - start);
      }
#pragma unroll 1
      for (uint32_t step = 1U << (31 - leading_zeros(longest)); step != 0; step /= 2) {
        Entry probes[kAtOnce];
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) {
          probes[i] =
              under[i] + step <= lengths[i] ? entry_of_item(list, runs[i][under[i] + step]) : own;
        }
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) under[i] += probes[i] < own ? step : 0;
      }
      for (const uint32_t count : under) rank += count;
    }
    if (rank >= positions) return;
    if (is_last) {
      reinterpret_cast<int32_t*>(to)[rank] = sort::index_of(own);
    } else {
      to[group + rank] = item;
    }
  }
};

}  // namespace cull::nms
