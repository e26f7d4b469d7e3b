// Serves small images, and batches that fill the GPU. A block keeps many boxes in each round:
//   1. every thread decays its candidates by the last round's boxes, and finds its best two;
//   2. up to 64 of the threads' best form a batch, and all other candidates are behind a bound;
//   3. one warp runs Soft-NMS in the batch for as long as its best is ahead of that bound.
// Scores only fall, so this is the sequential order, and so are each score's multiplications.
#pragma once

#include "core/cuda/device.cuh"
#include "nms/cuda/counted_bound.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "nms/cuda/tile.cuh"
#include "soft_nms/soft_nms.h"

namespace cull::soft_nms {

// By image and box. A score is NaN once its box is kept or out.
template <class Box, class Score>
struct Pending {
  Box* boxes;
  int64_t* classes;
  Score* scores;

  Pending(const CudaDevice& /*device*/, Carver& carver, const nms::Problem& problem) {
    const int64_t count = int64_t{problem.images} * problem.boxes_per_image;
    boxes = carver.take<Box>(count);
    classes = carver.take<int64_t>(count);
    scores = carver.take<Score>(count);
  }
};

template <class Entry>
struct Taken {
  int32_t count;
  Entry bound;  // every entry under it is taken
};

// Takes the threads' entries, in any order, if they fit in a tile, and otherwise the best half of a
// tile or more. `bins` has an int for each thread. Synchronises the block before and after.
template <class Entry>
__device__ __noinline__ Taken<Entry> take_best(Entry own, Entry* batch, int* bins) {
  __shared__ int taken;
  const bool exists = own != sort::kPadding<Entry>;
  Entry bound = sort::kPadding<Entry>;
  if (threadIdx.x == 0) taken = 0;
  if (__syncthreads_count(exists) > nms::kTileRows) {
    const auto for_each = [&](const auto& use) {
      if (exists) use(own);
    };
    bound = nms::counted_bound<Entry>(for_each, nms::kTileRows / 2, nms::kTileRows, bins);
  }
  if (own < bound) batch[atomicAdd(&taken, 1)] = own;
  __syncthreads();
  return {taken, bound};
}

template <boxes::MeasuringRule Rule, class Score>
struct RoundStorage {
  nms::Tile<Rule> tile;  // the batch, and then the batch's kept boxes in order
  nms::KeyedScore<Score> batch[nms::kTileRows];
  union {
    int bins[nms::kMaxThreads];
    Score weights[nms::kTileRows][nms::kTileRows];
  };
  Score scores[nms::kTileRows];
  int places[nms::kTileRows];  // among this round's kept, or -1
  int kept;
};

template <boxes::MeasuringRule Rule, class Score>
class SoftWorker {
 public:
  using Box = typename Rule::Box;
  using Entry = nms::KeyedScore<Score>;

  __device__ SoftWorker(const Decay<Rule>& decay, const nms::ScoreKeys<Score>& keys,
                        const Problem& soft, const Pending<Box, Score>& all,
                        RoundStorage<Rule, Score>& storage)
      : decay_(decay), keys_(keys), soft_(soft), own_(all), shared_(storage) {
    const int64_t first = image() * soft.boxes.boxes_per_image;
    own_.boxes += first, own_.classes += first, own_.scores += first;
    length_ = keys.length(image());
  }

  __device__ void run() {
    const nms::Problem& problem = soft_.boxes;
    load();
    int32_t count = 0;
    for (int kept = 0; count < problem.max_kept; count += kept) {
      const auto [best, second] = decay_candidates(kept);
      const Entry bound = nms::least_in_block(second);
      const Taken<Entry> taken =
          take_best(best < bound ? best : kNone, shared_.batch, shared_.bins);
      if (taken.count == 0) break;
      kept = decide_batch(taken.count, taken.bound < bound ? taken.bound : bound, count);
    }
    for (int64_t slot = int64_t{count} + threadIdx.x; slot < problem.slots; slot += blockDim.x) {
      soft_.write(image(), slot, -1, Score{0});
    }
    if (threadIdx.x == 0) problem.counts.at<int32_t>(image()) = count;
  }

 private:
  static constexpr Entry kNone = sort::kPadding<Entry>;

  struct BestTwo {
    Entry best, second;
  };

  [[nodiscard]] __device__ static int64_t image() { return blockIdx.x; }

  [[nodiscard]] __device__ Entry entry(Score score, uint32_t index) const {
    return keys_.passes(score) ? nms::entry_of(score, index) : kNone;
  }

  __device__ void load() const {
    for (uint32_t i = threadIdx.x; i < length_; i += blockDim.x) {
      const Score score = keys_.score(image(), i);
      const bool passes = keys_.passes(score) && !keys_.masked_out(image(), i);
      own_.scores[i] = passes ? score : NAN;
      if (!passes) continue;
      own_.boxes[i] = decay_.rule.load(soft_.boxes.boxes, image(), i);
      own_.classes[i] = nms::class_id(soft_.boxes.classes, image(), i);
    }
  }

