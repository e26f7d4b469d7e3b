// Top-k of a tensor by a block for each row (descent.cuh): when that is the quickest way, and with
// which levels of minima.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "sort/cuda/descent.cuh"
#include "sort/cuda/launch_after.cuh"

namespace cull::sort {

inline constexpr int64_t kMostPicks = kMaxSelectThreads * kFewItems;
inline constexpr int64_t kLargestSievedK = kMostPicks * 4 / 5;
// Rows up to this length never have minima, and so need no workspace.
inline constexpr int64_t kNeverGroupedUpTo = 1024;

template <class Key>
class TopK {
 public:
  // The workspace grows with the rows and their length.
  TopK(const CudaDevice& device, Carver& carver, const Problem& problem)
      : device_(device),
        tuning_(device.tuning(kTensorTunings)),
        problem_(problem),
        length_(problem.length),
        k_(problem.k) {
    if (k_ > kLargestSievedK) return;
    const auto bytes_left = static_cast<int64_t>(device.shared_bytes_per_block()) -
                            Histogram::shared_bytes(kMaxSelectThreads) - picks_bytes() -
                            starts_bytes();
    const int64_t quads = bytes_left / int64_t{kQuad * sizeof(Key)} - kLongestSieveRun;
    if (quads < capacity()) return;  // too few for the members of the smallest groups
    most_sieved_ = kQuad * std::min<int64_t>(quads, kMaxSelectThreads * kLongestSieveRun);
    log_largest_group_ = std::min(floor_log2(most_sieved_ / capacity()), kLogWarpOfQuads);
    if (!may_group()) return;
    // A bound on what find_levels takes.
    const int64_t of_first_level = std::clamp<int64_t>(
        2 * std::sqrt(length_ * k_), length_ >> log_largest_group_, length_ / kQuad);
    minima_ = carver.take<Key>(problem.rows *
                               (of_first_level * 4 / 3 + 2 * kQuad * Descent::kMostLevels));
  }

  [[nodiscard]] bool suits(bool could_count) const {
    const Length shortest = could_count ? tuning_.selected_over_counting : selected_over_sorting();
    return most_sieved_ > 0 && length_ >= shortest.fixed + shortest.per_k * k_;
  }

  void run(const TensorSink<Key, false>& sink, cudaStream_t stream) const {
    Descent descent{.capacity = static_cast<uint32_t>(capacity())};
    int64_t sieved = whole_quads(length_);
    if (groups()) {
      find_levels(descent, stream);
      // The first level has the largest groups.
      sieved = std::max<int64_t>(descent.minima[descent.levels - 1].groups,
                                 capacity() << descent.minima[0].log_group);
    }
    const int threads = threads_for(sieved);
    const size_t keys_bytes = (sieved + kLongestSieveRun * kQuad) * sizeof(Key);
    descent.keys_offset = Histogram::shared_bytes(threads);
    descent.picks_offset =
        descent.keys_offset + std::max(keys_bytes, 2 * capacity() * sizeof(Entry));
    descent.starts_offset = descent.picks_offset + picks_bytes();
    const size_t shared_bytes = descent.starts_offset + starts_bytes();
    device_.allow_shared_bytes(descend<Key>, shared_bytes);
    launch_after(descent.levels > 0, device_, descend<Key>, problem_.rows, threads, shared_bytes,
                 stream, descent, sink);
  }

 private:
  using Entry = KeyedIndex<Key>;
  using Length = TensorTuning::Length;

  static int64_t whole_quads(int64_t count) { return ceil_div(count, kQuad) * kQuad; }
  static int floor_log2(int64_t value) { return std::bit_width<uint64_t>(value) - 1; }

  // Of the picks. The slack spares most rows a second bound.
  [[nodiscard]] int64_t capacity() const { return std::min(k_ * 4 / 3 + 8, kMostPicks); }
  [[nodiscard]] int64_t picks_bytes() const { return (capacity() + kFewItems) * sizeof(Entry); }
  [[nodiscard]] int64_t starts_bytes() const { return capacity() * sizeof(uint32_t); }

