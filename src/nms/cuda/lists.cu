// Chooses between a block for each list, and the whole GPU for a few that give it much to do.
#include <algorithm>
#include <bit>

#include "nms/cuda/lists.cuh"
#include "nms/cuda/rounds.cuh"

namespace cull::nms {
namespace {

// Beyond either, one block is slow.
constexpr int32_t kMostKeptInRounds = 1024;
constexpr int32_t kLongestInRounds = 1 << 16;

// The plain engine takes an image's lists one after another.
constexpr int32_t kMostPlainLists = 4;

// A first round should mostly reach the cap.
constexpr int64_t kDealtPerKept = 4;

bool may_go_plain(const Lists& lists) {
  const Problem& problem = lists.problem;
  return !lists.has_live_options && !lists.has_words && problem.max_kept > 0 &&
         (problem.max_kept > kMostKeptInRounds || problem.boxes_per_image > kLongestInRounds);
}

template <class Shape, class Score>
__global__ void __launch_bounds__(kMaxThreads)
    suppress_lists(const __grid_constant__ Lists lists, const __grid_constant__ Kept kept,
                   void* shortlists) {
  const int32_t count = suppress_in_rounds<Shape, Score>(lists, kept, shortlists);
  if (threadIdx.x == 0) kept.counts[blockIdx.x] = count;
}

}  // namespace

ListsRun::ListsRun(const CudaDevice& device, Carver& carver, const Lists& lists) : device_(device) {
  const Problem& problem = lists.problem;
  kept.pitch = problem.max_kept;
  kept.indices = carver.take<int32_t>(lists.count() * kept.pitch);
  if (lists.wants_ranks) kept.ranks = carver.take<int32_t>(lists.count() * kept.pitch);
  kept.counts = carver.take<int32_t>(lists.count());
  if (problem.boxes_per_image > kShortlistFrom) {
    const int64_t word_bytes = problem.scores.dtype == Dtype::kFloat64 ? 16 : 8;
    shortlists = carver.take<char>(lists.count() * kShortlist * word_bytes);
  }
  if (may_go_plain(lists)) {
    plain_.bytes = cuda_workspace_size(device, problem);
    plain_.data = carver.take<char>(plain_.bytes);
  }
}

bool ListsRun::goes_in_rounds(const Lists& lists) {
  return !may_go_plain(lists) || lists.per_image > kMostPlainLists || lists.label_stride != 0;
}

int ListsRun::threads_in_rounds(const Lists& lists) const {
  const Problem& problem = lists.problem;
  if (lists.count() <= device_.multiprocessors() || problem.boxes_per_image > kShortlistFrom) {
    return kMaxThreads;
  }
  const uint64_t useful =
      std::min<int64_t>(problem.boxes_per_image, kDealtPerKept * problem.max_kept);
  return std::clamp<uint64_t>(std::bit_ceil(useful), kMinThreads, kMaxThreads);
}

void ListsRun::run(const Lists& lists, cudaStream_t stream) const {
  if (goes_in_rounds(lists)) {
    return with_rules(
        lists.problem, [&]<class Shape, class Score>(const Shape&, const ScoreKeys<Score>&) {
          launch_rounds<Score>(suppress_lists<Shape, Score>, *this, lists, lists, stream);
        });
  }
  for (int32_t list = 0; list < lists.per_image; ++list) {
    run_cuda(device_, plain_problem(lists, lists.settings(), list, kept), plain_, stream);
  }
}

}  // namespace cull::nms
