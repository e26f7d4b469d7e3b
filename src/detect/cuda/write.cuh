// Stage 4 on the GPU: a launch of its own, or for the usual detector the end of stage 3's kernel.
#pragma once

#include <algorithm>

#include "core/cuda/items.cuh"
#include "detect/cuda/tuning.cuh"
#include "detect/detect.h"
#include "nms/cuda/rounds.cuh"

namespace cull::detect {

// Calls write(the slot's candidate, or null).
template <class Write>
__device__ __forceinline__ void with_slot(const Problem& problem, const nms::Kept& kept,
                                          int64_t image, int64_t slot, int32_t count,
                                          const Write& write) {
  if (slot >= count) return write(nullptr);
  const auto found = problem.suppressing.candidate(image, kept.indices[image * kept.pitch + slot]);
  write(&found);
}

template <class Real, class Score>
__device__ __forceinline__ void write_slot(const Problem& problem, const nms::Kept& kept,
                                           int64_t image, int64_t slot, int32_t count) {
  with_slot(problem, kept, image, slot, count, [&](const nms::Candidate* found) {
    problem.writing.write<Real, Score>(problem.scoring, problem.decoding, image, slot, found);
  });
}

// The items are the counts, the slots, and the slots' extra channels.
template <class Real, class Score>
__global__ void __launch_bounds__(kThreads)
    write_detections(const __grid_constant__ Problem problem,
                     const __grid_constant__ nms::Kept kept) {
  const Writing& writing = problem.writing;
  const int64_t images = problem.scoring.images;
  for_each_item<kThreads>(
      images, [&](int64_t image) { writing.counts.at<int32_t>(image) = kept.counts[image]; });
  for_each_item<kThreads>(images * writing.slots, [&](int64_t item) {
    const int64_t image = item / writing.slots;
    write_slot<Real, Score>(problem, kept, image, item % writing.slots, kept.counts[image]);
  });
  const int64_t channels = writing.extras_wanted();
  for_each_item<kThreads>(images * writing.slots * channels, [&](int64_t item) {
    const int64_t image = item / channels / writing.slots;
    const int64_t slot = item / channels % writing.slots;
    with_slot(problem, kept, image, slot, kept.counts[image], [&](const nms::Candidate* found) {
      writing.write_extra<Score>(image, slot, item % channels, found);
    });
  });
}

inline void write(const Problem& problem, const nms::Kept& kept, cudaStream_t stream) {
  const int64_t items = problem.scoring.images * std::max<int64_t>(problem.writing.slots, 1) *
                        std::max<int64_t>(problem.writing.extras_wanted(), 1);
  nms::with_reals(problem.decoding.boxes.dtype(), problem.scoring.score_dtype(),
                  [&]<class Real, class Score>(Real, Score) {
                    launch(write_detections<Real, Score>, blocks_for(items, kThreads), kThreads, 0,
                           stream, problem, kept);
                  });
}

static __global__ void __launch_bounds__(nms::kMaxThreads)
    suppress_and_write(const __grid_constant__ Problem problem,
                       const __grid_constant__ nms::Kept kept, void* shortlists) {
  const int64_t image = blockIdx.x;
  const int32_t count =
      nms::suppress_in_rounds<boxes::Upright<float>, float>(problem.suppressing, kept, shortlists);
  if (threadIdx.x == 0) problem.writing.counts.at<int32_t>(image) = count;
  __syncthreads();
  for (int slot = threadIdx.x; slot < problem.writing.slots; slot += blockDim.x) {
    write_slot<float, float>(problem, kept, image, slot, count);
  }
}

inline bool can_suppress_and_write(const CudaDevice& device, const Problem& problem,
                                   const nms::SegmentedNms& nms) {
  const nms::Problem& engine = problem.suppressing.problem;
  return boxes::is_upright_iou(engine.geometry()) &&
         nms::on_chip_score_dtype(engine) == Dtype::kFloat32 &&
         nms.goes_in_rounds(problem.suppressing) && problem.writing.extras_wanted() == 0 &&
         problem.writing.slots <= device.tuning(kTunings).most_slots_written_at_once;
}

}  // namespace cull::detect
