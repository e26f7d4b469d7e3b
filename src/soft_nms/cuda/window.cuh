// Soft-NMS in a window: all the candidates that are ahead of a bound, with a thread for each.
//
// A row closes when it is kept, or falls behind the bound. In each step, an open row looks at the
// first entry among itself and the neighbours that have not decayed it yet. If that is its own, it
// is kept, as the others can only fall. If that is a kept row's, no other decay can come before it.
// Otherwise it waits. So many rows are kept at once, and each score has the sequential order of
// multiplications. While a row is open whose neighbours are too many to list, a step keeps only the
// best row. Where steps keep few rows, as along a chain, one warp keeps them in turn instead.
#pragma once

#include "core/cuda/warp.cuh"
#include "soft_nms/cuda/box_list.cuh"
#include "soft_nms/cuda/entry.cuh"
#include "soft_nms/cuda/turns.cuh"
#include "soft_nms/soft_nms.h"

namespace cull::soft_nms {

template <boxes::MeasuringRule Rule, class Score>
struct Candidate {
  typename Rule::Box box;
  boxes::SearchRect rect;
  int64_t class_id;
  Score score;
  uint32_t index;
};

template <class Score>
struct WindowStorage {
  static constexpr int kWords = kWindowRows / kWarpSize;
  static constexpr int kLinks = kBytesOfWeights / sizeof(Score);

  union {
    // Steps alternate between two halves, so that each needs one barrier.
    EntryOf<Score> entries[2][kWindowRows];
    Turns<Score> turns;
  };
  int first_rows[2][kWords];

  // A link joins a row to one of its neighbours. A spare or spent link joins it to itself.
  union {
    alignas(4) uint8_t rows[kLinks];  // until the links are weighed
    uint8_t unspent[kLinks];          // the neighbours at first
  };
  alignas(4) uint8_t neighbours[kLinks];
  static_assert(kWindowRows <= 256);
  union {
    uint32_t near[kWords][kWindowRows];  // a bit for each neighbour, until the links are made
    Score weights[kLinks];
  };
};

// Every function is for the whole block, whose first `rows` threads bring a row.
template <boxes::MeasuringRule Rule, class Score>
class Window {
 public:
  using Entry = EntryOf<Score>;
  using Storage = WindowStorage<Score>;

  __device__ Window(const Decay<Rule>& decay, const nms::ScoreKeys<Score>& keys,
                    BoxList<Rule>& list, Storage& storage, const Candidate<Rule, Score>& own,
                    int rows, Entry bound)
      : decay_(decay),
        keys_(keys),
        list_(list),
        shared_(storage),
        own_(own),
        rows_(rows),
        bound_(bound),
        entry_(threadIdx.x < rows ? marked_entry(own.score, own.index, false) : kNone) {}

  // May stop once it has kept the first `most`.
  __device__ __forceinline__ void decide(bool has_classes, int32_t most) {
    if (is_open()) list_.set_row(threadIdx.x, own_.box, own_.rect, own_.class_id);
    __syncthreads();
    find_neighbours(has_classes);
    list_.cut(rows_);
    __syncthreads();
    const bool is_linked = link();
    keep_one_by_one(is_linked, most);
    if (most <= kMostKeptWithoutSteps || !keep_side_by_side()) keep_in_turn(most);
  }

  [[nodiscard]] __device__ bool is_kept() const { return is_kept_; }
  [[nodiscard]] __device__ Score score() const { return own_.score; }

  // Leaves the kept rows in the list, in the order of their keeping. Gives this thread's place
  // among them, and their count. Synchronise the block before searching the list.
  __device__ __forceinline__ BlockSums<int> list_kept() const {
    const Entry entry = marked_entry(own_.score, own_.index, false);
    const auto [before, count] = block_sums<int>(is_kept_);
    if (is_kept_) shared_.entries[0][before] = entry;
    __syncthreads();
    const int place = is_kept_ ? count_ahead(shared_.entries[0], count, entry) : 0;
    if (is_kept_) list_.set_row(place, own_.box, own_.rect, own_.class_id);
    __syncthreads();
    list_.build(count);
    return {place, count};
  }

 private:
  static constexpr Entry kNone = kNoEntry<Entry>;  // which is marked

  struct First {
    Entry entry;
    int link;

