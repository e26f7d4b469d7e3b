// Sorts each image's scores into the pipeline's candidates.
//
// A sort is much code for each source and sink, so NMS has one of each. The sink places the usual
// boxes as it goes, and leaves the others to one more launch. Float64 scores go through the sort
// operator's own kernels.
#pragma once

#include <optional>

#include "core/cuda/early.cuh"
#include "nms/cuda/candidates.cuh"
#include "nms/cuda/keyed_score.cuh"
#include "sort/cuda/first_k.cuh"
#include "sort/sort.h"

namespace cull::nms {

// Loads each box into its position. Also resets all that the pipeline reads, which spares a launch
// and lets the workspace be dirty.
template <boxes::BoxRule Rule>
struct Placer {
  Rule rule;
  boxes::BoxTensor boxes;
  View classes;
  Candidates<typename Rule::Box> all;
  bool uses_grid;

  // The index is -1 past the last candidate.
  __device__ void place(uint32_t image, uint32_t position, int32_t index) const {
    const auto own = all.of_image(image);
    if (position == 0) own.reset_state();
    own.indices[position] = index;
    if (index < 0) return;

    const typename Rule::Box box = rule.load(boxes, image, index);
    if (own.classes != nullptr) own.classes[position] = class_id(classes, image, index);
    own.boxes[position] = box;
    own.reset_at(position, uses_grid, UINT32_MAX);
    if (position % kSieveThreads == 0) own.survivors[position / kSieveThreads] = kNotYet;
  }
};

// Places the boxes whose indices are already in order. A box with a NaN key is no candidate.
template <boxes::BoxRule Rule>
__global__ void place_candidates(const __grid_constant__ Placer<Rule> placer, int64_t total,
                                 const __grid_constant__ View keys) {
  const int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  let_next_kernel_start();
  await_earlier_kernels();
  if (item >= total) return;
  const int64_t image = item / placer.all.capacity;
  const int32_t index = placer.all.indices[item];
  placer.place(image, item % placer.all.capacity,
               keys && isnan(keys.at<double>(image, index)) ? -1 : index);
}

struct ScoreSource {
  using Keys = ScoreKeys<float>;
  using Key = Keys::Key;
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
  __device__ float fetch(Row row, uint32_t i) const { return keys.score(row.image, i); }

  __device__ sort::KeyedIndex<Key> entry(Row row, float score, uint32_t i) const {
    const bool valid = i < row.length && !keys.masked_out(row.image, i);
    return sort::make_entry(valid ? keys.key(score) : Keys::kLeftOut, i);
  }
};

struct CandidateSink {
  Placer<boxes::Upright<float>> placer;
  bool places;  // if not, the placer has only its indices and capacity

  __device__ uint32_t row(uint32_t image) const { return image; }
  __device__ uint32_t later(uint32_t image, uint32_t n) const { return image + n; }

  __device__ void store(uint32_t image, uint32_t position, KeyedScore<float> entry) const {
    const bool left_out = sort::key_of(entry) == ScoreSource::Keys::kLeftOut;
    const int32_t index = left_out ? -1 : static_cast<int32_t>(sort::index_of(entry));
    if (places) return placer.place(image, position, index);
    placer.all.indices[int64_t{image} * placer.all.capacity + position] = index;
  }
};

// A rising sort of these keys has the best score first, and the NaNs of boxes left out last.
static __global__ void negate_scores(const __grid_constant__ ScoreKeys<double> scores, double* keys,
                                     int32_t length, int64_t total) {
  const int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item >= total) return;
  const int64_t image = item / length;
  const int64_t index = item % length;
  const double score = scores.score(image, index);
  const bool counts =
      index < scores.length(image) && scores.passes(score) && !scores.masked_out(image, index);
  keys[item] = counts ? -score : NAN;
}

class CandidateSorter {
 public:
  CandidateSorter(const CudaDevice& device, Carver& carver, const Problem& problem)
      : device_(device), problem_(problem) {
    if (real_dtype(problem.scores.dtype) == Dtype::kFloat32) {
      first_k_.emplace(device, carver, problem.images, problem.boxes_per_image,
                       problem.max_candidates);
      return;
    }
    keys_ = carver.take<double>(int64_t{problem.images} * problem.boxes_per_image);
    for_sort_.bytes = sort::cuda_workspace_size(device, sort_of_keys(nullptr));
    for_sort_.data = carver.take<char>(for_sort_.bytes);
  }

  template <boxes::BoxRule Rule>
  void run(const Placer<Rule>& placer, cudaStream_t stream) const {
    const int64_t total = int64_t{problem_.images} * problem_.max_candidates;
    if (total == 0) return;
    if constexpr (std::is_same_v<Rule, boxes::Upright<float>>) {
      if (first_k_) return sort_into({placer, true}, stream);
    }
    sort_indices(placer.all.indices, stream);
    launch_early(device_, place_candidates<Rule>, ceil_div(total, kPerBoxThreads), kPerBoxThreads,
                 0, stream, placer, total, view_of(keys_, problem_.boxes_per_image, 1));
  }

 private:
  void sort_into(const CandidateSink& sink, cudaStream_t stream) const {
    first_k_->run(ScoreSource{ScoreKeys<float>(problem_)}, sink, {problem_.images}, stream);
  }

  void sort_indices(int32_t* indices, cudaStream_t stream) const {
    if (first_k_) {
      CandidateSink sink{.placer = {.rule = boxes::Upright<float>({})}, .places = false};
      sink.placer.all.indices = indices;
      sink.placer.all.capacity = problem_.max_candidates;
      return sort_into(sink, stream);
    }
    const int64_t total = int64_t{problem_.images} * problem_.boxes_per_image;
    launch(negate_scores, ceil_div(total, kPerBoxThreads), kPerBoxThreads, 0, stream,
           ScoreKeys<double>(problem_), keys_, problem_.boxes_per_image, total);
    sort::run_cuda(device_, sort_of_keys(indices), for_sort_, stream);
  }

  [[nodiscard]] sort::Problem sort_of_keys(int32_t* indices) const {
    return sort::of_plain_rows(view_of(keys_, 1), problem_.images, problem_.boxes_per_image,
                               problem_.max_candidates, indices);
  }

  const CudaDevice& device_;
  const Problem& problem_;
  std::optional<sort::FirstK<ScoreSource::Key>> first_k_;  // for float32 keys
  double* keys_ = nullptr;                                 // and otherwise these two
  Workspace for_sort_;
};

}  // namespace cull::nms
