// Chooses between a block for each segment, and the whole GPU for a few long or crowded ones.
#include <algorithm>
#include <bit>

#include "nms/cuda/rounds.cuh"
#include "nms/cuda/segments.cuh"

namespace cull::nms {
namespace {

bool is_slow_in_one_block(const CudaDevice& device, const Problem& problem) {
  return keeps_many(device, problem) ||
         (problem.max_kept > 0 &&
          problem.boxes_per_image > device.tuning(kTunings).longest_in_rounds);
}

template <boxes::BoxRule Rule, class Score>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_segments(const __grid_constant__ Segments segments, const __grid_constant__ Kept kept,
                      void* shortlists) {
  const int32_t count = suppress_in_rounds<Rule, Score>(segments, kept, shortlists);
  if (threadIdx.x == 0) kept.counts[blockIdx.x] = count;
}

}  // namespace

bool keeps_many(const CudaDevice& device, const Problem& problem) {
  return problem.max_kept > device.tuning(kTunings).most_kept_in_rounds;
}

SegmentedNms::SegmentedNms(const CudaDevice& device, Carver& carver, const Segments& segments)
    : device_(device),
      wants_pipeline_(!segments.live.any && !segments.has_entries && segments.later_zones == 0 &&
                      is_slow_in_one_block(device, segments.problem)) {
  const Problem& problem = segments.problem;
  kept.pitch = problem.max_kept;
  kept.indices = carver.take<int32_t>(segments.count() * kept.pitch);
  if (segments.wants_ranks) kept.ranks = carver.take<int32_t>(segments.count() * kept.pitch);
  kept.counts = carver.take<int32_t>(segments.count());
  if (problem.boxes_per_image > kShortlistFrom) {
    with_real(on_chip_score_dtype(problem), [&]<class Score>(Score) {
      shortlists = carver.take<KeyedScore<Score>>(segments.count() * kShortlist);
    });
  }
  if (wants_pipeline_) {
    for_pipeline_.bytes = cuda_workspace_size(device, problem);
    for_pipeline_.data = carver.take<char>(for_pipeline_.bytes);
  }
}

bool SegmentedNms::goes_in_rounds(const Segments& segments) const {
  return !wants_pipeline_ || segments.label_stride != 0 ||
         segments.per_image > device_.tuning(kTunings).most_piped_segments;
}

int SegmentedNms::threads_in_rounds(const Segments& segments) const {
  const Problem& problem = segments.problem;
  if (segments.count() <= device_.multiprocessors() || problem.boxes_per_image > kShortlistFrom) {
    return kMaxThreads;
  }
  const uint64_t useful = std::min<int64_t>(
      problem.boxes_per_image, device_.tuning(kTunings).dealt_per_kept * problem.max_kept);
  return std::clamp<uint64_t>(std::bit_ceil(useful), kMinThreads, kMaxThreads);
}

void SegmentedNms::run(const Segments& segments, cudaStream_t stream) const {
  if (goes_in_rounds(segments)) {
    return with_on_chip_types(segments.problem, [&]<class Rule, class Score>(const Rule&, Score) {
      launch_rounds<Score>(suppress_segments<Rule, Score>, *this, segments, segments, stream);
    });
  }
  for (int32_t segment = 0; segment < segments.per_image; ++segment) {
    run_cuda(device_, plain_problem(segments, segments.settings(), segment, kept), for_pipeline_,
             stream);
  }
}

}  // namespace cull::nms