    __device__ First or_else(First other) const { return other.entry < entry ? other : *this; }
  };

  [[nodiscard]] __device__ bool is_open() const { return !is_marked(entry_); }
  [[nodiscard]] __device__ int words() const { return (rows_ + kWarpSize - 1) / kWarpSize; }

  __device__ __forceinline__ void decay_by(Score weight) {
    own_.score *= weight;
    const Entry entry = marked_entry(own_.score, own_.index, false);
    entry_ = keys_.passes(own_.score) && entry < bound_ ? entry : kNone;
  }

  // A warp compares one word of rows with another at a time, for the sake of both.
  __device__ __forceinline__ void find_neighbours(bool has_classes) const {
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll 1
    for (int word = 0, other = threadIdx.x / kWarpSize;; other += kTeamWarps) {
      while (other > word) other -= ++word;
      if (word >= words()) return;
      const int row = word * kWarpSize + lane;
      const uint32_t bits = list_.neighbours_in(other, rows_, row, has_classes);
      shared_.near[other][row] = bits;
      if (other != word) shared_.near[word][other * kWarpSize + lane] = warp_transposed(bits);
    }
  }

  // Lists and weighs the row's links, unless they are too many.
  __device__ __forceinline__ bool link() {
    int neighbours = 0;
#pragma unroll
    for (int word = 0; word < Storage::kWords; ++word) {
      if (is_open() && word < words()) neighbours += __popc(shared_.near[word][threadIdx.x]);
    }
    const int wanted =
        neighbours > kMostNeighbours ? 0 : (neighbours + kLinksInAWord - 1) & -kLinksInAWord;
    const auto [first, total] = block_sums(wanted);
    first_link_ = first, end_link_ = min(first + wanted, Storage::kLinks);
    const bool fits = neighbours == 0 || first + neighbours <= end_link_;
#pragma unroll 1
    for (int link = first; link < end_link_; link += kLinksInAWord) {
      word_at(shared_.rows, link) = word_at(shared_.neighbours, link) = spent_word();
    }
#pragma unroll 1
    for (int word = 0, link = first; fits && link < first + neighbours; ++word) {
#pragma unroll 1
      for (uint32_t bits = shared_.near[word][threadIdx.x]; bits != 0; bits &= bits - 1) {
        shared_.neighbours[link++] = word * kWarpSize + __ffs(bits) - 1;
      }
    }
    __syncthreads();
#pragma unroll 1
    for (int link = threadIdx.x; link < min(total, Storage::kLinks); link += kTeamThreads) {
      const int row = shared_.rows[link], neighbour = shared_.neighbours[link];
      if (row == neighbour) continue;
      shared_.unspent[link] = neighbour;
      shared_.weights[link] =
          static_cast<Score>(decay_.weight(list_.box(neighbour), list_.box(row)));
    }
    return fits;
  }

  __device__ __forceinline__ void keep_one_by_one(bool is_linked, int32_t most) {
    for (int kept = 0;; ++kept) {
      Entry* const firsts = shared_.entries[kept % 2];
      int* const first_rows = shared_.first_rows[kept % 2];
      if (kept == most) entry_ = kNone;
      if (threadIdx.x < kWindowRows) {
        const Entry first = wide_warp_min(entry_);
        if (threadIdx.x % kWarpSize == 0) firsts[threadIdx.x / kWarpSize] = first;
        if (is_open() && entry_ == first) first_rows[threadIdx.x / kWarpSize] = threadIdx.x;
      }
      if (!__syncthreads_or(is_open() && !is_linked)) return;
      if (threadIdx.x >= kWindowRows) continue;
      const Entry of_warp = firsts[threadIdx.x % Storage::kWords];
      const int row =
          first_rows[__ffs(__ballot_sync(kAllLanes, of_warp == wide_warp_min(of_warp))) - 1];
      if (row == threadIdx.x) {
        is_kept_ = true, entry_ = kNone;
      } else if (is_open() && list_.is_near(row, own_.rect, own_.class_id)) {
        decay_by(static_cast<Score>(decay_.weight(list_.box(row), own_.box)));
      }
    }
  }

