// Greedy NMS of a segment of any length in one block, in rounds: take the best candidates left, a
// thread each; sort them; drop those that a box kept earlier drops; and decide the rest. A
// detector's segments are long, but few of their scores pass or few boxes are wanted, so one round
// is mostly all.
#pragma once

#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "nms/cuda/next_entries.cuh"
#include "nms/cuda/on_chip_types.cuh"
#include "nms/cuda/segments.cuh"
#include "sort/cuda/block.cuh"

namespace cull::nms {

template <class Score>
struct ListOfScores {
  View scores;  // from the segment's first score on
  Score least;
  uint32_t length;

  __device__ Score fetch(uint32_t i) const { return scores.real<Score>(0, i); }

  __device__ KeyedScore<Score> entry(Score score, uint32_t i) const {
    return score >= least ? entry_of(score, i) : sort::kPadding<KeyedScore<Score>>;
  }
};

template <class Entry>
struct ListOfEntries {
  const char* entries;
  uint32_t length;
  bool narrow = false;  // they have float32 keys, which keep their order when widened

  __device__ Entry fetch(uint32_t i) const {
    if (sizeof(Entry) > 8 && narrow) return reinterpret_cast<const KeyedScore<float>*>(entries)[i];
    return reinterpret_cast<const Entry*>(entries)[i];
  }
  __device__ Entry entry(Entry fetched, uint32_t) const { return fetched; }
};

// Deals out a segment's entries, the best first, a batch at a time.
template <class Score>
class Dealer {
 public:
  using Entry = KeyedScore<Score>;

  __device__ Dealer(const Segments& segments, const Settings& settings, int64_t image,
                    Entry* shortlists)
      : segments_(segments),
        scores_{segments.problem.scores.from(0, image).from(2, blockIdx.x % segments.per_image),
                least_passing_score<Score>(settings.options, segments.problem.scores.dtype),
                static_cast<uint32_t>(segments.problem.boxes_per_image)},
        shortlists_(shortlists) {
    if (const View& counts = segments.problem.valid_counts) {
      scores_.length = counts(image).count(segments.problem.boxes_per_image);
    }
  }

  [[nodiscard]] __device__ bool done() const { return next_ == sort::kPadding<Entry>; }

  // Gives the count of entries dealt. `batch` is shared memory with room for one a thread.
  __device__ int deal(Entry* batch) {
    int* const bins = reinterpret_cast<int*>(batch);
    Taken<Entry> taken;
    if (next_ == 0 || scores_.length <= kShortlistFrom) {
      taken = from_list(batch, blockDim.x, bins);
    } else {
      Entry* const shortlist = shortlists_ + int64_t{blockIdx.x} * kShortlist;
      if (next_ >= shortlisted_.bound) shortlisted_ = from_list(shortlist, kShortlist, bins);
      const ListOfEntries<Entry> entries{reinterpret_cast<const char*>(shortlist),
                                         static_cast<uint32_t>(shortlisted_.count)};
      taken = take_next(entries, next_, batch, blockDim.x, bins);
      if (taken.bound > shortlisted_.bound) taken.bound = shortlisted_.bound;
    }
    next_ = taken.bound;
    return taken.count;
  }

 private:
  __device__ Taken<Entry> from_list(Entry* target, int room, int* bins) const {
    if (!segments_.has_entries) return take_next(scores_, next_, target, room, bins);
    const bool narrow = sizeof(Score) == 4 || real_dtype(scores_.scores.dtype) == Dtype::kFloat32;
    const int64_t first = int64_t{blockIdx.x} * segments_.problem.boxes_per_image;
    const char* const entries =
        segments_.entries + first * (narrow ? sizeof(KeyedScore<float>) : sizeof(Entry));
    return take_next(ListOfEntries<Entry>{entries, scores_.length, narrow}, next_, target, room,
                     bins);
  }

  const Segments& segments_;
  ListOfScores<Score> scores_;
  Entry* shortlists_;
  Entry next_ = 0;  // every smaller entry has been dealt
  Taken<Entry> shortlisted_{};
};

// Suppresses the segment that has the block's number, and gives the count of kept boxes.
template <boxes::BoxRule Rule, class Score>
__device__ __forceinline__ int32_t suppress_in_rounds(const Segments& segments, const Kept& kept,
                                                      void* shortlists) {
  using Entry = KeyedScore<Score>;
  extern __shared__ uint4 round_storage[];
  __shared__ BlockStorage<Rule> storage;
  const int thread = threadIdx.x;
  const int64_t image = blockIdx.x / segments.per_image;
  const int64_t first_slot = int64_t{blockIdx.x} * kept.pitch;
  const Settings settings = segments.settings();
  const Rule rule(segments.problem.geometry(settings.options));
  const auto load = [&](int32_t index, typename Rule::Box& box) {
    const Candidate candidate = segments.candidate(image, index);
    box = rule.load(segments.boxes_of(candidate), image, candidate.box);
    return segments.rivalry(candidate);
  };

  Dealer<Score> dealer(segments, settings, image, static_cast<Entry*>(shortlists));
  int32_t count = 0;
  for (int32_t visited = 0;
       count < settings.max_kept && visited < segments.problem.max_candidates && !dealer.done();) {
    Entry* const batch = reinterpret_cast<Entry*>(round_storage);
    const int dealt = dealer.deal(batch);
    if (dealt == 0) break;
    const Entry unsorted = thread < dealt ? batch[thread] : sort::kPadding<Entry>;
    __syncthreads();
    const int size = max(kMinThreads, 1 << (32 - __clz(dealt - 1)));
    const int32_t index =
        sort::index_of(sort::BlockSort<Entry>::sort(unsorted, size, round_storage).key);

    bool alive = thread < min(dealt, segments.problem.max_candidates - visited);
    typename Rule::Box box{};
    const int64_t own_class = alive ? load(index, box) : 0;
    for (int32_t first = 0; first < count && __syncthreads_or(alive); first += kTileRows) {
      const int rows = min(count - first, kTileRows);
      if (thread < rows) {
        typename Rule::Box earlier;
        const int64_t its_class = load(kept.indices[first_slot + first + thread], earlier);
        storage.tile.set_row(rule, thread, earlier, its_class);
      } else if (thread < kTileRows) {
        storage.tile.clear_row(thread);
      }
      __syncthreads();
      storage.tile.build();
      __syncthreads();
      const Rows near = alive ? storage.tile.near(rule, box) & first_rows(rows) : 0;
      alive &= storage.tile.template conflicts<true>(rule, box, own_class, near) == 0;
    }
    count = suppress_in_block(rule, storage, alive, box, own_class, count, settings.max_kept,
                              [&](int32_t slot) {
                                kept.indices[first_slot + slot] = index;
                                if (kept.ranks) kept.ranks[first_slot + slot] = visited + thread;
                              });
    visited += dealt;
  }
  return count;
}

// Launches a kernel that calls suppress_in_rounds. `problem` is the segments, or holds them.
template <class Score, class Problem>
void launch_rounds(void (*kernel)(Problem, Kept, void*), const SegmentedNms& run,
                   const Segments& segments, const Problem& problem, cudaStream_t stream) {
  const int threads = run.threads_in_rounds(segments);
  launch(kernel, segments.count(), threads,
         sort::BlockSort<KeyedScore<Score>>::shared_bytes(threads), stream, problem, run.kept,
         run.shortlists);
}

}  // namespace cull::nms
