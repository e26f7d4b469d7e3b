// The way in to this module on the GPU: the first k of each row's stable sort, from a source into a
// sink (see word.cuh). It selects first wherever that beats sorting whole rows.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "sort/cuda/select.cuh"
#include "sort/cuda/sorter.cuh"

namespace cull::sort {

// Selection is out of the question for rows this short, or when k is over a quarter of one.
inline constexpr int64_t kAlwaysSortUpTo = 128;
inline constexpr int64_t kSelectShare = 4;

// It is a matter of course when k is this small, and under this share of a row. So such a top-k
// never needs the workspace of a whole sort.
inline constexpr int64_t kSmallK = 8192;
inline constexpr int64_t kAlwaysSelectShare = 16;

// Up to this length a block reads a row twice sooner than a second launch reads it once.
inline constexpr int64_t kWithoutGroupsUpTo = 16384;

// A selecting block has about a thread for this many words.
inline constexpr int64_t kSelectedPerThread = 32;

// When there are too few rows to fill the GPU, each segment of a long one gets a block. Their
// choices are sorted together, so a segment must be long beside k.
inline constexpr int64_t kShortestSegment = 1 << 17;
inline constexpr int64_t kSegmentShare = 64;
inline constexpr int64_t kMostSegments = 64;

template <class Key>
class FirstK {
 public:
  // The workspace grows with each of rows, length and k.
  FirstK(const CudaDevice& device, Carver& carver, int64_t rows, int64_t length, int64_t k)
      : device_(device),
        rows_(rows),
        length_(length),
        k_(k),
        sorter_(device, carver, rows, std::min(length, longest_sorted())) {
    if (!may_select()) return;
    selection_.length = length;
    selection_.k = k;
    selection_.capacity = capacity();
    selection_.segments = std::clamp<int64_t>(device.multiprocessors() / std::max<int64_t>(rows, 1),
                                              1, most_segments());
    const auto take_choices = [&] {
      return WordRows<Key>{carver.take<Word<Key>>(rows * most_segments() * capacity()), capacity()};
    };
    selection_.chosen = take_choices();
    if (length <= kWithoutGroupsUpTo || length < kAlwaysSelectShare * k) return;
    // About as many groups as members of the best ones.
    const int balanced = (std::bit_width<uint64_t>(length / selection_.segments / k) - 1) / 2;
    selection_.log_group = std::clamp(balanced, kLogSmallestGroup, kLogLargestGroup);
    selection_.groups = ceil_div(length, 1 << selection_.log_group);
    const auto most_groups =
        std::max<int64_t>(length >> kLogLargestGroup, 2 * std::sqrt(length * k * most_segments())) +
        1;
    selection_.minima = carver.take<Key>(rows * most_groups);
    selection_.best_groups = take_choices();
  }

  template <class Source, class Sink>
  void run(const Source& source, const Sink& sink, Layout layout, cudaStream_t stream) const {
    if (rows_ == 0 || k_ == 0) return;
    if (!selects() || sorter_.would_count(source, length_)) {
      return sorter_.sort(source, sink, length_, k_, layout, stream);
    }
    const bool by_groups = selection_.log_group != 0;
    if (by_groups) {
      const auto blocks_per_row = static_cast<uint32_t>(ceil_div(length_, kMinimaStretch));
      launch(find_group_minima<Source>, rows_ * blocks_per_row, kMinimaThreads, 0, stream, source,
             selection_, blocks_per_row);
    }
    const int threads = select_threads();
    launch(by_groups ? select_rows<true, Source> : select_rows<false, Source>,
           rows_ * selection_.segments, threads, threads * kBinsPerThread * sizeof(uint32_t),
           stream, source, selection_);
    const int64_t chosen = selection_.segments * capacity();
    sorter_.sort(WordRows<Key>{selection_.chosen.words, chosen}, sink, chosen, k_,
                 {layout.rows_in_line, false, layout.sink_across}, stream);
  }

 private:
  // The slack spares most rows a second try at the bound.
  [[nodiscard]] int64_t capacity() const {
    return k_ + std::min<int64_t>(k_ / 2, 256) + k_ / 8 + 8;
  }

  [[nodiscard]] bool may_select() const {
    return k_ > 0 && length_ > kAlwaysSortUpTo && length_ >= kSelectShare * k_;
  }

  [[nodiscard]] int64_t longest_sorted() const {
    return k_ > kSmallK
               ? length_
               : std::max({kAlwaysSortUpTo, kAlwaysSelectShare * k_, most_segments() * capacity()});
  }

  [[nodiscard]] int64_t most_segments() const {
    return std::clamp<int64_t>(length_ / std::max(kShortestSegment, kSegmentShare * k_), 1,
                               kMostSegments);
  }

  // The words of a row that its block passes over, at each pass.
  [[nodiscard]] int64_t words_in_block() const {
    return selection_.log_group == 0 ? length_
                                     : std::max<int64_t>(selection_.groups / selection_.segments,
                                                         k_ << selection_.log_group);
  }

  [[nodiscard]] bool selects() const {
    if (!may_select() || length_ > longest_sorted()) return may_select();
    // Sorting uses the whole GPU, and selection one block a row. Nanoseconds, on an H200.
    constexpr double kLaunch = 6000;
    constexpr double kSelectOneWord = 0.8;
    constexpr double kSortOneWord = 0.02;
    const double waves = std::max(1.0, static_cast<double>(rows_) / device_.multiprocessors());
    return kLaunch + waves * words_in_block() * kSelectOneWord <
           rows_ * (length_ - capacity()) * kSortOneWord;
  }

  [[nodiscard]] int select_threads() const {
    // With few rows, more threads cost nothing.
    const int64_t per_thread =
        rows_ > device_.multiprocessors() ? kSelectedPerThread : kSelectedPerThread / 8;
    const uint64_t wanted = std::max(ceil_div(words_in_block(), per_thread), k_);
    return std::clamp<uint64_t>(std::bit_ceil(wanted), kWarpSize, kMaxSelectThreads);
  }

  const CudaDevice& device_;
  int64_t rows_;
  int64_t length_;
  int64_t k_;
  Sorter<Key> sorter_;
  Selection<Key> selection_{};
};

}  // namespace cull::sort
