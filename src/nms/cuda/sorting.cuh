// The two ends of the sort (see sort/cuda/word.cuh) that turns scores into the pipeline's
// candidates.
#pragma once

#include "nms/cuda/candidates.cuh"
#include "sort/cuda/word.cuh"

namespace cull::nms {

template <class Keys>
struct ScoreSource {
  using Key = typename Keys::Key;
  static constexpr bool kInIndexOrder = true;

  struct Row {
    uint32_t image;
    uint32_t length;
  };

  Keys keys;

  [[nodiscard]] bool roomy() const { return true; }
  [[nodiscard]] int key_bits() const { return 8 * sizeof(Key); }

  __device__ Row row(uint32_t image) const {
    return {image, static_cast<uint32_t>(keys.length(image))};
  }
  __device__ Row later(Row first, uint32_t n) const { return row(first.image + n); }
  __device__ auto fetch(Row row, uint32_t i) const { return keys.score(row.image, i); }

  template <class Real>
  __device__ sort::Word<Key> word(Row row, Real score, uint32_t i) const {
    const bool valid = i < row.length && !keys.masked_out(row.image, i);
    return sort::make_word(valid ? keys.key(score) : Keys::kLeftOut, i);
  }
};

// -1 for a box that is left out.
template <class Word>
__device__ __forceinline__ int32_t candidate_of(Word word) {
  const auto key = sort::key_of(word);
  if (key == sort::kLastRoomyKey<std::decay_t<decltype(key)>>) return -1;
  return static_cast<int32_t>(sort::index_of(word));
}

struct RowsByImage {
  __device__ uint32_t row(uint32_t image) const { return image; }
  __device__ uint32_t later(uint32_t image, uint32_t n) const { return image + n; }
};

// Decodes each box into its position. It also resets all that the pipeline reads, which spares a
// launch and lets the workspace be dirty.
template <class Shape>
struct CandidateSink : RowsByImage {
  Shape shape;
  View boxes;
  View classes;
  Candidates<typename Shape::Box> all;
  bool uses_grid;

  template <class Word>
  __device__ void store(uint32_t image, uint32_t position, Word word) const {
    place(image, position, candidate_of(word));
  }

  __device__ void place(uint32_t image, uint32_t position, int32_t index) const {
    const auto own = all.of_image(image);
    if (position == 0) own.reset_state();
    own.indices[position] = index;
    if (index < 0) return;

    const auto box = shape.load(boxes, image, index);
    if (classes) own.classes[position] = class_id(classes, image, index);
    own.boxes[position] = box;
    if (position % kWarpSize == 0) own.verdicts[position / kWarpSize] = {};
    if (position % kTileRows == 0) own.kept_through[position / kTileRows] = kNotYet;
    if (uses_grid) own.reset_grid_at(position);
  }
};

// A sort is much code for each sink. So the rarer shapes share this one, and take one more launch.
struct IndexSink : RowsByImage {
  int32_t* indices;
  int64_t capacity;

  template <class Word>
  __device__ void store(uint32_t image, uint32_t position, Word word) const {
    indices[image * capacity + position] = candidate_of(word);
  }
};

template <class Shape>
__global__ void place_candidates(const __grid_constant__ CandidateSink<Shape> sink, int64_t total) {
  const int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= total) return;
  sink.place(item / sink.all.capacity, item % sink.all.capacity, sink.all.indices[item]);
}

}  // namespace cull::nms