  // Decays this thread's candidates by the first `kept` rows of the tile.
  __device__ BestTwo decay_candidates(int kept) const {
    const nms::Tile<Rule>& tile = shared_.tile;
    BestTwo found{kNone, kNone};
    for (uint32_t i = threadIdx.x; i < length_; i += blockDim.x) {
      Score score = own_.scores[i];
      if (!keys_.passes(score)) continue;
      const Box box = own_.boxes[i];
      if (nms::Rows near = kept == 0 ? 0 : tile.near(decay_.rule, box) & nms::first_rows(kept);
          near != 0) {
        for (const int64_t own_class = own_.classes[i]; near != 0; near &= near - 1) {
          const int row = lowest_bit(near);
          if (tile.class_id(row) != own_class) continue;
          score *= static_cast<Score>(decay_.weight(tile.box(row), box));
        }
        own_.scores[i] = score;
      }
      const Entry next = entry(score, i);
      if (next < found.second) {
        found = next < found.best ? BestTwo{next, found.best} : BestTwo{found.best, next};
      }
    }
    return found;
  }

  // Writes the batch's kept boxes from `first_slot` on, leaves them in the tile, and counts them.
  __device__ int decide_batch(int rows, Entry bound, int32_t first_slot) {
    nms::Tile<Rule>& tile = shared_.tile;
    const int row = threadIdx.x;
    const uint32_t index = row < rows ? sort::index_of(shared_.batch[row]) : 0;
    if (row < rows) tile.set_row(decay_.rule, row, own_.boxes[index], own_.classes[index]);
    if (row < nms::kTileRows) {
      shared_.scores[row] = row < rows ? own_.scores[index] : NAN;
      shared_.places[row] = -1;
    }
    __syncthreads();
    for (int pair = threadIdx.x; pair < rows * nms::kTileRows; pair += blockDim.x) {
      const int a = pair / nms::kTileRows;
      const int b = pair % nms::kTileRows;
      const bool same_class = b < rows && a != b && tile.class_id(a) == tile.class_id(b);
      shared_.weights[a][b] =
          same_class ? static_cast<Score>(decay_.weight(tile.box(a), tile.box(b))) : 1;
    }
    __syncthreads();
    if (threadIdx.x < kWarpSize) pick(rows, bound, soft_.boxes.max_kept - first_slot);
    __syncthreads();

    const int kept = shared_.kept;
    if (const int place = row < rows ? shared_.places[row] : -1; place >= 0) {
      soft_.write(image(), first_slot + place, index, shared_.scores[row]);
      own_.scores[index] = NAN;
      tile.set_row(decay_.rule, place, own_.boxes[index], own_.classes[index]);
    }
    if (row >= kept && row < nms::kTileRows) tile.clear_row(row);
    __syncthreads();
    tile.build();
    __syncthreads();
    return kept;
  }

  // Call from one warp, whose lanes hold two rows each.
  __device__ void pick(int rows, Entry bound, int32_t most) {
    Score scores[2];
    uint32_t indices[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = half * kWarpSize + threadIdx.x;
      scores[half] = shared_.scores[row];
      indices[half] = row < rows ? sort::index_of(shared_.batch[row]) : 0;
    }
    int kept = 0;
    for (; kept < most; ++kept) {
      const Entry entries[] = {entry(scores[0], indices[0]), entry(scores[1], indices[1])};
      const Entry best = wide_warp_min(entries[0] < entries[1] ? entries[0] : entries[1]);
      if (best >= bound) break;
      const int winner = lowest_bit(nms::join(__ballot_sync(kAllLanes, entries[0] == best),
                                              __ballot_sync(kAllLanes, entries[1] == best)));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = half * kWarpSize + threadIdx.x;
        if (row == winner) shared_.scores[row] = scores[half], shared_.places[row] = kept;
        scores[half] = row == winner ? NAN : scores[half] * shared_.weights[winner][row];
      }
    }
    if (threadIdx.x == 0) shared_.kept = kept;
  }

  const Decay<Rule>& decay_;
  const nms::ScoreKeys<Score>& keys_;
  const Problem& soft_;
  Pending<Box, Score> own_;
  RoundStorage<Rule, Score>& shared_;
  uint32_t length_;
};

template <boxes::MeasuringRule Rule, class Score>
__global__ void __launch_bounds__(nms::kMaxThreads)
    decay_in_rounds(const __grid_constant__ Decay<Rule> decay,
                    const __grid_constant__ nms::ScoreKeys<Score> keys,
                    const __grid_constant__ Problem soft,
                    const Pending<typename Rule::Box, Score> pending) {
  __shared__ RoundStorage<Rule, Score> storage;
  SoftWorker<Rule, Score>(decay, keys, soft, pending, storage).run();
}

}  // namespace cull::soft_nms
