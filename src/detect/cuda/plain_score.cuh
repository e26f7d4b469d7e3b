// Stage 1 for a plain head: one read of the class values.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "core/cuda/early.cuh"
#include "core/cuda/floats.cuh"
#include "detect/cuda/chosen_from.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/score.h"
#include "nms/cuda/appending.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "nms/segments.h"

namespace cull::detect {

struct PlainScoring : Scoring {
  View class_values;  // by image, box and class
  View objectness;    // by image and box

  template <class Score>
  [[nodiscard]] __device__ __forceinline__ Score objectness_of(int64_t image, int64_t box) const {
    return objectness ? activate(objectness.real<Score>(image, box)) : 1;
  }
};

// What scoring leaves in the workspace.
struct Scored {
  // Each box's best class, and its score or NaN.
  char* scores = nullptr;
  int32_t* labels = nullptr;
  // Or if multi_label, an entry for each of an image's passing scores.
  char* entries = nullptr;
  int32_t* counts = nullptr;

  Scored(Carver& carver, const Scoring& scoring) {
    const int64_t boxes = int64_t{scoring.images} * scoring.boxes;
    const int64_t score_bytes = size_of(scoring.dtype);
    if (scoring.multi_label) {
      entries = carver.take<char>(boxes * scoring.classes * (score_bytes + sizeof(uint32_t)));
      counts = carver.take<int32_t>(scoring.images);
    } else {
      scores = carver.take<char>(boxes * score_bytes);
      labels = carver.take<int32_t>(boxes);
    }
  }
};

// A block takes some boxes of an image, and several threads share a box's classes. Whichever of box
// and class is closer in memory varies faster among threads.
struct Sharing {
  bool classes_faster;
  int log_sharers;
  int width;  // a thread's boxes
  uint32_t blocks_per_image;

