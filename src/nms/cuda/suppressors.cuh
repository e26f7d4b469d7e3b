// Finds the best kept box that drops each candidate, once the pipeline is done. The pipeline stops
// at any such box and files only some, so the grid is made anew. Each kernel has a thread a box.
#pragma once

#include "core/cuda/device.cuh"
#include "nms/cuda/kept_grid.cuh"

namespace cull::nms {

// The pipeline leaves the kept boxes' positions in `all.kept`, and their number in `kept_counts`.
// No output is read back but `out`: a host that polls the counts may change them at once.
template <boxes::BoxRule Rule>
struct Suppressors {
  static constexpr int kThreads = kPerBoxThreads;

  Rule rule;
  Candidates<typename Rule::Box> all;
  const int32_t* kept_counts;
  View counts, out;
  int32_t boxes_per_image;

  [[nodiscard]] CULL_HOST_DEVICE int64_t blocks_per_image() const {
    return ceil_div(boxes_per_image, kThreads);
  }
  [[nodiscard]] __device__ int64_t image() const { return blockIdx.x / blocks_per_image(); }
  [[nodiscard]] __device__ int64_t item() const {
    return blockIdx.x % blocks_per_image() * kThreads + threadIdx.x;
  }
};

template <boxes::BoxRule Rule>
__global__ void clear_suppressors(const __grid_constant__ Suppressors<Rule> job) {
  const auto own = job.all.of_image(job.image());
  const int64_t item = job.item();
  if (item == 0) {
    own.reset_state();
    job.counts.template at<int32_t>(job.image()) = job.kept_counts[job.image()];
  }
  if (item < own.capacity) own.reset_grid_at(item);
  if (item < job.boxes_per_image) job.out(job.image(), item).set_index(-1);
}

template <boxes::BoxRule Rule>
__global__ void file_kept_boxes(const __grid_constant__ Suppressors<Rule> job) {
  if (job.item() >= job.kept_counts[job.image()]) return;
  const auto own = job.all.of_image(job.image());
  const int32_t position = own.kept[job.item()];
  KeptGrid<Rule>(job.rule, own, own.capacity)
      .insert(position, own.boxes[position], own.class_at(position));
  job.out(job.image(), own.indices[position]).set_index(own.indices[position]);
}

template <boxes::BoxRule Rule>
__global__ void find_suppressors(const __grid_constant__ Suppressors<Rule> job) {
  const auto own = job.all.of_image(job.image());
  const int64_t position = job.item();
  const int32_t index = position < own.capacity ? own.indices[position] : -1;
  if (index < 0 || job.out(job.image(), index).integer() >= 0) return;

  const auto box = own.boxes[position];
  const int64_t class_id = own.class_at(position);
  const int32_t kept = job.kept_counts[job.image()];
  int32_t best = position;
  const auto consider = [&](int32_t other) {
    if (other < best && own.class_at(other) == class_id && job.rule.drops(own.boxes[other], box)) {
      best = other;
    }
  };
  const KeptGrid<Rule> grid(job.rule, own, own.capacity);
  if (!grid.for_each_near(box, class_id, kept, consider)) {
    for (int32_t slot = 0; slot < kept && own.kept[slot] < best; ++slot) consider(own.kept[slot]);
  }
  if (best != position) job.out(job.image(), index).set_index(own.indices[best]);
}

template <boxes::BoxRule Rule>
void write_suppressors(const Suppressors<Rule>& job, int32_t images, cudaStream_t stream) {
  for (const auto kernel :
       {clear_suppressors<Rule>, file_kept_boxes<Rule>, find_suppressors<Rule>}) {
    launch(kernel, images * job.blocks_per_image(), job.kThreads, 0, stream, job);
  }
}

}  // namespace cull::nms
