// The way in to this module on the GPU: the first k of each row's stable sort, from a source into a
// sink (see keyed_index.cuh). Selection comes first wherever that beats sorting whole rows.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "sort/cuda/select.cuh"
#include "sort/cuda/sorter.cuh"

namespace cull::sort {

// These four bound the workspace, and so are the same on every card.
// Always sort, never select, when length <= 128 or k > length / 4.
inline constexpr int64_t kAlwaysSortUpTo = 128;
inline constexpr int64_t kSelectShare = 4;
// Always select, never sort, when k <= 8192 and k < length / 16.
inline constexpr int64_t kSmallK = 8192;
inline constexpr int64_t kAlwaysSelectShare = 16;

template <class Key>
class FirstK {
 public:
  // The workspace grows with the rows and their length.
  FirstK(const CudaDevice& device, Carver& carver, int64_t rows, int64_t length, int64_t k)
      : device_(device),
        tuning_(device.tuning(kTunings)),
        rows_(rows),
        length_(length),
        k_(k),
        sorter_(device, carver, rows, std::min(length, longest_sorted())) {
    if (!may_select()) return;
    selection_.length = length;
    selection_.k = k;
    selection_.capacity = capacity();
    selection_.parts =
        std::clamp<int64_t>(device.multiprocessors() / std::max<int64_t>(rows, 1), 1, most_parts());
    const auto take_choices = [&] {
      return KeyedRows<Key>{carver.take<KeyedIndex<Key>>(rows * most_parts() * capacity()),
                            capacity()};
    };
    selection_.chosen = take_choices();
    if (length <= tuning_.without_groups_up_to || length < kAlwaysSelectShare * k) return;
    // About as many groups as members of the best ones.
    const int balanced = (std::bit_width<uint64_t>(length / selection_.parts / k) - 1) / 2;
    selection_.log_group = std::clamp(balanced, kLogSmallestGroup, kLogLargestGroup);
    selection_.groups = ceil_div(length, 1 << selection_.log_group);
    const auto most_groups =
        std::max<int64_t>(length >> kLogLargestGroup, 2 * std::sqrt(length * k * most_parts())) + 1;
    selection_.minima = carver.take<Key>(rows * most_groups);
    selection_.best_groups = take_choices();
  }

  template <RowSource Source, RowSink<typename Source::Key> Sink>
  void run(const Source& source, const Sink& sink, Layout layout, cudaStream_t stream) const {
    if (rows_ == 0 || k_ == 0) return;
    if (!selects() || sorter_.would_count(source, length_)) {
      return sorter_.sort(source, sink, length_, k_, layout, stream);
    }
    select_and_sort<TileSizes::kAll>(source, sink, layout, stream);
  }

  // The parts of `run`, for a caller that compiles less of them.
  [[nodiscard]] const Sorter<Key>& sorter() const { return sorter_; }

  [[nodiscard]] bool selects() const {
    if (!may_select() || length_ > longest_sorted()) return may_select();
    return time_to_select() < rows_ * (length_ - capacity()) * tuning_.time_to_sort_an_entry;
  }

  // In nanoseconds, and without the sort of what is chosen.
  [[nodiscard]] double time_to_select() const {
    const double waves = std::max(1.0, static_cast<double>(rows_) / device_.multiprocessors());
    return tuning_.launch_time + waves * entries_in_block() * tuning_.time_to_select_an_entry;
  }

  template <TileSizes kSizes, RowSource Source, RowSink<typename Source::Key> Sink>
  void select_and_sort(const Source& source, const Sink& sink, Layout layout,
                       cudaStream_t stream) const {
    const bool by_groups = selection_.log_group != 0;
    if (by_groups) {
      const auto blocks_per_row = static_cast<uint32_t>(ceil_div(length_, kMinimaStretch));
      launch(find_group_minima<Source>, rows_ * blocks_per_row, kMinimaThreads, 0, stream, source,
             selection_, blocks_per_row);
    }
    const int threads = select_threads();
    launch(by_groups ? select_rows<true, Source> : select_rows<false, Source>,
           rows_ * selection_.parts, threads, threads * kBinsPerThread * sizeof(uint32_t), stream,
           source, selection_);
    const int64_t chosen = selection_.parts * capacity();
    sorter_.template sort<kSizes>(KeyedRows<Key>{selection_.chosen.entries, chosen}, sink, chosen,
                                  k_, {layout.rows_in_line, false, layout.sink_across}, stream);
  }

 private:
  // Room for a part's choices. The slack spares most rows a second try at the bound.
  [[nodiscard]] int64_t capacity() const {
    return k_ + std::min<int64_t>(k_ / 2, 256) + k_ / 8 + 8;
  }

  [[nodiscard]] bool may_select() const {
    return k_ > 0 && length_ > kAlwaysSortUpTo && length_ >= kSelectShare * k_;
  }

  [[nodiscard]] int64_t longest_sorted() const {
    return k_ > kSmallK
               ? length_
               : std::max({kAlwaysSortUpTo, kAlwaysSelectShare * k_, most_parts() * capacity()});
  }

  [[nodiscard]] int64_t most_parts() const {
    return std::clamp<int64_t>(length_ / std::max(tuning_.shortest_part, tuning_.part_share * k_),
                               1, tuning_.most_parts);
  }

  // The entries of a row that its block passes over, at each pass.
  [[nodiscard]] int64_t entries_in_block() const {
    return selection_.log_group == 0 ? length_
                                     : std::max<int64_t>(selection_.groups / selection_.parts,
                                                         k_ << selection_.log_group);
  }

  [[nodiscard]] int select_threads() const {
    const int64_t per_thread = rows_ > device_.multiprocessors()
                                   ? tuning_.selected_per_thread
                                   : tuning_.selected_per_thread_if_few_rows;
    const uint64_t wanted = std::max(ceil_div(entries_in_block(), per_thread), k_);
    return std::clamp<uint64_t>(std::bit_ceil(wanted), kWarpSize, kMaxSelectThreads);
  }

  const CudaDevice& device_;
  const Tuning& tuning_;
  int64_t rows_;
  int64_t length_;
  int64_t k_;
  Sorter<Key> sorter_;
  Selection<Key> selection_{};
};

}  // namespace cull::sort
