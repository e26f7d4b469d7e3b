// Top-k selection: cuts each row down to its k smallest entries and a few more, in no order.
//
// A block works on a row. The block finds a bound that at least k entries and not many more are
// under, by histograms over the range that the entries really span, so crowded and equal keys cost
// no more passes than spread ones. A long row is first read once by the whole GPU, for the minimum
// of each small group of neighbours: the k smallest entries lie in the groups with the k smallest
// minima.
#pragma once

#include "core/cuda/bits.cuh"
#include "core/cuda/warp.cuh"
#include "sort/cuda/keyed_index.cuh"

namespace cull::sort {

inline constexpr int kBinsPerThread = 2;

inline constexpr int kLogSmallestGroup = 2;  // what one thread reads in a row
inline constexpr int kLogLargestGroup = 7;   // what one warp reads

inline constexpr int kMinimaStretch = kMinimaThreads * kMinimaRounds << kLogSmallestGroup;

template <class Key>
struct Selection {
  uint32_t length;
  uint32_t k;
  uint32_t parts;     // of a row, each with a row of `best_groups` and `chosen`; 1 without groups
  uint32_t capacity;  // of such a row
  int log_group;      // 0 without groups
  uint32_t groups;
  Key* minima;                 // [rows, groups]
  KeyedRows<Key> best_groups;  // a minimum above its group's number
  KeyedRows<Key> chosen;       // filled up with padding
};

template <RowSource Source>
__global__ void __launch_bounds__(kMinimaThreads)
    find_group_minima(const __grid_constant__ Source source,
                      Selection<typename Source::Key> selection, uint32_t blocks_per_row) {
  using Key = typename Source::Key;
  constexpr int kOwn = 1 << kLogSmallestGroup;
  const uint32_t r = blockIdx.x / blocks_per_row;
  const auto row = source.row(r);
  const uint32_t start = blockIdx.x % blocks_per_row * kMinimaStretch + threadIdx.x * kOwn;
  const auto position = [&](int round, int i) {
    return min(start + round * kMinimaThreads * kOwn + i, selection.length - 1);
  };

  decltype(source.fetch(row, 0)) fetched[kMinimaRounds][kOwn];
#pragma unroll
  for (int round = 0; round < kMinimaRounds; ++round) {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) fetched[round][i] = source.fetch(row, position(round, i));
  }
  Key least[kMinimaRounds];
#pragma unroll
  for (int round = 0; round < kMinimaRounds; ++round) {
    least[round] = ~Key{0};
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      least[round] =
          min(least[round], key_of(source.entry(row, fetched[round][i], position(round, i))));
    }
  }
  const int lanes = 1 << (selection.log_group - kLogSmallestGroup);
  for (int step = 1; step < lanes; step *= 2) {
#pragma unroll
    for (Key& key : least) key = min(key, __shfl_xor_sync(kAllLanes, key, step));
  }
  if ((threadIdx.x & (lanes - 1)) != 0) return;
#pragma unroll
  for (int round = 0; round < kMinimaRounds; ++round) {
    const uint32_t group = (start + round * kMinimaThreads * kOwn) >> selection.log_group;
    if (group < selection.groups)
      selection.minima[int64_t{r} * selection.groups + group] = least[round];
  }
}

// Selection by a whole block, whose size is a power of two. The methods take `each`, which calls
// use(entry, slot) on each of this thread's entries, taking turns at kSlots, and may run several
// times. With kMayLack there may be fewer than k entries, beside any kPadding, and the capacity may
// be as small as k.
template <class Entry, bool kMayLack = false>
class BlockSelect {
 public:
  struct Storage {
    Entry lows[kWarpSize], highs[kWarpSize];
    uint32_t warp_totals[kWarpSize];
    uint32_t bin, before_bin, through_bin;
    uint32_t collected;
  };

  static constexpr int kSlots = kSelectedInFlight<Entry>;
  static constexpr Entry kNoBound = kPadding<Entry> - 1;

  struct Result {
    Entry bound;
    uint32_t count;
  };

  __device__ BlockSelect(Storage& storage, uint32_t* bins, uint32_t k, uint32_t capacity)
      : shared_(storage), bins_(bins), k_(k), capacity_(capacity) {}

