// Greedy NMS of an image of up to 1024 boxes in one block, with a box in each thread's registers.
// At this size launches and trips to memory are the whole cost, so there is one launch, sort
// included, with no workspace.
#pragma once

#include <algorithm>
#include <bit>

#include "core/cuda/device.cuh"
#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/framing.cuh"
#include "nms/cuda/on_chip_types.cuh"
#include "nms/cuda/output.cuh"
#include "nms/inputs.h"

namespace cull::nms {

struct Inputs {
  boxes::BoxTensor boxes;
  View classes;
  int32_t format;
  int32_t max_candidates;
  int32_t count;  // of boxes; further threads only help with the tiles
};

// The commonest call has a kernel without the code of any other: rows of float32 that can each be
// loaded at once, float32 scores, and no classes.
struct BareKeys {
  using Key = uint32_t;
  static constexpr Key kLeftOut = ScoreKeys<float>::kLeftOut;

  View scores;
  int32_t count;
  float least;

  static bool serve(const Problem& problem) {
    const View& numbers = problem.boxes.numbers;
    const auto places =
        reinterpret_cast<intptr_t>(numbers.data) | numbers.stride[0] | numbers.stride[1];
    return boxes::is_upright_iou(problem.geometry()) && numbers.holds<float>() &&
           numbers.stride[2] == sizeof(float) && places % sizeof(float4) == 0 &&
           problem.scores.holds<float>() && !problem.classes && !problem.valid_counts &&
           !problem.valid_mask;
  }

  [[nodiscard]] __device__ int32_t length(int64_t) const { return count; }
  [[nodiscard]] __device__ float score(int64_t image, int index) const {
    return scores.at<float>(image, index);
  }
  [[nodiscard]] __device__ bool masked_out(int64_t, int) const { return false; }
  [[nodiscard]] __device__ Key key(float score) const {
    return score >= least ? sort::descending_key(score) : kLeftOut;
  }
};

// Gives the index of the box whose rank is the thread's number, or -1.
template <class Key>
__device__ __forceinline__ int sort_scores(Key key, int count, void* storage) {
  constexpr Key kLeftOut = sort::kLastRoomyKey<Key>;
  if constexpr (sizeof(Key) == 4) {
    constexpr auto kPadding = sort::kPadding<KeyedScore<float>>;
    KeyedScore<float> entry = key == kLeftOut ? kPadding : sort::make_entry(key, threadIdx.x);
    if (int source; count >= kLeastSortedByBuckets && sort_by_buckets(entry, source, storage)) {
      return entry == kPadding ? -1 : source;
    }
  }
  const auto [own_key, index] = sort::BlockSort<Key>::sort(key, sort_size_for(count), storage);
  return own_key == kLeftOut ? -1 : index;
}

template <boxes::BoxRule Rule, class Keys>
using OnChipMemory = BlockMemory<Rule, typename Keys::Key, !std::is_same_v<Keys, BareKeys>>;

template <boxes::BoxRule Rule, class Keys>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_on_chip(const __grid_constant__ Rule given, const __grid_constant__ Keys keys,
                     const __grid_constant__ Inputs inputs, const __grid_constant__ Output output) {
  using Memory = OnChipMemory<Rule, Keys>;
  const int64_t image = blockIdx.x;
  const int thread = threadIdx.x;
  typename Rule::Box box{};
  int64_t own_class = 0;

  // Boxes arrive during the sort.
  constexpr bool kIsBare = std::is_same_v<Keys, BareKeys>;
  typename Keys::Key key = Keys::kLeftOut;
  if (thread < keys.length(image)) {
    const char* const numbers = inputs.boxes.numbers(image, thread).address;
    if constexpr (kIsBare) {
      box = *reinterpret_cast<const typename Rule::Box*>(numbers);
    } else {
      asm volatile("prefetch.global.L1 [%0];" ::"l"(numbers));
    }
    key = keys.key(keys.score(image, thread));
    if (keys.masked_out(image, thread)) key = Keys::kLeftOut;
  }
  const int index = sort_scores(key, inputs.count, Memory::for_sort());
  const bool alive = index >= 0 && thread < inputs.max_candidates;
  if constexpr (kIsBare) {
    Memory::take_from(max(index, 0), box, own_class);
    box = Rule::from_numbers(inputs.format, box.x1, box.y1, box.x2, box.y2);
  } else if (alive) {
    box = given.load(inputs.boxes, image, index);
    own_class = class_id(inputs.classes, image, index);
  }

  int32_t count = 0;
  const int32_t slot = suppress_in_block<Memory>(framed(given, alive, [&] { return box; }),
                                                 !kIsBare && inputs.classes, alive, box, own_class,
                                                 count, output.max_kept);
  if (slot >= 0) output.keep(image, slot, index, thread);
  if (thread == 0) output.counts.at<int32_t>(image) = count;
  output.pad_from(image, count, thread, blockDim.x);
}

inline bool fits_on_chip(const Problem& problem) {
  return problem.boxes_per_image <=
         (problem.wants_suppressors || problem.is_fast() ? 0 : kMaxThreads);
}

inline void run_on_chip(const CudaDevice& device, const Problem& problem, cudaStream_t stream) {
  const DeviceScope scope(device);
  const int32_t count = problem.boxes_per_image;
  // With a multiprocessor to itself, even a small image is done soonest by the largest block.
  const int threads = problem.images <= device.multiprocessors()
                          ? kMaxThreads
                          : std::max<int>(kMinThreads, std::bit_ceil<uint32_t>(count));
  const auto run = [&]<class Rule, class Keys>(const Rule& rule, const Keys& keys) {
    launch(suppress_on_chip<Rule, Keys>, problem.images, threads,
           OnChipMemory<Rule, Keys>::bytes(threads), stream, rule, keys,
           Inputs{problem.boxes, problem.classes, problem.options.box_format,
                  problem.max_candidates, count},
           Output::of(problem));
  };
  if (BareKeys::serve(problem)) {
    return run(boxes::Upright<float>(problem.geometry()),
               BareKeys{problem.scores, count, least_passing_score<float>(problem.options)});
  }
  with_on_chip_types(
      problem, [&]<class Score>(const auto& rule, Score) { run(rule, ScoreKeys<Score>(problem)); });
}

}  // namespace cull::nms
