// Soft-NMS on the GPU, with a block for each image, which keeps many boxes in each round:
//   1. every thread decays its candidates by the last round's boxes, and finds its best two;
//   2. up to 64 of the threads' best form a batch, and all other candidates are behind a bound;
//   3. one warp runs Soft-NMS in the batch for as long as its best is ahead of that bound.
// Scores only fall, so this is the sequential order, and so are each score's multiplications.
#include "core/cuda/memory.cuh"
#include "nms/cuda/next_words.cuh"
#include "nms/cuda/score_word.cuh"
#include "nms/cuda/tile.cuh"
#include "nms/soft.h"

namespace cull::nms {
namespace {

// By image and box. A score is NaN once its box is kept or out.
template <class Box, class Score>
struct Pending {
  Box* boxes;
  int64_t* classes;
  Score* scores;

  Pending(const CudaDevice& /*device*/, Carver& carver, const Problem& problem) {
    const int64_t count = int64_t{problem.images} * problem.boxes_per_image;
    boxes = carver.take<Box>(count);
    classes = carver.take<int64_t>(count);
    scores = carver.take<Score>(count);
  }
};

// For take_next: a word in each thread's registers.
template <class Word>
struct WordOfEachThread {
  Word own;
  uint32_t length;

  __device__ Word fetch(uint32_t) const { return own; }
  __device__ Word word(Word fetched, uint32_t) const { return fetched; }
};

template <class Shape, class Score>
struct RoundStorage {
  Tile<Shape> tile;  // the batch, and then those of it that were kept, in order
  ScoreWord<Score> batch[kTileRows];
  union {
    int bins[kMaxThreads];
    Score weights[kTileRows][kTileRows];
  };
  Score scores[kTileRows];
  int places[kTileRows];  // among this round's kept, or -1
  int kept;
};

template <class Shape, class Score>
class SoftWorker {
 public:
  using Box = typename Shape::Box;
  using Word = ScoreWord<Score>;

  __device__ SoftWorker(const Decay<Shape>& decay, const ScoreKeys<Score>& keys,
                        const SoftProblem& soft, const Pending<Box, Score>& all,
                        RoundStorage<Shape, Score>& storage)
      : decay_(decay), keys_(keys), soft_(soft), own_(all), shared_(storage) {
    const int64_t first = image() * soft.boxes.boxes_per_image;
    own_.boxes += first, own_.classes += first, own_.scores += first;
    length_ = keys.length(image());
  }

  __device__ void run() {
    const Problem& problem = soft_.boxes;
    load();
    int32_t count = 0;
    for (int kept = 0; count < problem.max_kept; count += kept) {
      const auto [best, second] = decay_candidates(kept);
      const Word bound = least_in_block(second);
      const Taken<Word> taken =
          take_next(WordOfEachThread<Word>{best < bound ? best : kNone, blockDim.x}, Word{0},
                    shared_.batch, kTileRows, shared_.bins);
      if (taken.count == 0) break;
      kept = decide_batch(taken.count, taken.bound < bound ? taken.bound : bound, count);
    }
    for (int64_t slot = int64_t{count} + threadIdx.x; slot < problem.slots; slot += blockDim.x) {
      soft_.write(image(), slot, -1, Score{0});
    }
    if (threadIdx.x == 0) problem.counts.at<int32_t>(image()) = count;
  }

 private:
  static constexpr Word kNone = sort::kPadding<Word>;

  struct BestTwo {
    Word best, second;
  };

  [[nodiscard]] __device__ static int64_t image() { return blockIdx.x; }

  [[nodiscard]] __device__ Word word(Score score, uint32_t index) const {
    return keys_.passes(score) ? word_of(score, index) : kNone;
  }

  __device__ void load() const {
    for (uint32_t i = threadIdx.x; i < length_; i += blockDim.x) {
      const Score score = keys_.score(image(), i);
      const bool passes = keys_.passes(score) && !keys_.masked_out(image(), i);
      own_.scores[i] = passes ? score : NAN;
      if (!passes) continue;
      own_.boxes[i] = decay_.shape.load(soft_.boxes.boxes, image(), i);
      own_.classes[i] = class_id(soft_.boxes.classes, image(), i);
    }
  }

  // By the first `kept` rows of the tile.
  __device__ BestTwo decay_candidates(int kept) const {
    const Tile<Shape>& tile = shared_.tile;
    BestTwo found{kNone, kNone};
    for (uint32_t i = threadIdx.x; i < length_; i += blockDim.x) {
      Score score = own_.scores[i];
      if (!keys_.passes(score)) continue;
      const Box box = own_.boxes[i];
      if (Rows near = kept == 0 ? 0 : tile.near(decay_.shape, box) & first_rows(kept); near != 0) {
        for (const int64_t own_class = own_.classes[i]; near != 0; near &= near - 1) {
          const int row = lowest_bit(near);
          if (tile.class_id(row) != own_class) continue;
          score *= static_cast<Score>(decay_.weight(tile.box(row), box));
        }
        own_.scores[i] = score;
      }
      const Word next = word(score, i);
      if (next < found.second) {
        found = next < found.best ? BestTwo{next, found.best} : BestTwo{found.best, next};
      }
    }
    return found;
  }