  // Writes all the entries up to some bound: at least k, at most the capacity. Give a bound that k
  // entries are known to be within, or kNoBound.
  template <class Each>
  __device__ Result choose(const Each& each, Entry bound, Entry* chosen) {
    // The k-th smallest of enough minima is seldom far past the k-th smallest of all, and the
    // minima are in registers.
    const bool minima_suffice = 2 * k_ <= kSlots * blockDim.x;
    Entry minima[kSlots];
    for (Entry& least : minima) least = kPadding<Entry>;
    const auto noting_minima = [&](const auto& use) {
      each([&](Entry entry, int slot) {
        minima[slot] = entry < minima[slot] ? entry : minima[slot];
        use(entry, slot);
      });
    };
    if (bound != kNoBound) {
      const uint32_t count = collect(noting_minima, bound, chosen);
      if (count <= capacity_) return {bound, count};
    } else if (minima_suffice) {
      noting_minima([](Entry, int) {});
    }
    if (minima_suffice) {
      const bool one_suffices = 4 * k_ <= blockDim.x;
      if (one_suffices) {
        for (const Entry least : minima) minima[0] = least < minima[0] ? least : minima[0];
      }
      const auto each_minimum = [&](const auto& use) {
        use(minima[0], 0);
        if (one_suffices) return;
#pragma unroll
        for (int slot = 1; slot < kSlots; ++slot) use(minima[slot], slot);
      };
      const Entry estimate = tighten(each_minimum, kNoBound);
      bound = estimate < bound ? estimate : bound;
    }
    for (bool exact = !minima_suffice;; exact = true) {
      if (exact) bound = tighten(each, bound);
      const uint32_t count = collect(each, bound, chosen);
      if (count <= capacity_) return {bound, count};
    }
  }

  // The same with no bound given, in less code and more passes.
  template <class Each>
  __device__ Result choose_exactly(const Each& each, Entry* chosen) {
    const Entry bound = tighten(each, kNoBound);
    return {bound, collect(each, bound, chosen)};
  }

  // A value that at least k threads reach with their own, and few more unless they tie. Takes no
  // NaN, and a k of at most the block's size.
  __device__ float reached_by_threads(float own) {
    const uint32_t key = descending_key(own);
    const int lane = threadIdx.x % kWarpSize;
    const uint32_t least = warp_min(key);
    const uint32_t greatest = ~warp_min(~key);
    if (lane == 0)
      bins_[threadIdx.x / kWarpSize] = least, bins_[kWarpSize + threadIdx.x / kWarpSize] = greatest;
    __syncthreads();
    const bool lane_has_warp = lane < blockDim.x / kWarpSize;
    uint32_t low = warp_min(lane_has_warp ? bins_[lane] : UINT32_MAX);
    uint32_t high = ~warp_min(lane_has_warp ? ~bins_[kWarpSize + lane] : UINT32_MAX);
    CULL_NO_UNROLL
    do {
      const uint32_t middle = low + (high - low) / 2;
      const uint32_t reaching = __syncthreads_count(key <= middle);
      if (reaching < k_) {
        low = middle + 1;
      } else {
        high = middle;
        if (reaching <= k_ + k_ / 8 + 2) break;
      }
    } while (low < high);
    return of_descending_key<float>(high);
  }

  // Returns a bound that from k to a sixteenth more entries are within, or else `given`.
  template <class Each>
  __device__ Entry tighten(const Each& each, const Entry given) {
    const int lane = threadIdx.x % kWarpSize;
    const int warp = threadIdx.x / kWarpSize;
    const bool lane_has_warp = lane < blockDim.x / kWarpSize;
    const int log_bins = 31 - leading_zeros(kBinsPerThread * blockDim.x);
    uint32_t* const own_bins = bins_ + threadIdx.x * kBinsPerThread;
    const uint32_t slack = kMayLack ? min(k_ / 16 + 2, capacity_ - k_) : k_ / 16 + 2;
    Entry low = 0;
    Entry high = given;
    for (uint32_t needed = k_;;) {
      Entry least = kPadding<Entry>;
      Entry greatest = 0;
      each([&](Entry entry, int) {
        if (entry < low || entry > high) return;
        least = entry < least ? entry : least;
        greatest = entry > greatest ? entry : greatest;
      });
      least = wide_warp_min(least);
      greatest = ~wide_warp_min(~greatest);
      if (lane == 0) shared_.lows[warp] = least, shared_.highs[warp] = greatest;
      own_bins[0] = own_bins[1] = 0;
      __syncthreads();
      low = wide_warp_min(lane_has_warp ? shared_.lows[lane] : kPadding<Entry>);
      high = ~wide_warp_min(lane_has_warp ? ~shared_.highs[lane] : ~Entry{0});

      const int shift = max(0, bit_width(high - low) - log_bins);
      each([&](Entry entry, int) {
        if (entry >= low && entry <= high) {
          atomicAdd(&bins_[static_cast<uint32_t>((entry - low) >> shift)], 1);
        }
      });
      __syncthreads();

      const uint32_t own = own_bins[0] + own_bins[1];
      uint32_t through = warp_running_sum(own);
      if (lane == kWarpSize - 1) shared_.warp_totals[warp] = through;
      __syncthreads();
      if (kMayLack && warp_sum(lane_has_warp ? shared_.warp_totals[lane] : 0) < needed)
        return given;
      through += warp_sum(lane < warp ? shared_.warp_totals[lane] : 0);
      if (through >= needed && through - own < needed) {
        const uint32_t between = through - own_bins[1];
        const bool second = between < needed;
        shared_.bin = threadIdx.x * kBinsPerThread + second;
        shared_.before_bin = second ? between : through - own;
        shared_.through_bin = second ? through : between;
      }
      __syncthreads();

      low += Entry{shared_.bin} << shift;
      const Entry width = (Entry{1} << shift) - 1;
      if (high - low > width) high = low + width;
      if (shared_.through_bin - needed <= slack) return high;
      needed -= shared_.before_bin;
    }
  }

