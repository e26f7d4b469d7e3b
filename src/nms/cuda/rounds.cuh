// Greedy NMS of a segment in one block, in rounds: take the best candidates left, a thread each;
// sort them; drop those that a box kept earlier drops; and decide the rest. A detector's segments
// are long, but few of their scores pass or few boxes are wanted, so one round is mostly all. A
// block that would need many gives up.
#pragma once

#include "core/cuda/early.cuh"
#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/dealer.cuh"
#include "nms/cuda/framing.cuh"
#include "nms/cuda/segment_job.cuh"

namespace cull::nms {

template <boxes::BoxRule Rule, class Score, SegmentJob Job>
class Rounds {
 public:
  using Box = typename Rule::Box;
  using Entry = KeyedScore<Score>;
  using Memory = BlockMemory<Rule, Entry>;

  __device__ Rounds(const Job& job, const SegmentWork& work, const Terms<Rule, Score>& terms)
      : job_(job),
        segments_(job.segments),
        work_(work),
        terms_(terms),
        image_(job.segments.image_of(blockIdx.x)) {}

  __device__ __forceinline__ void run() {
    const int32_t left_over = run_rounds();
    if (left_over == 0) {
      if (threadIdx.x == 0) work_.kept.counts[blockIdx.x] = count_;
      if constexpr (Job::kWrites) {
        // The last threads go first, as they mostly have no box to write.
        job_.finish(blockIdx.x, count_, blockDim.x - 1 - threadIdx.x, blockDim.x);
      }
    }
    if (!has_reported_) release(write_report(left_over));
  }

 private:
  static constexpr int32_t kUncounted = INT32_MAX;

  // What the next round goes on from. A round has no registers to spare for it.
  struct LastRound {
    typename Dealer<Score>::Place place;
    int32_t candidates, visited_before, dealt;
  };

  __device__ __forceinline__ static LastRound& last_round() {
    __shared__ LastRound last;
    return last;
  }

  // Gives 0, or the number of candidates if the block gives up.
  __device__ __forceinline__ int32_t run_rounds() {
    for (bool is_first = true; count_ < terms_.max_kept && !has_reported_; is_first = false) {
      const SegmentList<Score> list = open_list();
      Dealer<Score> dealer(list, Memory::for_sort());
      visited_ = 0;
      if (!is_first) {
        __syncthreads();
        const LastRound last = last_round();
        dealer.place = last.place;
        candidates_ = last.candidates;
        visited_ = last.visited_before + last.dealt;
      }
      if (visited_ >= to_visit()) break;
      if (dealer.done() || (candidates_ != kUncounted && !goes_on())) return candidates_;
      Entry entry;
      const int dealt = dealer.deal(to_visit() - visited_, entry, [&](int counted) {
        candidates_ = counted;
        return goes_on();
      });
      if (candidates_ == kUncounted) candidates_ = dealt;
      if (dealt < 0 || (dealt > 0 && segments_.problem.is_fast())) return candidates_;
      if (candidates_ == 0) break;
      if (threadIdx.x == 0) last_round() = {dealer.place, candidates_, visited_, dealt};
      if (dealt != 0) decide(entry, dealt);
    }
    return 0;
  }

  // Also notes the number of candidates, if it is known.
  __device__ __forceinline__ SegmentList<Score> open_list() {
    auto list = SegmentList<Score>::of(segments_, blockIdx.x, terms_.least);
    candidates_ = list.has_entries ? list.length : kUncounted;
    if (const Shortlists& shortlists = work_.shortlists;
        !Job::kWrites && shortlists.entries != nullptr) {
      const Shortlists::Counts counts = shortlists.counts[blockIdx.x];
      list.data = shortlists.entries + int64_t{blockIdx.x} * shortlists.room * list.entry_bytes();
      list.has_entries = true;
      list.length = counts.listed <= shortlists.room ? counts.listed : 0;
      candidates_ = counts.passing;
    }
    return list;
  }

  [[nodiscard]] __device__ int64_t place_of(int32_t slot) const {
    return int64_t{blockIdx.x} * work_.kept.pitch + slot;
  }

  [[nodiscard]] __device__ int32_t to_visit() const {
    return min(candidates_, segments_.problem.max_candidates);
  }

  // The next kernel reads the size as soon as it starts. A fence would stall the block and empty
  // its cache, so the size is read back, and that kernel may start once the value has arrived.
  __device__ __forceinline__ int32_t write_report(int32_t size) {
    const Leftovers& leftovers = work_.leftovers;
    has_reported_ = true;
    if (threadIdx.x != blockDim.x - 1 || leftovers.sizes == nullptr) return 0;
    leftovers.gathered[blockIdx.x] = 0;
    if (blockIdx.x == 0) *leftovers.tickets = {};
    volatile int32_t& own = leftovers.sizes[blockIdx.x];
    own = size;
    return own;
  }

  __device__ __forceinline__ static void release(int32_t size_read) {
    if (!__syncthreads_or(size_read < 0)) let_next_kernel_start();
  }

  // At first, every candidate is expected to be kept.
  [[nodiscard]] __device__ bool goes_on() const {
    if (segments_.problem.is_fast()) return false;
    if (to_visit() <= kMaxThreads) return true;
    if (terms_.max_kept > work_.most_kept) return false;
    if (to_visit() <= work_.most_visited) return true;
    return int64_t{terms_.max_kept} * max(visited_, 1) <=
           int64_t{work_.most_visited} * max(count_, 1);
  }

