// Detection on the GPU, in three steps: score the head, suppress, and write the kept rows.
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>

#include <cstdlib>

#include "front/cuda/front.cuh"
#include "front/detect.h"
#include "nms/cuda/rounds.cuh"

namespace cull::front {
namespace {

// What scoring leaves for NMS: each box's best score and class, or each image's passing words.
struct Scored {
  char* scores = nullptr;
  int32_t* labels = nullptr;
  char* words = nullptr;
  int32_t* counts = nullptr;
};

struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const Detect& detect)
      : lists(device, carver, detect.lists) {
    const nms::Problem& problem = detect.lists.problem;
    const int64_t candidates = int64_t{problem.images} * problem.boxes_per_image;
    const int64_t score_bytes = size_of(problem.scores.dtype);
    if (detect.multi_label) {
      scored.words = carver.take<char>(candidates * 2 * score_bytes);
      scored.counts = carver.take<int32_t>(problem.images);
    } else {
      scored.scores = carver.take<char>(candidates * score_bytes);
      scored.labels = carver.take<int32_t>(candidates);
    }
  }

  nms::ListsRun lists;
  Scored scored;
};

constexpr int kLoadsInFlight = 10;

// A block takes some boxes of an image, and several threads share a box's classes. Whichever of the
// two is closer in memory varies faster among threads.
struct Sharing {
  bool classes_faster;
  int log_sharers;
  uint32_t blocks_per_image;

  [[nodiscard]] CULL_SHARED int boxes() const { return kThreads >> log_sharers; }
};

// Gives the first of `count` slots, with one atomic for the threads that get here together.
__device__ __forceinline__ int32_t reserve(int32_t* taken, int32_t count) {
  const auto together = cooperative_groups::coalesced_threads();
  const int32_t through = cooperative_groups::inclusive_scan(together, count);
  const uint32_t last = together.size() - 1;
  const int32_t first = together.thread_rank() == last ? atomicAdd(taken, through) : 0;
  return together.shfl(first, last) + through - count;
}

template <class T, bool kMultiLabel>
__global__ void __launch_bounds__(kThreads, 4)
    score_boxes(const __grid_constant__ Detect detect, const Sharing sharing, const Scored scored) {
  using Score = std::conditional_t<sizeof(T) == 8, double, float>;
  const int sharers = 1 << sharing.log_sharers;
  const int sharer =
      sharing.classes_faster ? threadIdx.x & (sharers - 1) : threadIdx.x / sharing.boxes();
  const int box_in_block = sharing.classes_faster ? threadIdx.x >> sharing.log_sharers
                                                  : threadIdx.x & (sharing.boxes() - 1);
  const int64_t image = blockIdx.x / sharing.blocks_per_image;
  const int64_t box =
      int64_t{blockIdx.x % sharing.blocks_per_image} * sharing.boxes() + box_in_block;
  const bool exists = box < detect.boxes;
  const Score least = nms::least_passing_score<Score>(detect.lists.problem.options);
  const Score objectness = exists ? detect.objectness_of<Score>(image, box) : 0;
  const uint32_t classes = exists ? detect.classes : 0;
  const char* address = &detect.class_values.at<char>(image, box, sharer);
  const int64_t jump = detect.class_values.stride[2] << sharing.log_sharers;

  auto best = BestClass<Score>::none();
  for (uint32_t first = sharer; first < classes; first += kLoadsInFlight * sharers) {
    T loaded[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      loaded[i] = *reinterpret_cast<const T*>(address);
      if (first + (i + 1) * sharers < classes) address += jump;
    }
    Score scores[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) scores[i] = static_cast<Score>(loaded[i]);
    if (detect.sigmoid) {
#pragma unroll
      for (Score& score : scores) score = sigmoid(score);
    }
    uint32_t passing = 0;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      scores[i] *= objectness;
      passing |= (scores[i] >= least ? 1U : 0U) << i;
    }
    if (passing == 0) continue;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const uint32_t label = first + i * sharers;
      const bool is_class = label < classes && label != detect.background;
      if (!is_class || (kMultiLabel && !detect.wants(label))) passing &= ~(1U << i);
      if (!kMultiLabel && (passing >> i & 1) != 0) best.offer(scores[i], label);
    }
    if constexpr (kMultiLabel) {
      if (passing == 0) continue;
      auto* word = reinterpret_cast<nms::ScoreWord<Score>*>(scored.words) +
                   image * detect.lists.problem.boxes_per_image +
                   reserve(&scored.counts[image], __popc(passing));
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if ((passing >> i & 1) == 0) continue;
        *word++ = nms::word_of(scores[i], box * classes + first + i * sharers);
      }
    }
  }
  if constexpr (!kMultiLabel) {
    __shared__ BestClass<Score> shares[kThreads];
    shares[sharer * sharing.boxes() + box_in_block] = best;
    __syncthreads();
    if (sharer != 0 || !exists) return;
    for (int i = 1; i < sharers; ++i) {
      const BestClass<Score> other = shares[i * sharing.boxes() + box_in_block];
      best.offer(other.score, other.label);
    }
    const bool counts = best.exists() && detect.wants(best.label);
    reinterpret_cast<Score*>(scored.scores)[image * detect.boxes + box] = counts ? best.score : NAN;
    scored.labels[image * detect.boxes + box] = best.label;
  }
}

