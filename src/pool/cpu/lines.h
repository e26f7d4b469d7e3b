// A line is part of a row: some columns, each with one channel, or for channels-last with several
// channels side by side. The CPU's loops run over lines that are dense arrays.
#pragma once

#include <algorithm>
#include <vector>

#include "core/cpu/cache_line.h"
#include "core/cpu/device.h"
#include "pool/cpu/elements.h"
#include "pool/pool.h"

namespace cull::pool {

// The channels of one batch item that are worked on together.
struct Bundle {
  int64_t item, channel, channels;
};

// Room for the dense form of a line that is not dense.
class Spare {
 public:
  char* room_for(int64_t bytes);

 private:
  std::vector<char> bytes_;
};

struct Line {
  char* data;
  int64_t columns, column_stride;
  int64_t channels, channel_stride;

  Line(const Operand& operand, const Bundle& bundle, int64_t slice, int64_t row,
       Range<int64_t> span)
      : data(operand.at(bundle.item, bundle.channel, slice, row, span.first)),
        columns(span.end - span.first),
        column_stride(operand.stride[kWidth]),
        channels(bundle.channels),
        channel_stride(operand.channel_stride) {}

  [[nodiscard]] int64_t size() const { return columns * channels; }

  [[nodiscard]] CULL_HOST_DEVICE bool is_dense(int64_t element_bytes) const {
    return (channels == 1 || channel_stride == element_bytes) &&
           (columns == 1 || column_stride == channels * element_bytes);
  }

  // Whether each column's channels are neighbours, and take at least `least_bytes`.
  [[nodiscard]] bool has_runs(int64_t element_bytes, int64_t least_bytes) const {
    return channel_stride == element_bytes && channels * element_bytes >= least_bytes;
  }

  [[nodiscard]] char* at(int64_t column, int64_t channel) const {
    return data + column * column_stride + channel * channel_stride;
  }

  void gather(int element_bytes, char* dense) const;
  void scatter(int element_bytes, const char* dense) const;
};

class Bundles {
 public:
  Bundles(const Problem& problem, int64_t most_channels)
      : channels_(problem.channels),
        in_bundle_(std::min(channels_, most_channels)),
        per_item_(ceil_div(channels_, in_bundle_)),
        count_(problem.batch * per_item_.value()) {}

  // Cuts an item's channels into that many parts or fewer, in whole lines of the cache.
  static Bundles evenly(const Problem& problem, int64_t parts);
  // Smaller than the most, if threads would lack work.
  static Bundles for_threads(const CpuDevice& cpu, const Problem& problem, int64_t most_channels);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t channels() const { return in_bundle_; }

  CULL_HOST_DEVICE Bundle operator[](int64_t number) const {
    const int64_t item = number < per_item_.value() ? 0 : per_item_.divide(number);
    const int64_t channel = (number - item * per_item_.value()) * in_bundle_;
    return {item, channel, std::min(in_bundle_, channels_ - channel)};
  }

 private:
  int64_t channels_, in_bundle_;
  WideDivisor per_item_;
  int64_t count_;
};

inline int64_t useful_threads(const Problem& problem) {
  constexpr int64_t kElementsWorthAThread = 1 << 14;
  return problem.batch * problem.channels * (problem.full_plane() + problem.pooled_plane()) /
         kElementsWorthAThread;
}

inline int64_t busy_threads(const CpuDevice& cpu, const Problem& problem) {
  return std::clamp<int64_t>(useful_threads(problem), 1, cpu.threads());
}

}  // namespace cull::pool