  [[nodiscard]] CULL_HOST_DEVICE int boxes() const { return width * kThreads >> log_sharers; }
};

// Loads a thread's next class values, which are `sharers` apart, and moves on to those after them.
// Past the last class it repeats a value.
template <class Value>
__device__ __forceinline__ void load_shared_classes(const char*& address, int64_t jump,
                                                    uint32_t first, int sharers, uint32_t classes,
                                                    Value (&values)[kLoadsInFlight]) {
#pragma unroll
  for (int i = 0; i < kLoadsInFlight; ++i) {
    values[i] = load_aligned<Value>(address);
    if (first + (i + 1) * sharers < classes) address += jump;
  }
}

// `shares` has a block's best classes by sharer and box.
template <class Score>
__device__ __forceinline__ void write_best(const Scoring& scoring, const Scored& scored,
                                           const BestClass<Score>* shares, int boxes, int sharers,
                                           BestClass<Score> best, int64_t place) {
  for (int i = 1; i < sharers; ++i) best.offer(shares[i * boxes].score, shares[i * boxes].label);
  const bool counts = best.exists() && scoring.wants(best.label);
  reinterpret_cast<Score*>(scored.scores)[place] = counts ? best.score : NAN;
  scored.labels[place] = best.label;
}

template <class T, bool kMultiLabel>
__global__ void __launch_bounds__(kThreads, resident_blocks(kScoringBlocks + (sizeof(T) < 8)))
    score_boxes(const __grid_constant__ PlainScoring scoring, const RealOf<T> least,
                const Sharing sharing, const Scored scored) {
  using Score = RealOf<T>;
  const int sharers = 1 << sharing.log_sharers;
  __builtin_assume(sharing.width == 1);
  const int boxes = sharing.boxes();
  const int sharer = sharing.classes_faster ? threadIdx.x & (sharers - 1) : threadIdx.x / boxes;
  const int box_in_block =
      sharing.classes_faster ? threadIdx.x >> sharing.log_sharers : threadIdx.x & (boxes - 1);
  const int64_t image = blockIdx.x / sharing.blocks_per_image;
  const int64_t box = int64_t{blockIdx.x % sharing.blocks_per_image} * boxes + box_in_block;
  const bool exists = box < scoring.boxes;
  const Score objectness = exists ? scoring.objectness_of<Score>(image, box) : 0;
  const uint32_t classes = exists ? scoring.classes : 0;
  const char* address = &scoring.class_values.at<char>(image, box, sharer);
  const int64_t jump = scoring.class_values.stride[2] << sharing.log_sharers;

  __shared__ std::conditional_t<kMultiLabel, nms::Appender<Score>, char> appender;
  const int32_t of_image = kMultiLabel ? scoring.boxes * scoring.classes : 0;
  const auto list = [&] {
    return nms::GrowingList{scored.entries + image * of_image * nms::kEntryBytes<Score>,
                            scored.counts + image, of_image};
  };
  if constexpr (kMultiLabel) appender.start();
  let_next_kernel_start();

  auto best = BestClass<Score>::none();
  for (uint32_t first = sharer; first < classes; first += kLoadsInFlight * sharers) {
    T loaded[kLoadsInFlight];
    load_shared_classes(address, jump, first, sharers, classes, loaded);
    Score scores[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) scores[i] = static_cast<Score>(loaded[i]);
    if (scoring.sigmoid) {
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
    if constexpr (kMultiLabel) {
      // Few of a warp's scores pass, so a turn for each costs less than code for every place.
      const auto label_at = [&](uint32_t bits) {
        return first + ((__ffs(bits) - 1) << sharing.log_sharers);
      };
      if (first + kLoadsInFlight * sharers > classes || scoring.background >= 0 ||
          scoring.class_filter) {
        for (uint32_t rest = passing; rest != 0; rest &= rest - 1) {
          const uint32_t label = label_at(rest);
          if (label >= classes || label == scoring.background || !scoring.wants(label))
            passing ^= rest & -rest;
        }
        if (passing == 0) continue;
      }
      char* room = appender.template room_for<kLoadsInFlight>(__popc(passing), list());
      for (; passing != 0; passing &= passing - 1, room += nms::kEntryBytes<Score>) {
        const Score score = chosen_from(scores, __ffs(passing) - 1);
        nms::store_entry<Score>(room, 0, nms::entry_of(score, box * classes + label_at(passing)));
      }
    } else {
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const uint32_t label = first + i * sharers;
        const bool is_class = label < classes && label != scoring.background;
        if (is_class && (passing >> i & 1) != 0) best.offer(scores[i], label);
      }
    }
  }
  if constexpr (kMultiLabel) {
    appender.finish(list());
  } else {
    __shared__ BestClass<Score> shares[kThreads];
    shares[sharer * boxes + box_in_block] = best;
    __syncthreads();
    if (sharer != 0 || !exists) return;
    write_best(scoring, scored, shares + box_in_block, boxes, sharers, best,
               image * scoring.boxes + box);
  }
}

// For a large head with one label a box, and no objectness or background. A thread loads a strip of
// boxes at once. Logits are read again, from the cache, for a box whose highest one may pass.
template <class T>
__global__ void __launch_bounds__(kThreads, kScoringBlocks)
    score_strips(const __grid_constant__ PlainScoring scoring, const float least,
                 const Sharing sharing, const Scored scored) {
  const int sharers = 1 << sharing.log_sharers;
  const int boxes = sharing.boxes();
  const int sharer = threadIdx.x * kVectorWidth / boxes;
  const int64_t image = blockIdx.x / sharing.blocks_per_image;
  const uint32_t first_of_block = blockIdx.x % sharing.blocks_per_image * boxes;
  const uint32_t first_box = first_of_block + (threadIdx.x * kVectorWidth & (boxes - 1));
  const uint32_t classes = first_box < scoring.boxes ? scoring.classes : 0;
  const char* address = &scoring.class_values.at<char>(image, first_box, sharer);
  const int64_t jump = scoring.class_values.stride[2] << sharing.log_sharers;

  __shared__ BestClass<float> shares[kThreads * kVectorWidth];
  BestClass<float>* const own = shares + threadIdx.x * kVectorWidth;
  for (int box = 0; box < kVectorWidth; ++box) own[box] = BestClass<float>::none();
  let_next_kernel_start();

  for (uint32_t first = sharer; first < classes; first += kLoadsInFlight * sharers) {
    const char* const start = address;
    Pack<T, kVectorWidth> strips[kLoadsInFlight];
    load_shared_classes(address, jump, first, sharers, classes, strips);
    const float floor = BoxScorer<float>{}.floor_of_peak(scoring, least);
    uint32_t reaching = 0;
#pragma unroll
    for (int box = 0; box < kVectorWidth; ++box) {
      float peak = NAN;
#pragma unroll
      for (const auto& strip : strips) peak = fmaxf(peak, widen(strip.element[box]));
      if (peak < floor) continue;
      if (scoring.sigmoid) {
        reaching |= 1U << box;
      } else if (peak >= least) {
        BestClass<float> best{};
#pragma unroll
        for (int i = kLoadsInFlight - 1; i >= 0; --i) {
          const float value = widen(strips[i].element[box]);
          if (value == peak) best = {value, i};
        }
        own[box].offer(best.score, first + best.label * sharers);
      }
    }
    for (; reaching != 0; reaching &= reaching - 1) {
      const int box = lowest_bit(reaching);
      const char* again = start + box * sizeof(T);
      T values[kLoadsInFlight];
      load_shared_classes(again, jump, first, sharers, classes, values);
      BestClass<float> best = own[box];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const uint32_t label = first + i * sharers;
        const float score = sigmoid(widen(values[i]));
        if (label < classes && score >= least) best.offer(score, label);
      }
      own[box] = best;
    }
  }
  __syncthreads();
  const uint32_t count = min(boxes, scoring.boxes - first_of_block);
  CULL_NO_UNROLL
  for (uint32_t box = threadIdx.x; box < count; box += kThreads) {
    write_best(scoring, scored, shares + box, boxes, sharers, shares[box],
               image * scoring.boxes + first_of_block + box);
  }
}