  // Writes the boxes that it keeps from `first_slot` on, leaves them in the tile, and counts them.
  __device__ int decide_batch(int rows, Word bound, int32_t first_slot) {
    Tile<Shape>& tile = shared_.tile;
    const int row = threadIdx.x;
    const uint32_t index = row < rows ? sort::index_of(shared_.batch[row]) : 0;
    if (row < rows) tile.set_row(decay_.shape, row, own_.boxes[index], own_.classes[index]);
    if (row < kTileRows) {
      shared_.scores[row] = row < rows ? own_.scores[index] : NAN;
      shared_.places[row] = -1;
    }
    __syncthreads();
    for (int pair = threadIdx.x; pair < rows * kTileRows; pair += blockDim.x) {
      const int a = pair / kTileRows;
      const int b = pair % kTileRows;
      const bool rivals = b < rows && a != b && tile.class_id(a) == tile.class_id(b);
      shared_.weights[a][b] =
          rivals ? static_cast<Score>(decay_.weight(tile.box(a), tile.box(b))) : 1;
    }
    __syncthreads();
    if (threadIdx.x < kWarpSize) pick(rows, bound, soft_.boxes.max_kept - first_slot);
    __syncthreads();

    const int kept = shared_.kept;
    if (const int place = row < rows ? shared_.places[row] : -1; place >= 0) {
      soft_.write(image(), first_slot + place, index, shared_.scores[row]);
      own_.scores[index] = NAN;
      tile.set_row(decay_.shape, place, own_.boxes[index], own_.classes[index]);
    }
    if (row >= kept && row < kTileRows) tile.clear_row(row);
    __syncthreads();
    tile.build();
    __syncthreads();
    return kept;
  }

  // Call from one warp, whose lanes hold two rows each.
  __device__ void pick(int rows, Word bound, int32_t most) {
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
      const Word words[] = {word(scores[0], indices[0]), word(scores[1], indices[1])};
      const Word best = least_in_warp(words[0] < words[1] ? words[0] : words[1]);
      if (best >= bound) break;
      const int winner = lowest_bit(join(__ballot_sync(kAllLanes, words[0] == best),
                                         __ballot_sync(kAllLanes, words[1] == best)));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = half * kWarpSize + threadIdx.x;
        if (row == winner) shared_.scores[row] = scores[half], shared_.places[row] = kept;
        scores[half] = row == winner ? NAN : scores[half] * shared_.weights[winner][row];
      }
    }
    if (threadIdx.x == 0) shared_.kept = kept;
  }

  const Decay<Shape>& decay_;
  const ScoreKeys<Score>& keys_;
  const SoftProblem& soft_;
  Pending<Box, Score> own_;
  RoundStorage<Shape, Score>& shared_;
  uint32_t length_;
};

template <class Shape, class Score>
__global__ void __launch_bounds__(kMaxThreads)
    decay_in_rounds(const __grid_constant__ Decay<Shape> decay,
                    const __grid_constant__ ScoreKeys<Score> keys,
                    const __grid_constant__ SoftProblem soft,
                    const Pending<typename Shape::Box, Score> pending) {
  __shared__ RoundStorage<Shape, Score> storage;
  SoftWorker<Shape, Score>(decay, keys, soft, pending, storage).run();
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const SoftProblem& problem) {
  size_t bytes = 0;
  problem.with_rules([&]<class Shape, class Score>(const Decay<Shape>&, const ScoreKeys<Score>&) {
    bytes = measure<Pending<typename Shape::Box, Score>>(device, problem.boxes);
  });
  return bytes;
}

void run_cuda(const Device& device, const SoftProblem& problem, Workspace workspace, void* stream) {
  constexpr int kThreadsInLargeBatch = 256;
  const int32_t images = problem.boxes.images;
  const bool few = images <= static_cast<const CudaDevice&>(device).multiprocessors();
  problem.with_rules([&]<class Shape, class Score>(const Decay<Shape>& decay,
                                                   const ScoreKeys<Score>& keys) {
    using Memory = Pending<typename Shape::Box, Score>;
    with_memory<Memory>(
        device, problem.boxes, workspace, stream, [&](const Memory& pending, cudaStream_t queue) {
          launch(decay_in_rounds<Shape, Score>, images, few ? kMaxThreads : kThreadsInLargeBatch, 0,
                 queue, decay, keys, problem, pending);
        });
  });
}

}  // namespace cull::nms