 private:
  // Returns how many entries are within the bound, even if that is more than fit.
  template <class Each>
  __device__ uint32_t collect(const Each& each, Entry bound, Entry* chosen) {
    if (threadIdx.x == 0) shared_.collected = 0;
    __syncthreads();
    each([&](Entry entry, int) {
      if (entry > bound) return;
      const uint32_t place = atomicAdd(&shared_.collected, 1);
      if (place < capacity_) chosen[place] = entry;
    });
    __syncthreads();
    const uint32_t count = shared_.collected;
    __syncthreads();
    return count;
  }

  static_assert(kBinsPerThread == 2);

  Storage& shared_;
  uint32_t* bins_;
  uint32_t k_;
  uint32_t capacity_;
};

// Needs dynamic shared memory for kBinsPerThread counts a thread.
template <bool kByGroups, RowSource Source>
__global__ void __launch_bounds__(kMaxSelectThreads)
    select_rows(const __grid_constant__ Source source,
                const __grid_constant__ Selection<typename Source::Key> selection) {
  using Key = typename Source::Key;
  using Entry = KeyedIndex<Key>;
  constexpr int kInFlight = BlockSelect<Entry>::kSlots;
  extern __shared__ uint32_t select_bins[];
  __shared__ typename BlockSelect<Entry>::Storage storage;
  BlockSelect<Entry> select(storage, select_bins, selection.k, selection.capacity);
  const uint32_t r = blockIdx.x / selection.parts;
  Entry* const chosen = selection.chosen.row(blockIdx.x);
  uint32_t count = 0;

  if constexpr (kByGroups) {
    const uint64_t part = blockIdx.x % selection.parts;
    const uint32_t first = part * selection.groups / selection.parts;
    const uint32_t end = (part + 1) * selection.groups / selection.parts;
    const Key* const minima = selection.minima + int64_t{r} * selection.groups + first;
    Entry* const best_groups = selection.best_groups.row(blockIdx.x);
    const auto each_minimum = [&](const auto& use) {
      for_each_fetched<kInFlight>(
          end - first, [&](uint32_t i) { return minima[i]; },
          [&](uint32_t i, Key key, int slot) { use(make_entry(key, first + i), slot); });
    };
    const auto best = select.choose(each_minimum, select.kNoBound, best_groups);

    const auto row = source.row(r);
    const uint32_t within_group = (1U << selection.log_group) - 1;
    const auto position = [&](uint32_t item) {
      return index_of(best_groups[item >> selection.log_group]) << selection.log_group |
             (item & within_group);
    };
    const auto each_member = [&](const auto& use) {
      struct Member {
        uint32_t position;
        decltype(source.fetch(row, 0)) fetched;
      };
      for_each_fetched<kInFlight>(
          best.count << selection.log_group,
          [&](uint32_t item) {
            const uint32_t at = position(item);
            return Member{at, source.fetch(row, min(at, selection.length - 1))};
          },
          [&](uint32_t, Member member, int slot) {
            if (member.position < selection.length) {
              use(source.entry(row, member.fetched, member.position), slot);
            }
          });
    };
    const uint32_t last_group = min(index_of(best.bound), end - 1);
    const Entry bound =
        make_entry(key_of(best.bound), last_group << selection.log_group | within_group);
    count = select.choose(each_member, bound, chosen).count;
  } else {
    const auto each_element = [&](const auto& use) {
      for_each_entry<kInFlight>(source, r, 0, selection.length,
                                [&](uint32_t, Entry entry, int slot) { use(entry, slot); });
    };
    count = select.choose(each_element, select.kNoBound, chosen).count;
  }
  for (uint32_t slot = count + threadIdx.x; slot < selection.capacity; slot += blockDim.x) {
    chosen[slot] = kPadding<Entry>;
  }
}

}  // namespace cull::sort