  [[nodiscard]] bool has_few_rows() const { return problem_.rows <= device_.multiprocessors(); }

  [[nodiscard]] Length selected_over_sorting() const {
    const int width = floor_log2(std::max(element_bytes(problem_), 2)) - 1;
    if (problem_.rows <= tuning_.rows_in_a_wave * device_.multiprocessors()) {
      return tuning_.selected_in_one_wave[width];
    }
    return (runs_across(problem_, kInput) ? tuning_.selected_across
                                          : tuning_.selected_along)[width];
  }

  [[nodiscard]] bool may_group() const {
    return length_ > kNeverGroupedUpTo && length_ >= kQuad * k_;
  }

  [[nodiscard]] bool groups() const {
    const int64_t alone_up_to = runs_across(problem_, kInput) ? tuning_.alone_up_to_across
                                : has_few_rows()              ? tuning_.alone_up_to_if_few_rows
                                                              : tuning_.alone_up_to;
    return length_ > most_sieved_ ||
           (may_group() && length_ > alone_up_to && length_ >= tuning_.alone_share * k_);
  }

  [[nodiscard]] int threads_for(int64_t sieved) const {
    const int64_t per_thread =
        has_few_rows() ? tuning_.sieved_per_thread_if_few_rows : kLongestSieveRun * kQuad;
    // With fewer than four slots for each of the k, their minima would give a loose bound.
    const uint64_t wanted = std::max(ceil_div(sieved, per_thread), ceil_div(4 * k_, kSieveSlots));
    return std::clamp<uint64_t>(std::bit_ceil(wanted), kWarpSize, kMaxSelectThreads);
  }

  // Adds levels until the top one fits in a block.
  void find_levels(Descent& descent, cudaStream_t stream) const {
    Problem below = problem_;
    Key* keys = minima_;
    do {
      // About as many groups as members of the best ones.
      const int log_group =
          std::clamp(floor_log2(below.length / k_) / 2, kLogQuad, log_largest_group_);
      const int64_t groups = whole_quads(ceil_div(below.length, 1 << log_group));
      const Minima minima{keys, static_cast<uint32_t>(groups), log_group};
      with_bits_of(below.operands[kInput].dtype, [&]<class Element>(Element) {
        find_minima<Element>(below, minima, descent.levels > 0, stream);
      });
      descent.minima[descent.levels++] = minima;
      below = of_plain_rows(view_of(keys, 1), problem_.rows, groups, 0, nullptr);
      keys += problem_.rows * groups;
    } while (below.length > most_sieved_);
  }

  template <class Element>
  void find_minima(const Problem& below, const Minima& minima, bool follows_own_kernel,
                   cudaStream_t stream) const {
    const TensorSource<KeyOf<Element>, false> source{below};
    const int64_t rows_in_line = below.row_axes[0].size.value();
    if (runs_across(below, kInput) && rows_in_line * minima.groups < INT32_MAX / 2) {
      const int64_t to_fill = tuning_.threads_across * device_.multiprocessors();
      const int log_slices = std::min(floor_log2(1 + to_fill / below.rows / minima.groups),
                                      std::max(minima.log_group - kLogAcrossInFlight, 0));
      const int64_t blocks = ceil_div(rows_in_line * minima.groups, kMinimaThreads >> log_slices);
      return launch(find_minima_across<Element>, below.rows / rows_in_line * blocks, kMinimaThreads,
                    0, stream, source, minima, Divisor(blocks), log_slices);
    }
    const int64_t blocks = ceil_div(below.length, kStretchOf<Element>);
    launch_after(follows_own_kernel, device_, find_minima_along<Element>, below.rows * blocks,
                 kMinimaThreads, 0, stream, minima, Divisor(blocks), source);
  }

  const CudaDevice& device_;
  const TensorTuning& tuning_;
  const Problem& problem_;
  int64_t length_;
  int64_t k_;
  int64_t most_sieved_ = 0;  // keys that a block can hold, or 0 if k is too large
  int log_largest_group_ = 0;
  Key* minima_ = nullptr;
};

}  // namespace cull::sort
