// Serves large images, with a team of blocks for each. An image's boxes are dealt into parts, and
// in each round a block takes one part:
//   1. from the last round's nominees it elects the window, and decides it, as all the others do;
//   2. it decays the part's scores by the window's kept boxes, which it finds by place;
//   3. it nominates the part's best for the next round.
// Blocks draw tickets for these tasks, and wait only for earlier tickets, whose blocks are running.
// So a team needs no more than one of its blocks to be resident.
#pragma once

#include <cuda/atomic>

#include "core/cuda/device.cuh"
#include "nms/cuda/framing.cuh"
#include "soft_nms/cuda/nominees.cuh"
#include "soft_nms/cuda/window.cuh"

namespace cull::soft_nms {

struct TeamShape {
  int32_t images, boxes_per_image;
  int part_bits;  // parts are a power of two
  int last_rank;  // of a part's nominees

  [[nodiscard]] CULL_HOST_DEVICE int parts() const { return 1 << part_bits; }
  [[nodiscard]] CULL_HOST_DEVICE int nominees() const { return (last_rank + 1) << part_bits; }
  [[nodiscard]] CULL_HOST_DEVICE uint32_t part_length() const {
    return ((boxes_per_image - 1) >> part_bits) + 1;
  }

  // Each run of consecutive boxes gives one to every part, in an order that no pattern follows.
  [[nodiscard]] __device__ uint32_t index_at(int part, uint32_t place) const {
    return place << part_bits | ((part ^ shuffle(place)) & (parts() - 1));
  }
  [[nodiscard]] __device__ uint32_t place_of(uint32_t index) const { return index >> part_bits; }
  [[nodiscard]] __device__ int part_of(uint32_t index) const {
    return (index ^ shuffle(place_of(index))) & (parts() - 1);
  }

 private:
  __device__ static uint32_t shuffle(uint32_t place) {
    const uint32_t hash = place * 0x9e3779b1U;
    return (hash ^ hash >> 15) * 0x846ca68bU >> 24;
  }
};

// Starts as zeros.
struct alignas(128) TeamState {
  uint64_t drawn, finished;  // tickets
  int32_t kept[2];           // before even and odd rounds
};

template <class Box, class Score>
struct TeamMemory {
  TeamMemory(const CudaDevice& /*device*/, Carver& carver, const TeamShape& shape) {
    const int64_t places = int64_t{shape.images} * shape.parts() * shape.part_length();
    boxes = carver.take<Box>(places);
    scores = carver.take<Score>(places);
    nominees = carver.take<EntryOf<Score>>(int64_t{shape.images} * 2 * shape.nominees());
    states = carver.take<TeamState>(shape.images);
  }

  // By image, part and place. A score is NaN once its box is kept.
  Box* boxes;
  Score* scores;
  // For even and odd rounds. A mark is a score's sign, which a key does not have for a zero.
  EntryOf<Score>* nominees;
  TeamState* states;
};

template <boxes::MeasuringRule Rule, class Score>
struct TeamStorage {
  BoxList<Rule> list;  // the window, and then its kept boxes in order
  union {
    Election<EntryOf<Score>> election;
    WindowStorage<Score> window;
  };
  uint64_t ticket;
};

template <boxes::MeasuringRule Rule, class Score>
class TeamMember {
 public:
  using Box = typename Rule::Box;
  using Entry = EntryOf<Score>;

  __device__ TeamMember(const Decay<Rule>& decay, const Rule& search,
                        const nms::ScoreKeys<Score>& keys, const Problem& soft,
                        const TeamShape& shape, const TeamMemory<Box, Score>& memory,
                        TeamStorage<Rule, Score>& storage)
      : decay_(decay),
        search_(search),
        keys_(keys),
        soft_(soft),
        shape_(shape),
        memory_(memory),
        shared_(storage) {}

  // The last round has a task for each block, as a block ends with its first task there.
  __device__ __forceinline__ void run() {
    for (bool has_finished_one = false;; has_finished_one = true) {
      const uint64_t ticket = next_ticket(has_finished_one);
      const int part = static_cast<int>(ticket) & (shape_.parts() - 1);
      const int parity = static_cast<int>(ticket >> shape_.part_bits) % 2;
      BestTwo<Entry> best;
      if (ticket < shape_.parts()) {
        best = load(part);
      } else {
        const int32_t before = state().kept[parity];
        const auto [kept, has_more] = keep_window(part, parity, before);
        if (!has_more || before + kept >= soft_.boxes.max_kept)
          return finish(part, min(before + kept, soft_.boxes.max_kept));
        if (part == 0 && threadIdx.x == 0) state().kept[1 - parity] = before + kept;
        __syncthreads();
        best = decay_part(part, kept);
      }
      shared_.election.nominate(best, nominees(1 - parity), part);
    }
  }

 private:
  struct Outcome {
    int kept;
    bool has_more;  // candidates
  };

  [[nodiscard]] __device__ int64_t image() const { return blockIdx.x >> shape_.part_bits; }
  [[nodiscard]] __device__ TeamState& state() const { return memory_.states[image()]; }

  [[nodiscard]] __device__ Nominees<Entry> nominees(int parity) const {
    return {memory_.nominees + (2 * image() + parity) * shape_.nominees(), shape_.parts(),
            shape_.last_rank};
  }

  [[nodiscard]] __device__ int64_t start_of(int part) const {
    return ((image() << shape_.part_bits) + part) * shape_.part_length();
  }