  // Gives the thread that brought the entry.
  __device__ __forceinline__ static int put_in_order(Entry& entry, int dealt) {
    if constexpr (sizeof(Score) == 4) {
      if (int source;
          dealt >= kLeastSortedByBuckets && sort_by_buckets(entry, source, Memory::for_sort()))
        return source;
    }
    const auto sorted =
        sort::BlockSort<Entry>::sort(entry, sort_size_for(dealt), Memory::for_sort());
    entry = sorted.key;
    return sorted.source;
  }

  // The box gets the bits of its numbers, for of_loaded.
  __device__ __forceinline__ void load_usual(int32_t index, Box& box, int32_t& label) const {
    const Problem& problem = segments_.problem;
    const int32_t number = segments_.labels.divide(index);
    const View& numbers = problem.boxes.numbers;
    const auto load = [&]<class Bits>(Bits) {
      const auto at = [&](int column) {
        return __uint_as_float(numbers.at<Bits>(image_, number, column));
      };
      box = {at(0), at(1), at(2), at(3)};
    };
    numbers.holds<float>() ? load(uint32_t{}) : load(uint16_t{});
    if (problem.classes) label = problem.classes.template at<int32_t>(image_, number);
  }

  [[nodiscard]] __device__ __forceinline__ Box of_loaded(Box box) const {
    const Problem& problem = segments_.problem;
    const auto widen = [&](float (*of_bits)(uint16_t)) {
      const auto value = [&](float own) { return of_bits(__float_as_uint(own)); };
      box = {value(box.x1), value(box.y1), value(box.x2), value(box.y2)};
    };
    if (problem.boxes.numbers.dtype == Dtype::kFloat16) widen(widen_half);
    if (problem.boxes.numbers.dtype == Dtype::kBfloat16) widen(widen_bfloat);
    return Rule::from_numbers(problem.options.box_format, box.x1, box.y1, box.x2, box.y2);
  }

  __device__ __forceinline__ void decide(Entry entry, int dealt) {
    const int thread = threadIdx.x;
    const bool is_last = to_visit() - visited_ <= dealt;
    bool alive = thread < min(dealt, to_visit() - visited_);
    const int32_t size_read = is_last ? write_report(0) : 0;
    Box box{};
    int64_t own_class = 0;
    // The usual detector's numbers are not looked at before the sort, so they arrive during it.
    int32_t label = 0;
    if constexpr (Job::kWrites) {
      if (thread < dealt) load_usual(sort::index_of(entry), box, label);
    }
    const int source = put_in_order(entry, dealt);
    const int32_t index = sort::index_of(entry);
    Candidate candidate{index, label};
    if constexpr (Job::kWrites) {
      Memory::take_from(source, box, candidate.label);
      candidate.label += take_digit(candidate.box, segments_.labels);
      box = of_loaded(box);
      own_class = segments_.rivalry(candidate);
    } else if (alive) {
      own_class = load_candidate(terms_.rule, segments_, image_, index, box);
    }
    if (is_last) release(size_read);
    const Rule& rule = framed(terms_.rule, alive, [&] { return box; });
    Tile<Rule>& tile = Memory::storage().tile;
    ClassFilter& classes = Memory::storage().classes;
    for (int32_t first = 0; first < count_ && __syncthreads_or(alive); first += kTileRows) {
      const int rows = min(count_ - first, kTileRows);
      if (thread < rows) {
        Box earlier;
        const int64_t its_class = load_candidate(
            terms_.rule, segments_, image_, work_.kept.indices[place_of(first + thread)], earlier);
        tile.set_row(rule, thread, earlier, its_class);
      } else if (thread < kTileRows) {
        tile.clear_row(thread);
      }
      __syncthreads();
      tile.build();
      if (thread >= blockDim.x - kWarpSize) classes.build(tile);
      __syncthreads();
      const Rows near =
          alive ? tile.near(rule, box) & first_rows(rows) & classes.alike(own_class) : 0;
      alive &= tile.template conflicts<true>(rule, box, own_class, near) == 0;
    }
    const int32_t slot = suppress_in_block<Memory>(rule, segments_.has_rivalries(), alive, box,
                                                   own_class, count_, terms_.max_kept);
    if (slot < 0) return;
    work_.kept.indices[place_of(slot)] = index;
    if (work_.kept.ranks) work_.kept.ranks[place_of(slot)] = last_round().visited_before + thread;
    if constexpr (Job::kWrites) job_.keep(image_, slot, candidate, sort::key_of(entry), box);
  }

  const Job& job_;
  const Segments& segments_;
  const SegmentWork& work_;
  const Terms<Rule, Score>& terms_;
  uint32_t image_;
  int32_t candidates_ = kUncounted;
  int32_t visited_ = 0;
  int32_t count_ = 0;
  bool has_reported_ = false;
};

// A block for each segment.
template <boxes::BoxRule Rule, class Score, SegmentJob Job>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_in_rounds(const __grid_constant__ Job given, const __grid_constant__ SegmentWork work,
                       const __grid_constant__ Terms<Rule, Score> on_host) {
  if constexpr (Job::kWrites) __builtin_assume(blockDim.x == kMaxThreads);
  const auto& job = given.known();
  await_earlier_kernels();
  const Terms<Rule, Score> terms = on_host.of_run(job.segments);
  Rounds<Rule, Score, Job>(job, work, terms).run();
}

}  // namespace cull::nms