  // Gives up, with nothing changed, if keeping the rows in turn would be quicker than going on.
  __device__ __forceinline__ bool keep_side_by_side() {
    const Score first_score = own_.score;
    const Entry first_entry = entry_;
    for (int kept_before = 0, open_before = rows_;;) {
#pragma unroll 1
      for (int step = 0; step < kStepsBetweenReviews; ++step) {
        if (!step_side_by_side(shared_.entries[step % 2])) return true;
      }
      const bool was_open = !is_marked(first_entry);
      const int kept = __syncthreads_count(was_open && is_kept_);
      const int open = __syncthreads_count(is_open());
      // Both costs are projected from the last steps, and multiplied by the rows that those closed.
      if (kept * (open_before - open) + open * (kept - kept_before) < open * kKeptInTurnMeanwhile) {
        if (was_open) own_.score = first_score, entry_ = first_entry, is_kept_ = false;
        return false;
      }
      kept_before = kept, open_before = open;
    }
  }

  // A kept row's entry stays, with a mark. Tells whether any row was open.
  __device__ __forceinline__ bool step_side_by_side(Entry* entries) {
    if (threadIdx.x < kWindowRows) entries[threadIdx.x] = entry_;
    if (!__syncthreads_or(is_open())) return false;
    if (!is_open()) return true;
    // With no branches, as a step's time is that of its longest chain of instructions.
    const First first = first_neighbour(entries);
    const bool is_decayed = is_marked(first.entry);
    const Score weight = is_decayed ? shared_.weights[first.link] : 1;
    is_kept_ = first.entry == entry_;
    if (is_decayed) shared_.neighbours[first.link] = threadIdx.x;
    decay_by(weight);
    entry_ |= is_kept_;
    return true;
  }

  __device__ __forceinline__ void keep_in_turn(int32_t most) {
    Turns<Score>& turns = shared_.turns;
    const bool has_row = threadIdx.x < rows_;
    if (has_row) turns.indices[threadIdx.x] = own_.index;
    const int rank_of_bound =
        __syncthreads_count(has_row && 2 * own_.index < sort::index_of(bound_));
    const int rank = is_open() ? count_ahead(turns.indices, rows_, own_.index) : 0;
    __syncthreads();
    if (threadIdx.x < kWindowRows) {
      turns.scores[threadIdx.x] = is_open() ? own_.score : NAN;
      turns.kept_scores[threadIdx.x] = NAN;
      turns.labels[threadIdx.x] =
          RowLabel::of(rank, threadIdx.x, first_link_, end_link_ - first_link_);
    }
    __syncthreads();
    if (threadIdx.x < kWarpSize) {
      const Entry bound =
          sort::make_entry(sort::key_of(bound_), RowLabel::of(rank_of_bound, 0, 0, 0).bits);
      turns.take(keys_, bound, most, shared_.unspent, shared_.weights);
    }
    __syncthreads();
    if (is_open()) own_.score = turns.kept_scores[threadIdx.x], is_kept_ = !isnan(own_.score);
  }

  [[nodiscard]] __device__ __forceinline__ First first_neighbour(const Entry* entries) const {
    const auto first_in = [&](int link, uint32_t word) {
      const auto at = [&](int i) { return First{entries[word >> 8 * i & 0xff], link + i}; };
      return at(0).or_else(at(1)).or_else(at(2).or_else(at(3)));
    };
    First first{entry_, 0};
#pragma unroll 1
    for (int link = first_link_; link < end_link_; link += 2 * kLinksInAWord) {
      const int next = min(link + kLinksInAWord, end_link_ - kLinksInAWord);
      first = first.or_else(first_in(link, word_at(shared_.neighbours, link))
                                .or_else(first_in(next, word_at(shared_.neighbours, next))));
    }
    return first;
  }

  __device__ static uint32_t& word_at(uint8_t* bytes, int link) {
    return *reinterpret_cast<uint32_t*>(bytes + link);
  }
  __device__ static uint32_t spent_word() { return threadIdx.x * 0x01010101U; }

  const Decay<Rule>& decay_;
  const nms::ScoreKeys<Score>& keys_;
  BoxList<Rule>& list_;
  Storage& shared_;
  Candidate<Rule, Score> own_;
  int rows_;
  Entry bound_;
  Entry entry_;  // marked once the row is closed
  bool is_kept_ = false;
  int first_link_, end_link_;
};

}  // namespace cull::soft_nms
