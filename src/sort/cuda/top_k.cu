#include <algorithm>
#include <bit>
#include <cmath>

#include "sort/cuda/descent.cuh"
#include "sort/cuda/top_k.cuh"

namespace cull::sort {
namespace {

constexpr int64_t kMostPicks = kMaxSelectThreads * kFewItems;
constexpr int64_t kLargestK = kMostPicks * 4 / 5;
// Rows up to this length never have minima, and so need no workspace.
constexpr int64_t kNeverGroupedUpTo = 1024;

// The slack spares most rows a second bound.
int64_t capacity_for(int64_t k) { return std::min(k * 4 / 3 + 8, kMostPicks); }

int64_t whole_quads(int64_t count) { return ceil_div(count, kQuad) * kQuad; }
int floor_log2(int64_t value) { return std::bit_width<uint64_t>(value) - 1; }

template <class Element>
void find_minima(const CudaDevice& device, const Problem& problem, const Minima& minima,
                 bool follows_own_kernel, cudaStream_t stream) {
  const TensorSource<KeyOf<Element>, false> source{problem};
  const int64_t rows_in_line = problem.row_axes[0].size.value();
  if (runs_across(problem, kInput) && rows_in_line * minima.groups < INT32_MAX / 2) {
    const int64_t blocks = ceil_div(rows_in_line * minima.groups, kMinimaThreads);
    return launch(find_minima_across<Element>, problem.rows / rows_in_line * blocks, kMinimaThreads,
                  0, stream, source, minima, Divisor(blocks));
  }
  const int64_t blocks = ceil_div(problem.length, kStretchOf<Element>);
  if (follows_own_kernel) {
    return launch_early(device, find_minima_along<Element>, problem.rows * blocks, kMinimaThreads,
                        0, stream, minima, Divisor(blocks), source);
  }
  launch(find_minima_along<Element>, problem.rows * blocks, kMinimaThreads, 0, stream, minima,
         Divisor(blocks), source);
}

}  // namespace

TopK::TopK(const CudaDevice& device, Carver& carver, const Problem& problem)
    : device_(device),
      tuning_(device.tuning(kTensorTunings)),
      problem_(problem),
      key_bytes_(std::max(element_bytes(problem), 4)),
      capacity_(capacity_for(problem.k)) {
  if (problem.k > kLargestK) return;
  const int64_t for_picks = (capacity_ + kFewItems) * (2 * key_bytes_ + sizeof(uint32_t));
  const int64_t for_keys =
      device.shared_bytes_per_block() - for_picks - Histogram::shared_bytes(kMaxSelectThreads);
  const int64_t quads = for_keys / (kQuad * key_bytes_) - kLongestSieveRun;
  if (quads < capacity_) return;  // for the members of the smallest groups
  most_sieved_ = kQuad * std::min<int64_t>(quads, kMaxSelectThreads * kLongestSieveRun);
  log_largest_group_ = std::min(floor_log2(most_sieved_ / capacity_), kLogWarpOfQuads);
  if (!may_group()) return;
  // A bound on what find_levels takes.
  const int64_t balanced = 2 * std::sqrt(int64_t{problem.length} * problem.k);
  const int64_t most_groups =
      std::clamp<int64_t>(balanced, problem.length >> log_largest_group_, problem.length / kQuad);
  const int64_t of_all_levels = most_groups * 4 / 3 + 2 * kQuad * Descent::kMostLevels;
  minima_ = carver.take<char>(problem.rows * of_all_levels * key_bytes_);
}

bool TopK::may_group() const {
  return problem_.length > kNeverGroupedUpTo && problem_.length >= kQuad * int64_t{problem_.k};
}

bool TopK::groups() const {
  const int64_t length = problem_.length;
  const int64_t alone_up_to = runs_across(problem_, kInput) ? tuning_.alone_up_to_across
                              : has_few_rows()              ? tuning_.alone_up_to_if_few_rows
                                                            : tuning_.alone_up_to;
  return length > most_sieved_ ||
         (may_group() && length > alone_up_to && length >= tuning_.alone_share * problem_.k);
}

bool TopK::suits(bool could_count) const {
  const int64_t share = could_count ? tuning_.counted_share : tuning_.selected_share;
  return most_sieved_ > 0 && problem_.length >= std::max(tuning_.selected_from, share * problem_.k);
}

void TopK::run(cudaStream_t stream) const {
  Descent descent{.capacity = static_cast<uint32_t>(capacity_)};
  if (groups()) find_levels(descent, stream);
  key_bytes_ == 8 ? launch_descent<uint64_t>(descent, stream)
                  : launch_descent<uint32_t>(descent, stream);
}

void TopK::find_levels(Descent& descent, cudaStream_t stream) const {
  Problem below = problem_;
  char* keys = minima_;
  do {
    // About as many groups as members of the best ones.
    const int log_group =
        std::clamp(floor_log2(below.length / problem_.k) / 2, kLogQuad, log_largest_group_);
    const int64_t groups = whole_quads(ceil_div(below.length, 1 << log_group));
    const Minima minima{keys, static_cast<uint32_t>(groups), log_group};
    with_bits_of(below.operands[kInput].dtype, [&]<class Element>(Element) {
      find_minima<Element>(device_, below, minima, descent.levels > 0, stream);
    });
    descent.minima[descent.levels++] = minima;
    below = of_plain_rows({keys, {key_bytes_}, bits_dtype(key_bytes_)}, problem_.rows, groups, 0,
                          nullptr);
    keys += problem_.rows * groups * key_bytes_;
  } while (below.length > most_sieved_);
}

template <class Key>
void TopK::launch_descent(Descent& descent, cudaStream_t stream) const {
  int64_t sieved = whole_quads(problem_.length);
  if (descent.levels > 0) {
    // The first level has the largest groups.
    sieved = std::max<int64_t>(descent.minima[descent.levels - 1].groups,
                               capacity_ << descent.minima[0].log_group);
  }
  const int64_t per_thread =
      has_few_rows() ? tuning_.sieved_per_thread_if_few_rows : kLongestSieveRun * kQuad;
  // With fewer than four slots for each of the k, their minima would give a loose bound.
  const uint64_t wanted =
      std::max(ceil_div(sieved, per_thread), ceil_div(4 * problem_.k, kSieveSlots));
  const int threads = std::clamp<uint64_t>(std::bit_ceil(wanted), kWarpSize, kMaxSelectThreads);

  using Entry = KeyedIndex<Key>;
  const size_t for_keys = (sieved + kLongestSieveRun * kQuad) * sizeof(Key);
  descent.keys_offset = Histogram::shared_bytes(threads);
  descent.picks_offset = descent.keys_offset + std::max(for_keys, 2 * capacity_ * sizeof(Entry));
  descent.starts_offset = descent.picks_offset + (capacity_ + kFewItems) * sizeof(Entry);
  const size_t shared_bytes = descent.starts_offset + capacity_ * sizeof(uint32_t);
  const TensorSink<Key, false> sink{{problem_}};
  device_.allow_shared_bytes(descend<Key>, shared_bytes);
  if (descent.levels == 0) {
    return launch(descend<Key>, problem_.rows, threads, shared_bytes, stream, descent, sink);
  }
  launch_early(device_, descend<Key>, problem_.rows, threads, shared_bytes, stream, descent, sink);
}

}  // namespace cull::sort
