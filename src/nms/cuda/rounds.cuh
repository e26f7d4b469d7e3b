// Greedy NMS of a list of any length in one block, in rounds: take the best candidates left, a
// thread each; sort them; drop those that a box kept earlier drops; and decide the rest. A
// detector's lists are long, but few of their scores pass or few boxes are wanted, so one round is
// mostly all.
#pragma once

#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/lists.cuh"
#include "nms/cuda/next_words.cuh"
#include "nms/cuda/score_word.cuh"
#include "sort/cuda/block.cuh"

namespace cull::nms {

// Every round reads the whole list. A long one therefore goes through a shortlist of its best.
inline constexpr int kShortlist = 1 << 14;
inline constexpr int kShortlistFrom = 2 * kShortlist;

template <class Score>
struct ListOfScores {
  View scores;  // from the list's first
  Score least;
  uint32_t length;

  __device__ Score fetch(uint32_t i) const { return scores.real<Score>(0, i); }

  __device__ ScoreWord<Score> word(Score score, uint32_t i) const {
    return score >= least ? word_of(score, i) : sort::kPadding<ScoreWord<Score>>;
  }
};

template <class Word>
struct ListOfWords {
  const Word* words;
  uint32_t length;

  __device__ Word fetch(uint32_t i) const { return words[i]; }
  __device__ Word word(Word fetched, uint32_t) const { return fetched; }
};

// Deals out a list's words, the best first, a batch at a time.
template <class Score>
class Dealer {
 public:
  using Word = ScoreWord<Score>;

  __device__ Dealer(const Lists& lists, const Settings& settings, int64_t image, Word* shortlists)
      : lists_(lists),
        scores_{lists.problem.scores.from(0, image).from(2, blockIdx.x % lists.per_image),
                least_passing_score<Score>(settings.options),
                static_cast<uint32_t>(lists.problem.boxes_per_image)},
        shortlists_(shortlists) {
    if (const View& counts = lists.problem.valid_counts) {
      scores_.length = counts.count(image, lists.problem.boxes_per_image);
    }
  }

  [[nodiscard]] __device__ bool done() const { return next_ == sort::kPadding<Word>; }

  // Gives how many it put in the batch, which has room for one a thread in shared memory.
  __device__ int deal(Word* batch) {
    int* const bins = reinterpret_cast<int*>(batch);
    Taken<Word> taken;
    if (next_ == 0 || scores_.length <= kShortlistFrom) {
      taken = from_list(batch, blockDim.x, bins);
    } else {
      Word* const shortlist = shortlists_ + int64_t{blockIdx.x} * kShortlist;
      if (next_ >= shortlisted_.bound) shortlisted_ = from_list(shortlist, kShortlist, bins);
      const ListOfWords<Word> words{shortlist, static_cast<uint32_t>(shortlisted_.count)};
      taken = take_next(words, next_, batch, blockDim.x, bins);
      if (taken.bound > shortlisted_.bound) taken.bound = shortlisted_.bound;
    }
    next_ = taken.bound;
    return taken.count;
  }

 private:
  __device__ Taken<Word> from_list(Word* target, int room, int* bins) const {
    if (!lists_.has_words) return take_next(scores_, next_, target, room, bins);
    const Word* const words = static_cast<const Word*>(lists_.words) +
                              int64_t{blockIdx.x} * lists_.problem.boxes_per_image;
    return take_next(ListOfWords<Word>{words, scores_.length}, next_, target, room, bins);
  }

  const Lists& lists_;
  ListOfScores<Score> scores_;
  Word* shortlists_;
  Word next_ = 0;  // all under it are dealt
  Taken<Word> shortlisted_{};
};

// A kernel's whole work on the list that has its block's number. Gives how many it kept.
template <class Shape, class Score>
__device__ __forceinline__ int32_t suppress_in_rounds(const Lists& lists, const Kept& kept,
                                                      void* shortlists) {
  using Word = ScoreWord<Score>;
  extern __shared__ uint4 round_storage[];
  __shared__ BlockStorage<Shape> storage;
  const int thread = threadIdx.x;
  const int64_t image = blockIdx.x / lists.per_image;
  const int64_t first_slot = int64_t{blockIdx.x} * kept.pitch;
  const Settings settings = lists.settings();
  const Shape shape(lists.problem.geometry(settings.options));
  const auto load = [&](int32_t index, typename Shape::Box& box) {
    const Lists::Candidate candidate = lists.candidate(image, index);
    box = shape.load(lists.boxes_of(candidate), image, candidate.box);
    return lists.labels_compete ? 0 : candidate.label;
  };

  Dealer<Score> dealer(lists, settings, image, static_cast<Word*>(shortlists));
  int32_t count = 0;
  for (int32_t visited = 0;
       count < settings.max_kept && visited < lists.problem.max_candidates && !dealer.done();) {
    Word* const batch = reinterpret_cast<Word*>(round_storage);
    const int dealt = dealer.deal(batch);
    if (dealt == 0) break;
    const Word unsorted = thread < dealt ? batch[thread] : sort::kPadding<Word>;
    __syncthreads();
    const int size = max(kMinThreads, 1 << (32 - __clz(dealt - 1)));
    const int32_t index =
        sort::index_of(sort::BlockSort<Word>::sort(unsorted, size, round_storage).key);

    bool alive = thread < min(dealt, lists.problem.max_candidates - visited);
    typename Shape::Box box{};
    const int64_t own_class = alive ? load(index, box) : 0;
    for (int32_t first = 0; first < count && __syncthreads_or(alive); first += kTileRows) {
      const int rows = min(count - first, kTileRows);
      if (thread < rows) {
        typename Shape::Box earlier;
        const int64_t its_class = load(kept.indices[first_slot + first + thread], earlier);
        storage.tile.set_row(shape, thread, earlier, its_class);
      } else if (thread < kTileRows) {
        storage.tile.clear_row(thread);
      }
      __syncthreads();
      storage.tile.build();
      __syncthreads();
      const Rows near = alive ? storage.tile.near(shape, box) & first_rows(rows) : 0;
      alive &= storage.tile.template conflicts<true>(shape, box, own_class, near) == 0;
    }
    count = suppress_in_block(shape, storage, alive, box, own_class, count, settings.max_kept,
                              [&](int32_t slot) {
                                kept.indices[first_slot + slot] = index;
                                if (kept.ranks) kept.ranks[first_slot + slot] = visited + thread;
                              });
    visited += dealt;
  }
  return count;
}

// For a kernel that calls suppress_in_rounds with its three arguments, the first in any wrapping.
template <class Score, class Problem>
void launch_rounds(void (*kernel)(Problem, Kept, void*), const ListsRun& run, const Lists& lists,
                   const Problem& problem, cudaStream_t stream) {
  const int threads = run.threads_in_rounds(lists);
  launch(kernel, lists.count(), threads, sort::BlockSort<ScoreWord<Score>>::shared_bytes(threads),
         stream, problem, run.kept, run.shortlists);
}

}  // namespace cull::nms
