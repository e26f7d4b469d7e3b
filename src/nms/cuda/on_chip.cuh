// Greedy NMS of an image of up to 1024 boxes in one block, with a box in each thread's registers.
// At this size launches and trips to memory are the whole cost, so there is one launch, sort
// included, with no workspace.
#pragma once

#include <algorithm>
#include <bit>

#include "core/cuda/device.cuh"
#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/on_chip_types.cuh"
#include "nms/cuda/output.cuh"
#include "nms/inputs.h"
#include "sort/cuda/block.cuh"

namespace cull::nms {

struct Inputs {
  boxes::BoxTensor boxes;
  View classes;
  int32_t max_candidates;
  int sort_size;  // a power of two that holds the boxes; further threads only help with the tiles
};

template <boxes::BoxRule Rule, class Keys>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_on_chip(const __grid_constant__ Rule rule, const __grid_constant__ Keys keys,
                     const __grid_constant__ Inputs inputs, const __grid_constant__ Output output) {
  using Key = typename Keys::Key;
  extern __shared__ uint4 sort_storage[];
  __shared__ BlockStorage<Rule> storage;
  const int64_t image = blockIdx.x;
  const int thread = threadIdx.x;

  Key key = Keys::kLeftOut;
  if (thread < keys.length(image)) {
    // The boxes arrive during the sort.
    asm volatile("prefetch.global.L1 [%0];" ::"l"(&inputs.boxes.numbers.at<char>(image, thread)));
    key = keys.key(keys.score(image, thread));
    if (keys.masked_out(image, thread)) key = Keys::kLeftOut;
  }
  const auto [own_key, index] = sort::BlockSort<Key>::sort(key, inputs.sort_size, sort_storage);

  bool alive = own_key != Keys::kLeftOut && thread < inputs.max_candidates;
  typename Rule::Box box{};
  int64_t own_class = 0;
  if (alive) {
    box = rule.load(inputs.boxes, image, index);
    own_class = class_id(inputs.classes, image, index);
  }

  const int32_t count = suppress_in_block(
      rule, storage, alive, box, own_class, 0, output.max_kept,
      [&, index = index](int32_t slot) { output.keep(image, slot, index, thread); });
  if (thread == 0) output.counts.at<int32_t>(image) = count;
  output.pad_from(image, count, thread, blockDim.x);
}

inline bool fits_on_chip(const Problem& problem) {
  return problem.boxes_per_image <=
         (problem.wants_suppressors || problem.is_fast() ? 0 : kMaxThreads);
}

inline void run_on_chip(const CudaDevice& device, const Problem& problem, cudaStream_t stream) {
  const DeviceScope scope(device);
  const int size = std::max<int>(kMinThreads, std::bit_ceil<uint32_t>(problem.boxes_per_image));
  // With a multiprocessor to itself, even a small image is done soonest by the largest block.
  const int threads = problem.images <= device.multiprocessors() ? kMaxThreads : size;
  with_on_chip_types(problem, [&]<class Rule, class Score>(const Rule& rule, Score) {
    using Keys = ScoreKeys<Score>;
    launch(suppress_on_chip<Rule, Keys>, problem.images, threads,
           sort::BlockSort<typename Keys::Key>::shared_bytes(size), stream, rule, Keys(problem),
           Inputs{problem.boxes, problem.classes, problem.max_candidates, size},
           Output::of(problem));
  });
}

}  // namespace cull::nms