void launch_scoring(const Detect& detect, const Scored& scored, cudaStream_t stream) {
  const View& values = detect.class_values;
  Sharing sharing{.classes_faster = std::abs(values.stride[2]) < std::abs(values.stride[1])};
  // Enough to read whole sectors of classes, or else to fill the GPU.
  constexpr int64_t kEnoughThreads = 1 << 19;
  const int64_t boxes = int64_t{detect.lists.problem.images} * detect.boxes;
  const int64_t wanted = sharing.classes_faster ? detect.classes
                                                : std::min(ceil_div(detect.classes, kLoadsInFlight),
                                                           ceil_div(kEnoughThreads, boxes));
  while (sharing.log_sharers < 3 && 1 << sharing.log_sharers < wanted) ++sharing.log_sharers;
  sharing.blocks_per_image = ceil_div(detect.boxes, sharing.boxes());
  const auto run = [&]<class T>(T) {
    launch(detect.multi_label ? score_boxes<T, true> : score_boxes<T, false>,
           int64_t{detect.lists.problem.images} * sharing.blocks_per_image, kThreads, 0, stream,
           detect, sharing, scored);
  };
  switch (values.dtype) {
    case Dtype::kFloat16: return run(__half{});
    case Dtype::kBfloat16: return run(__nv_bfloat16{});
    case Dtype::kFloat32: return run(float{});
    default: return run(double{});
  }
}

// Calls write(what the slot holds, or null).
template <class Write>
__device__ __forceinline__ void with_slot(const Detect& detect, const nms::Kept& kept,
                                          int64_t image, int64_t slot, int32_t count,
                                          const Write& write) {
  if (slot >= count) return write(nullptr);
  const auto found = detect.lists.candidate(image, kept.indices[image * kept.pitch + slot]);
  write(&found);
}

// Items are each slot, and then each of its extra channels.
template <class Real, class Score>
__global__ void __launch_bounds__(kThreads)
    write_detections(const __grid_constant__ Detect detect,
                     const __grid_constant__ nms::Kept kept) {
  const int64_t images = detect.lists.problem.images;
  for_each_item(images,
                [&](int64_t image) { detect.counts.at<int32_t>(image) = kept.counts[image]; });
  for_each_item(images * detect.slots, [&](int64_t item) {
    const int64_t image = item / detect.slots;
    const int64_t slot = item % detect.slots;
    with_slot(
        detect, kept, image, slot, kept.counts[image],
        [&](const nms::Lists::Candidate* found) { detect.write<Real, Score>(image, slot, found); });
  });
  const int64_t channels = detect.extras_wanted();
  for_each_item(images * detect.slots * channels, [&](int64_t item) {
    const int64_t image = item / channels / detect.slots;
    const int64_t slot = item / channels % detect.slots;
    with_slot(detect, kept, image, slot, kept.counts[image],
              [&](const nms::Lists::Candidate* found) {
                detect.write_extra<Score>(image, slot, item % channels, found);
              });
  });
}

// The usual detector's last two steps, without a launch between them.
__global__ void __launch_bounds__(nms::kMaxThreads)
    suppress_and_write(const __grid_constant__ Detect detect,
                       const __grid_constant__ nms::Kept kept, void* shortlists) {
  const int64_t image = blockIdx.x;
  const int32_t count =
      nms::suppress_in_rounds<nms::Upright<float>, float>(detect.lists, kept, shortlists);
  if (threadIdx.x == 0) detect.counts.at<int32_t>(image) = count;
  __syncthreads();
  for (int slot = threadIdx.x; slot < detect.slots; slot += blockDim.x) {
    with_slot(detect, kept, image, slot, count, [&](const nms::Lists::Candidate* found) {
      detect.write<float, float>(image, slot, found);
    });
  }
}

// One block would be slow to write more than a row a thread.
bool suppresses_and_writes_at_once(const Detect& detect) {
  bool usual = false;
  nms::with_rules(detect.lists.problem, [&]<class Shape, class Score>(
                                            const Shape&, const nms::ScoreKeys<Score>&) {
    usual = std::is_same_v<Shape, nms::Upright<float>> && std::is_same_v<Score, float>;
  });
  return usual && nms::ListsRun::goes_in_rounds(detect.lists) && detect.extras_wanted() == 0 &&
         detect.slots <= nms::kMaxThreads;
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Detect& detect) {
  return measure<Memory>(device, detect);
}

void run_cuda(const Device& device, const Detect& given, Workspace workspace, void* stream) {
  with_memory<Memory>(device, given, workspace, stream, [&](const Memory& memory, auto queue) {
    Detect detect = given;
    nms::Problem& problem = detect.lists.problem;
    const Scored& scored = memory.scored;
    const auto per_box = [&](void* data, Dtype dtype) {
      return View{static_cast<char*>(data),
                  {int64_t{detect.boxes} * size_of(dtype), size_of(dtype)},
                  dtype};
    };
    if (detect.multi_label) {
      check_cuda(cudaMemsetAsync(scored.counts, 0, problem.images * sizeof(int32_t), queue),
                 "clearing a workspace");
      detect.lists.words = scored.words;
      problem.valid_counts = {
          reinterpret_cast<char*>(scored.counts), {sizeof(int32_t)}, Dtype::kInt32};
    } else {
      problem.scores = per_box(scored.scores, problem.scores.dtype);
      problem.classes = per_box(scored.labels, Dtype::kInt32);
    }
    if (problem.boxes_per_image > 0) launch_scoring(detect, scored, queue);
    if (suppresses_and_writes_at_once(detect)) {
      return nms::launch_rounds<float>(suppress_and_write, memory.lists, detect.lists, detect,
                                       queue);
    }
    memory.lists.run(detect.lists, queue);
    const int64_t items = problem.images * std::max<int64_t>(detect.slots, 1) *
                          std::max<int64_t>(detect.extras_wanted(), 1);
    nms::with_reals(problem.boxes.dtype, problem.scores.dtype,
                    [&]<class Real, class Score>(Real, Score) {
                      launch(write_detections<Real, Score>, blocks_for(items), kThreads, 0, queue,
                             detect, memory.lists.kept);
                    });
  });
}

}  // namespace cull::front
