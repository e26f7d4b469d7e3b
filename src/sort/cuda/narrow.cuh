// Sorts of a tensor's whole rows that do less work for keys of 8 or 16 bits: on chip with entries
// of 32 bits, or else by digits.
#pragma once

#include <algorithm>
#include <utility>

#include "sort/cuda/digits.cuh"
#include "sort/cuda/first_k.cuh"
#include "sort/cuda/launch_after.cuh"
#include "sort/cuda/top_k.cuh"
#include "sort/cuda/transpose.cuh"

namespace cull::sort {

// These two bound the workspace, and so are the same on every card.
inline constexpr int64_t kShortestDigitTile = 1024;
inline constexpr int64_t kMostBytesByDigitsForSmallK = 8 << 20;

class NarrowSorter {
 public:
  // The workspace grows with the rows and their length.
  NarrowSorter(const CudaDevice& device, Carver& carver, const Problem& problem)
      : device_(device),
        tuning_(device.tuning(kTensorTunings)),
        problem_(problem),
        rows_(problem.rows),
        length_(problem.length),
        bytes_(element_bytes(problem)) {
    const int64_t elements = most_by_digits();
    if (bytes_ > 2 || length_ <= kNeverSplitUpTo) return;
    for (NarrowPairs& pairs : of_passes_) {
      pairs = {carver.take<uint16_t>(elements), carver.take<uint32_t>(elements)};
    }
    const int64_t rows = std::min(rows_, elements / kNeverSplitUpTo);
    counts_ = carver.take<uint32_t>((elements / kShortestDigitTile + 2 * rows) * kDigits);
  }

  // The time is FirstK's, or infinite if that would not select.
  [[nodiscard]] bool suits(bool could_count, double time_to_select) const {
    if (bytes_ > 2) return false;
    if (could_count && (bytes_ == 2 || length_ <= tuning_.bytes_counted_up_to)) return false;
    const double time =
        bytes_ * (tuning_.time_of_a_pass + rows_ * length_ * tuning_.time_to_deal_an_element);
    const Layout layout = layout_of(problem_);
    const bool selects_slowly =
        bytes_ == 1 || (layout.source_across && layout.rows_in_line >= tuning_.slow_selection_rows);
    const double by_selection = (time_to_select + tuning_.time_around_selection) *
                                (selects_slowly ? tuning_.slow_selection : 1);
    return time < by_selection && (goes_by_digits() || fits_on_chip());
  }

  void run(cudaStream_t stream) const {
    if (goes_by_digits())
      return bytes_ == 1 ? by_digits<uint8_t>(stream) : by_digits<uint16_t>(stream);
    const TensorSink<uint16_t, true> sink{{problem_}};
    tiles().sort<TileSizes::kAll>(sink.source, sink, length_, length_, problem_.k,
                                  layout_of(problem_), stream);
  }

 private:
  [[nodiscard]] TileSorter<uint16_t> tiles() const { return {device_, rows_}; }

  [[nodiscard]] bool fits_on_chip() const {
    return is_plain(problem_) && length_ <= tiles().longest_run();
  }

  // In elements. A small k gets a small workspace, as in FirstK.
  [[nodiscard]] int64_t most_by_digits() const {
    if (problem_.k > kSmallK) return rows_ * length_;
    const int64_t past_top_k =
        problem_.k > kLargestSievedK ? kMostBytesByDigitsForSmallK / bytes_ : 0;
    return std::min(rows_ * length_, std::max(rows_ * kAlwaysSelectShare * problem_.k, past_top_k));
  }

  [[nodiscard]] bool goes_by_digits() const {
    // Without a workspace there is only one pass over one tile.
    if (length_ <= kNeverSplitUpTo ? bytes_ > 1 : rows_ * length_ > most_by_digits()) return false;
    const Layout layout = layout_of(problem_);
    const bool across = layout.source_across || layout.sink_across;
    if (bytes_ == 1) {
      const bool idle = !across && rows_ <= 4 * device_.multiprocessors();
      return length_ > (idle ? tuning_.bytes_by_digits_over_if_idle : tuning_.bytes_by_digits_over);
    }
    const bool idle = 5 * rows_ <= device_.multiprocessors();
    return !fits_on_chip() || (across && length_ > tuning_.halves_by_digits_over_across) ||
           (idle && length_ > tuning_.halves_by_digits_over_if_idle);
  }

  [[nodiscard]] DigitPass first_pass() const {
    const int64_t to_fill =
        rows_ * length_ / (tuning_.tiles_per_multiprocessor * device_.multiprocessors());
    const int64_t wanted =
        length_ <= kLongestDigitTile
            ? length_
            : std::clamp<int64_t>(to_fill, kShortestDigitTile, kLongestDigitTile);
    const int64_t tile_length = ceil_div(wanted, kDigits) * kDigits;
    const int64_t tiles = ceil_div(length_, tile_length);
    return {.tiles = Divisor(tiles),
            .tile_length = static_cast<uint32_t>(tile_length),
            .counts = counts_,
            .summed = tiles > tuning_.most_tiles_unsummed};
  }

  template <class Element>
  void by_digits(cudaStream_t stream) const {
    bool launched = false;
    const auto enqueue = [&](auto kernel, int64_t blocks, int threads, const auto&... arguments) {
      launch_after(std::exchange(launched, true), device_, kernel, blocks, threads, 0, stream,
                   arguments...);
    };
    const NarrowSink sink{{problem_}};
    const Layout layout = layout_of(problem_);
    const bool transposes = length_ > kNeverSplitUpTo && rows_ * length_ >= tuning_.transposed_from;

    NarrowSource source = sink.source;
    if (transposes && layout.source_across) {
      // The first pass has read the copy before a second one writes over it.
      source.problem = gather_input(problem_, of_passes_[1].keys, stream);
      launched = true;
    }

    const bool scatters = transposes && layout.sink_across;
    DigitPass pass = first_pass();
    const int64_t tiles = rows_ * pass.tiles.value();
    for (int digit = 0; digit < bytes_; ++digit) {
      if (digit > 0) {
        source = {of_plain_rows(view_of(pass.target.keys, 1), rows_, length_, length_, nullptr)};
        pass.indices = pass.target.indices;
      }
      pass.shift = digit * kDigitBits;
      pass.target = digit + 1 < bytes_ || scatters ? of_passes_[digit] : NarrowPairs{};
      if (tiles > rows_) enqueue(count_digits<Element>, tiles, kDigits, source, pass);
      if (pass.summed) enqueue(sum_digit_counts, rows_ * (kDigits / kSummedDigits), kDigits, pass);
      enqueue(deal_by_digit<Element>, tiles, kDigits, source, sink, pass);
    }
    if (scatters) scatter_outputs(device_, pass.target, sink, stream);
  }

  const CudaDevice& device_;
  const TensorTuning& tuning_;
  const Problem& problem_;
  int64_t rows_;
  int64_t length_;
  int bytes_;  // of an element
  NarrowPairs of_passes_[2] = {};
  uint32_t* counts_ = nullptr;
};

}  // namespace cull::sort
