// Sizes the work on segments, and chooses between their own kernels and plain NMS.
#include <algorithm>
#include <bit>

#include "nms/cuda/launch_segments.cuh"
#include "nms/cuda/on_chip_types.cuh"
#include "nms/cuda/shortlists.cuh"

namespace cull::nms {
namespace {

bool has_wide_scores(const Segments& segments) {
  return real_dtype(segments.problem.scores.dtype) == Dtype::kFloat64;
}

// All that a query knows of SegmentedNms::are_plain.
bool may_be_plain(const CudaDevice& device, const Segments& segments) {
  const Problem& problem = segments.problem;
  return !segments.live.any && !segments.has_entries && segments.later_zones == 0 &&
         (problem.is_fast() || problem.max_kept > device.tuning(kTunings).most_kept_in_rounds);
}

// Whether a block for each segment keeps most of the GPU busy.
bool fills_gpu(const CudaDevice& device, const Segments& segments) {
  return 2 * segments.count() > device.multiprocessors();
}

bool may_leave_some(const Segments& segments, bool has_shortlists) {
  return has_shortlists || segments.problem.is_fast() ||
         segments.problem.max_candidates > kMaxThreads;
}

// The pool holds any one segment. Beyond that, it keeps to each operator's bound on its workspace.
int64_t pool_bytes_for(const Segments& segments) {
  constexpr int kLargestBox = sizeof(boxes::Cuboid<double>::Box);
  const Problem& problem = segments.problem;
  const int64_t length = problem.boxes_per_image;
  const bool is_wide = has_wide_scores(segments);
  const auto bytes_of_one = [&](int64_t pool) {
    return SegmentMemory(length, problem.max_candidates, is_wide, kLargestBox, pool).bytes;
  };
  const int64_t scores = segments.count() * length;
  const int64_t allowed = segments.has_entries ? (is_wide ? 12 : 16) * scores
                                               : std::max(6 * scores, 80 * length * problem.images);
  const int64_t roomy = bytes_of_one(INT64_MAX);
  const int64_t wanted =
      std::clamp(kWaveBytes, roomy, std::max(segments.count(), int64_t{1}) * roomy);
  return std::max(bytes_of_one(0), std::min(wanted, allowed + (1 << 19)));
}

}  // namespace

SegmentedNms::SegmentedNms(const CudaDevice& device, Carver& carver, const Segments& segments)
    : device_(device) {
  const Problem& problem = segments.problem;
  const int64_t count = segments.count();
  kept.pitch = problem.max_kept;
  kept.indices = carver.take<int32_t>(count * kept.pitch);
  if (segments.wants_ranks) kept.ranks = carver.take<int32_t>(count * kept.pitch);
  kept.counts = carver.take<int32_t>(count);

  if (!segments.has_entries && problem.boxes_per_image > kShortlistFrom) {
    shortlists_.room = std::max(kLeastShortlistRoom, problem.boxes_per_image / 32);
    shortlists_.counts = carver.take<Shortlists::Counts>(count);
  }
  if (may_leave_some(segments, shortlists_.room != 0)) {
    leftovers_.sizes = carver.take<int32_t>(count);
    leftovers_.gathered = carver.take<int32_t>(count);
    leftovers_.tickets = carver.take<Leftovers::Tickets>(1);
    leftovers_.pool_bytes = pool_bytes_for(segments);
  }
  if (may_be_plain(device, segments)) for_plain_.bytes = cuda_workspace_size(device, problem);
  // No two of these three are in use at once.
  const int64_t shortlist_bytes =
      count * shortlists_.room *
      (has_wide_scores(segments) ? kEntryBytes<double> : kEntryBytes<float>);
  leftovers_.pool = carver.take<char>(
      std::max({shortlist_bytes, leftovers_.pool_bytes, static_cast<int64_t>(for_plain_.bytes)}));
  for_plain_.data = leftovers_.pool;
  if (shortlists_.room != 0) shortlists_.entries = leftovers_.pool;
}

bool SegmentedNms::are_plain(const Segments& segments) const {
  return may_be_plain(device_, segments) && segments.per_image == 1 && segments.label_stride == 0;
}

bool SegmentedNms::has_shortlists(const Segments& segments) const {
  return shortlists_.room != 0 && !fills_gpu(device_, segments);
}

int SegmentedNms::threads_in_rounds(const Segments& segments) const {
  if (segments.count() <= device_.multiprocessors()) return kMaxThreads;
  const Problem& problem = segments.problem;
  const Tuning& tuning = device_.tuning(kTunings);
  uint64_t useful =
      std::min<int64_t>(problem.boxes_per_image, tuning.dealt_per_kept * problem.max_kept);
  if (segments.per_image > 1) {
    const uint64_t in_two_waves =
        int64_t{2} * device_.multiprocessors() * tuning.resident_threads / segments.count();
    useful = std::min(useful,
                      std::max<uint64_t>(std::bit_floor(in_two_waves), tuning.least_class_threads));
  }
  // A round reads the whole list, which must not take a small block long.
  const uint64_t for_reading = problem.boxes_per_image / 64;
  return std::clamp<uint64_t>(std::bit_ceil(std::max(useful, for_reading)), kMinThreads,
                              kMaxThreads);
}

SegmentWork SegmentedNms::prepare(const Segments& segments, cudaStream_t stream) const {
  const Tuning& tuning = device_.tuning(kTunings);
  const Problem& problem = segments.problem;
  const int64_t count = segments.count();
  SegmentWork work{
      .kept = kept, .leftovers = leftovers_, .scanned_per_thread = tuning.scanned_per_thread};
  work.most_visited = tuning.rounds_if_idle * kMaxThreads;
  if (fills_gpu(device_, segments)) {
    work.most_visited =
        std::max(work.most_visited, tuning.rounds_if_busy * threads_in_rounds(segments));
  } else {
    work.most_kept = tuning.most_kept_if_idle;
  }
  if (!has_shortlists(segments)) return work;

  work.shortlists = shortlists_;
  launch_early(device_, clear_shortlists, 1, kShortlistThreads, 0, stream, shortlists_, count);
  const int64_t sharers =
      std::min(ceil_div(problem.boxes_per_image, kSiftedAtOnce * kShortlistThreads),
               ceil_div(device_.multiprocessors() * (kMaxThreads / kShortlistThreads), count));
  with_real(problem.scores.dtype, [&]<class Score>(Score) {
    launch_early(device_, list_best<Score>, count * sharers, kShortlistThreads, 0, stream, segments,
                 shortlists_, least_passing_score<Score>(problem.options), sharers);
  });
  return work;
}

void SegmentedNms::run(const Segments& segments, cudaStream_t stream) const {
  if (are_plain(segments)) {
    return run_cuda(device_, plain_problem(segments, segments.settings(), 0, kept), for_plain_,
                    stream);
  }
  with_on_chip_types(segments.problem, [&]<class Rule, class Score>(const Rule&, Score) {
    launch_segments<Rule, Score>(*this, OnlyKept{segments}, stream);
  });
}

}  // namespace cull::nms
