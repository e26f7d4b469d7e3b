#include <algorithm>
#include <bit>
#include <cmath>

#include "sort/cuda/descent.cuh"
#include "sort/cuda/knob.cuh"
#include "sort/cuda/top_k.cuh"

namespace cull::sort {
namespace {

constexpr int64_t kMostPicks = kMaxSelectThreads * kFewItems;
constexpr int64_t kLargestK = kMostPicks * 4 / 5;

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
      problem_(problem),
      key_bytes_(std::max(element_bytes(problem), 4)),
      capacity_(std::min(whole_quads(int64_t{problem.k} * 4 / 3 + 8), kMostPicks)) {
  if (problem.k > kLargestK || problem.length < 2 * problem.k) return;
  const int64_t for_picks = (capacity_ + kFewItems) * (2 * key_bytes_ + sizeof(uint32_t));
  const int64_t for_keys =
      device.shared_bytes_per_block() - for_picks - Histogram::shared_bytes(kMaxSelectThreads);
  const int64_t quads = for_keys / (kQuad * key_bytes_) - kLongestSieveRun;
  if (quads < capacity_) return;
  most_sieved_ = kQuad * std::min<int64_t>(quads, kMaxSelectThreads * kLongestSieveRun);
  log_largest_group_ = std::min(floor_log2(most_sieved_ / capacity_), kLogWarpOfQuads);
  if (!may_group()) return;
  const int64_t balanced = 4 * std::sqrt(int64_t{problem.length} * problem.k);
  const int64_t most_groups =
      std::clamp<int64_t>(balanced, problem.length >> log_largest_group_, problem.length / kQuad);
  const int64_t of_all_levels = most_groups * 4 / 3 + 2 * kQuad * Descent::kMostLevels;
  minima_ = carver.take<char>(problem.rows * of_all_levels * key_bytes_);
}

bool TopK::may_group() const {
  return problem_.length > 256 && problem_.length >= kQuad * int64_t{problem_.k};
}

bool TopK::fits_alone() const {
  if (problem_.length > most_sieved_) return false;
  if (!may_group()) return true;
  if (knob("G", -1) >= 0) return knob("G", -1) == 0;
  const bool few_rows = problem_.rows <= device_.multiprocessors();
  return problem_.length < 16 * problem_.k ||
         problem_.length <= (runs_across(problem_, kInput) ? 2048
                             : few_rows                    ? 28672
                                                           : 16384);
}

bool TopK::suits() const {
  if (most_sieved_ == 0) return false;
  if (knob("S", -1) >= 0) return knob("S", -1);
  return problem_.length > 128 && problem_.length >= 4 * problem_.k;
}

void TopK::run(cudaStream_t stream) const {
  key_bytes_ == 8 ? run_with<uint64_t>(stream) : run_with<uint32_t>(stream);
}

template <class Key>
void TopK::run_with(cudaStream_t stream) const {
  Descent descent{.capacity = static_cast<uint32_t>(capacity_)};
  int64_t top = whole_quads(problem_.length);
  int64_t sieved = 0;
  if (!fits_alone()) {
    Problem below = problem_;
    auto* keys = reinterpret_cast<Key*>(minima_);
    do {
      // About as many groups as members of the best ones.
      const int log_group = std::clamp<int>(floor_log2(top / problem_.k) / 2 + knob("L", 0),
                                            kLogQuad, log_largest_group_);
      top = whole_quads(ceil_div(top, 1 << log_group));
      sieved = std::max(sieved, capacity_ << log_group);
      const Minima minima{keys, static_cast<uint32_t>(top), log_group};
      with_bits_of(below.operands[kInput].dtype, [&]<class Element>(Element) {
        find_minima<Element>(device_, below, minima, descent.levels > 0, stream);
      });
      descent.minima[descent.levels++] = minima;
      const View as_input{reinterpret_cast<char*>(keys), {sizeof(Key)}, bits_dtype(sizeof(Key))};
      below = of_plain_rows(as_input, problem_.rows, top, 0, nullptr);
      keys += problem_.rows * top;
    } while (top > most_sieved_);
  }
  sieved = std::max(sieved, top);

  const bool few_rows = problem_.rows <= device_.multiprocessors();
  const int64_t wanted = std::max<int64_t>(ceil_div(sieved, knob("P", few_rows ? 16 : 32)),
                                           problem_.k * knob("Q", 2) / 4);
  const int threads =
      std::clamp<uint64_t>(std::bit_ceil<uint64_t>(wanted), kWarpSize, kMaxSelectThreads);
  using Entry = KeyedIndex<Key>;
  descent.keys_offset = Histogram::shared_bytes(threads);
  descent.picks_offset =
      descent.keys_offset +
      std::max((sieved + kLongestSieveRun * kQuad) * sizeof(Key), 2 * capacity_ * sizeof(Entry));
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
