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

// Decodes each box into its position. It also resets all that the pipeline reads, which spares a
// launch and lets the workspace be dirty.
template <class Shape, class Keys>
struct CandidateSink {
  Shape shape;
  View boxes;
  View classes;
  Candidates<typename Shape::Box> all;
  bool uses_grid;

  __device__ uint32_t row(uint32_t image) const { return image; }
  __device__ uint32_t later(uint32_t image, uint32_t n) const { return image + n; }

  __device__ void store(uint32_t image, uint32_t position, sort::WordOf<Keys> word) const {
    const auto own = all.of_image(image);
    const bool is_candidate = sort::key_of(word) != Keys::kLeftOut;
    const int32_t index = sort::index_of(word);
    if (position == 0) *own.state = {0, {0, 0}, kEndOfList};
    own.indices[position] = is_candidate ? index : -1;
    if (!is_candidate) return;

    const auto box = shape.load(boxes, image, index);
    if (classes) own.classes[position] = class_id(classes, image, index);
    own.boxes[position] = box;
    if (position % kWarpSize == 0) own.verdicts[position / kWarpSize] = {};
    if (position % kTileRows == 0) own.kept_through[position / kTileRows] = kNotYet;
    if (uses_grid) {
      own.next[position] = kNotYet;
      for (int i = 0; i < kBucketsPerCandidate; ++i) {
        own.buckets[int64_t{position} * kBucketsPerCandidate + i] = kEndOfList;
      }
    }
  }
};

}  // namespace cull::nms