  // Returns once all the tasks of earlier rounds are finished.
  __device__ __forceinline__ uint64_t next_ticket(bool has_finished_one) const {
    using Counter = cuda::atomic_ref<uint64_t, cuda::thread_scope_device>;
    __syncthreads();
    if (threadIdx.x == 0) {
      const Counter finished(state().finished);
      const uint64_t ticket = Counter(state().drawn).fetch_add(1, cuda::memory_order_relaxed);
      if (has_finished_one) finished.fetch_add(1, cuda::memory_order_release);
      const uint64_t earlier = ticket >> shape_.part_bits << shape_.part_bits;
      while (finished.load(cuda::memory_order_acquire) < earlier) {
      }
      shared_.ticket = ticket;
    }
    __syncthreads();
    return shared_.ticket;
  }

  __device__ __forceinline__ BestTwo<Entry> load(int part) const {
    const uint32_t length = keys_.length(image());
    BestTwo<Entry> found;
#pragma unroll 1
    for (uint32_t place = threadIdx.x; place < shape_.part_length(); place += kTeamThreads) {
      const uint32_t index = shape_.index_at(part, place);
      const bool takes_part = index < length && !keys_.masked_out(image(), index);
      const Score score = takes_part ? keys_.score(image(), index) : NAN;
      memory_.scores[start_of(part) + place] = score;
      if (!keys_.passes(score)) continue;
      memory_.boxes[start_of(part) + place] = decay_.rule.load(soft_.boxes.boxes, image(), index);
      found.add(marked_entry(score, index, signbit(score)));
    }
    return found;
  }

  [[nodiscard]] __device__ __forceinline__ Candidate<Rule, Score> candidate(int64_t at, Score score,
                                                                            uint32_t index) const {
    const Box box = memory_.boxes[at];
    const int64_t class_id = nms::class_id(soft_.boxes.classes, image(), index);
    return {box, search_.search_rect(box), class_id, score, index};
  }

  // Writes this part's share of the window's kept boxes, and leaves them all in the list.
  __device__ __forceinline__ Outcome keep_window(int part, int parity, int32_t first_slot) const {
    const auto [rows, bound] = shared_.election.elect(nominees(parity));
    if (rows == 0) return {0, false};
    const Entry entry = shared_.election.elected(threadIdx.x < rows ? threadIdx.x : 0);
    const uint32_t index = index_in(entry);
    const int64_t at = start_of(shape_.part_of(index)) + shape_.place_of(index);
    const auto unsigned_score = sort::of_descending_key<Score>(sort::key_of(entry));
    const Score score = is_marked(entry) ? -unsigned_score : unsigned_score;
    Window<Rule, Score> window(decay_, keys_, shared_.list, shared_.window,
                               candidate(at, score, index), rows, bound);

    const int32_t most = soft_.boxes.max_kept - first_slot;
    window.decide(static_cast<bool>(soft_.boxes.classes), most);
    const auto [place, kept] = window.list_kept();
    if (window.is_kept() && place < most && shape_.part_of(index) == part) {
      soft_.write(image(), first_slot + place, index, window.score());
      memory_.scores[at] = NAN;
    }
    return {kept, bound != kNoEntry<Entry>};
  }

  __device__ __forceinline__ BestTwo<Entry> decay_part(int part, int kept) const {
    const BoxList<Rule>& list = shared_.list;
    const int64_t start = start_of(part);
    BestTwo<Entry> found;
#pragma unroll 1
    for (uint32_t place = threadIdx.x; place < shape_.part_length(); place += kTeamThreads) {
      const Score before = memory_.scores[start + place];
      if (!keys_.passes(before)) continue;
      auto own = candidate(start + place, before, shape_.index_at(part, place));
      typename BoxList<Rule>::Search search(list, kept, own.rect, own.class_id);
      for (int row; keys_.passes(own.score) && (row = search.next()) >= 0;) {
        own.score *= static_cast<Score>(decay_.weight(list.box(row), own.box));
      }
      memory_.scores[start + place] = own.score;
      if (keys_.passes(own.score))
        found.add(marked_entry(own.score, own.index, signbit(own.score)));
    }
    return found;
  }

  __device__ __forceinline__ void finish(int part, int32_t count) const {
    const int thread = part * kTeamThreads + threadIdx.x;
#pragma unroll 1
    for (int64_t slot = int64_t{count} + thread; slot < soft_.boxes.slots;
         slot += kTeamThreads << shape_.part_bits) {
      soft_.write(image(), slot, -1, Score{0});
    }
    if (thread == 0) soft_.boxes.counts.at<int32_t>(image()) = count;
  }

  const Decay<Rule>& decay_;
  const Rule& search_;  // the decay's rule, fitted to the scene
  const nms::ScoreKeys<Score>& keys_;
  const Problem& soft_;
  const TeamShape& shape_;
  const TeamMemory<Box, Score>& memory_;
  TeamStorage<Rule, Score>& shared_;
};

template <boxes::MeasuringRule Rule, class Score>
__global__ void __launch_bounds__(kTeamThreads, 1)
    decay_in_teams(const __grid_constant__ Decay<Rule> decay,
                   const __grid_constant__ nms::ScoreKeys<Score> keys,
                   const __grid_constant__ Problem soft, const __grid_constant__ TeamShape shape,
                   const __grid_constant__ TeamMemory<typename Rule::Box, Score> memory) {
  __shared__ TeamStorage<Rule, Score> storage;
  const int64_t image = blockIdx.x >> shape.part_bits;
  const uint32_t length = keys.length(image);
  const uint32_t sample = threadIdx.x % kWarpSize * (length / kWarpSize);
  const Rule& search =
      nms::framed(decay.rule, sample < length && !keys.masked_out(image, sample),
                  [&] { return decay.rule.load(soft.boxes.boxes, image, sample); });
  TeamMember<Rule, Score>(decay, search, keys, soft, shape, memory, storage).run();
}

}  // namespace cull::soft_nms