inline bool suits_strips(const PlainScoring& scoring, const Tuning& tuning) {
  const View& values = scoring.class_values;
  return !values.holds<double>() &&
         has_packets(values, 1, scoring.boxes, kVectorWidth * size_of(values.dtype)) &&
         !scoring.objectness && !scoring.multi_label && scoring.background < 0 &&
         int64_t{scoring.images} * scoring.boxes >= tuning.least_boxes_in_strips;
}

inline Sharing plan_sharing(const PlainScoring& scoring, const Tuning& tuning) {
  const View& values = scoring.class_values;
  Sharing sharing{.classes_faster = std::abs(values.stride[2]) < std::abs(values.stride[1])};
  sharing.width = !sharing.classes_faster && suits_strips(scoring, tuning) ? kVectorWidth : 1;
  // Enough sharers to read whole sectors of classes, or else to fill the GPU.
  const int64_t boxes = int64_t{scoring.images} * scoring.boxes;
  const int64_t wanted = sharing.classes_faster
                             ? scoring.classes
                             : std::min(ceil_div(scoring.classes, kLoadsInFlight),
                                        ceil_div(tuning.enough_threads * sharing.width, boxes));
  while (sharing.log_sharers < tuning.most_log_sharers && 1 << sharing.log_sharers < wanted) {
    ++sharing.log_sharers;
  }
  sharing.blocks_per_image = ceil_div(scoring.boxes, sharing.boxes());
  return sharing;
}

// Gives `segments` their scores and labels.
inline void score(const CudaDevice& device, const PlainScoring& scoring, const Scored& scored,
                  nms::Segments& segments, cudaStream_t stream) {
  nms::Problem& problem = segments.problem;
  if (scoring.multi_label) {
    check_cuda(cudaMemsetAsync(scored.counts, 0, scoring.images * sizeof(int32_t), stream),
               "clearing a workspace");
    segments.entries = scored.entries;
    problem.valid_counts = view_of(scored.counts, 1);
  } else {
    with_real(scoring.dtype, [&]<class Score>(Score) {
      problem.scores = view_of(reinterpret_cast<Score*>(scored.scores), scoring.boxes, 1);
    });
    problem.classes = view_of(scored.labels, scoring.boxes, 1);
  }
  if (scoring.boxes == 0) return;
  const Sharing sharing = plan_sharing(scoring, device.tuning(kTunings));
  with_type<__half, __nv_bfloat16, float, double>(scoring.class_values.dtype, [&]<class T>(T) {
    auto kernel = scoring.multi_label ? score_boxes<T, true> : score_boxes<T, false>;
    if constexpr (sizeof(T) <= sizeof(float)) {
      if (sharing.width > 1) kernel = score_strips<T>;
    }
    launch(kernel, int64_t{scoring.images} * sharing.blocks_per_image, kThreads, 0, stream, scoring,
           nms::least_passing_score<RealOf<T>>(problem.options), sharing, scored);
  });
}

}  // namespace cull::detect
