// What the kernels of segments work on, and how they read a candidate.
#pragma once

#include <concepts>

#include "nms/cuda/segments.cuh"

namespace cull::nms {

// known() gives the job, perhaps with constants in place of settings, which removes their code.
// With kWrites, an operator writes its outputs from the same kernels. Its boxes are upright, of
// float32 or 16-bit floats, and shared by all labels; its classes are int32; and it has the largest
// blocks and no shortlists. For each kept box the kernels call keep(image, slot, candidate, key,
// box) or else keep(image, slot, index), and some threads then call finish(image, count of kept
// boxes, thread's number, threads).
template <class Job>
concept SegmentJob = requires(const Job job) {
  { job.known().segments } -> std::convertible_to<const Segments&>;
  { Job::kWrites } -> std::convertible_to<bool>;
};

struct OnlyKept {
  static constexpr bool kWrites = false;

  Segments segments;

  [[nodiscard]] __device__ const OnlyKept& known() const { return *this; }
};

// Gives what the candidate must share with one that it drops.
template <boxes::BoxRule Rule>
__device__ __forceinline__ int64_t load_candidate(const Rule& rule, const Segments& segments,
                                                  int64_t image, int32_t index,
                                                  typename Rule::Box& box) {
  const Candidate candidate = segments.candidate(image, index);
  box = rule.load(segments.boxes_of(candidate), image, candidate.box);
  return segments.rivalry(candidate);
}

}  // namespace cull::nms
