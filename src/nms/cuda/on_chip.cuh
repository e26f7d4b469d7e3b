// Greedy NMS of an image of up to 1024 boxes in one block, with a box in each thread's registers.
// At this size launches and trips to memory are the whole cost, so it is one launch, sort included,
// with no workspace.
#pragma once

#include "nms/cuda/block_nms.cuh"
#include "nms/cuda/output.cuh"
#include "nms/inputs.h"
#include "sort/cuda/block.cuh"

namespace cull::nms {

struct Inputs {
  View boxes;
  View classes;
  int32_t max_candidates;
  int sort_size;  // a power of two that holds the boxes; further threads only help with the tiles
};

template <class Shape, class Keys>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_on_chip(const __grid_constant__ Shape shape, const __grid_constant__ Keys keys,
                     const __grid_constant__ Inputs inputs, const __grid_constant__ Output output) {
  using Key = typename Keys::Key;
  extern __shared__ uint4 sort_storage[];
  __shared__ BlockStorage<Shape> storage;
  const int64_t image = blockIdx.x;
  const int thread = threadIdx.x;

  Key key = Keys::kLeftOut;
  if (thread < keys.length(image)) {
    // The boxes arrive during the sort.
    asm volatile("prefetch.global.L1 [%0];" ::"l"(&inputs.boxes.at<char>(image, thread)));
    key = keys.key(keys.score(image, thread));
    if (keys.masked_out(image, thread)) key = Keys::kLeftOut;
  }
  const auto [own_key, index] = sort::BlockSort<Key>::sort(key, inputs.sort_size, sort_storage);

  bool alive = own_key != Keys::kLeftOut && thread < inputs.max_candidates;
  typename Shape::Box box{};
  int64_t own_class = 0;
  if (alive) {
    box = shape.load(inputs.boxes, image, index);
    own_class = class_id(inputs.classes, image, index);
  }

  const int32_t count = suppress_in_block(
      shape, storage, alive, box, own_class, 0, output.max_kept,
      [&, index = index](int32_t slot) { output.keep(image, slot, index, thread); });
  if (thread == 0) output.counts.at<int32_t>(image) = count;
  output.pad_from(image, count, thread, blockDim.x);
}

}  // namespace cull::nms
