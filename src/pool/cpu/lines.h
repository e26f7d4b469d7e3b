// A line is part of a row: some columns, each with one channel, or for channels-last with several
// side by side as its lanes. The CPU's loops run over lines that are dense arrays.
#pragma once

#include <algorithm>
#include <vector>

#include "core/cpu/device.h"
#include "pool/cpu/elements.h"
#include "pool/pool.h"

namespace cull::pool {

// The channels of one batch item that are worked on together.
struct Bundle {
  int64_t item, channel, lanes;
};

struct Line {
  char* data;
  int64_t columns, column_stride;
  int64_t lanes, lane_stride;

  Line(const Operand& operand, const Bundle& bundle, int64_t slice, int64_t row,
       Range<int64_t> span)
      : data(operand.at(bundle.item, bundle.channel, slice, row, span.first)),
        columns(span.end - span.first),
        column_stride(operand.stride[kWidth]),
        lanes(bundle.lanes),
        lane_stride(operand.channel_stride) {}

  [[nodiscard]] int64_t size() const { return columns * lanes; }

  [[nodiscard]] CULL_SHARED bool is_dense(int64_t element_bytes) const {
    return (lanes == 1 || lane_stride == element_bytes) &&
           (columns == 1 || column_stride == lanes * element_bytes);
  }

  // Calls visit(element, its place in the dense line).
  template <class T, class Visit>
  CULL_SHARED void for_each(const Visit& visit) const {
    const Line line = *this;  // which stores cannot alias
    for (int64_t column = 0; column < line.columns; ++column) {
      char* const first = line.data + column * line.column_stride;
      if (line.lane_stride == sizeof(T)) {
        for (int64_t lane = 0; lane < line.lanes; ++lane) {
          visit(reinterpret_cast<T*>(first)[lane], column * line.lanes + lane);
        }
      } else {
        for (int64_t lane = 0; lane < line.lanes; ++lane) {
          visit(element_at<T>(first + lane * line.lane_stride), column * line.lanes + lane);
        }
      }
    }
  }

  // The line itself if it is dense, and otherwise a copy in `spare`.
  template <class T>
  CULL_SHARED const T* read(std::vector<T>& spare) const {
    if (is_dense(sizeof(T))) return reinterpret_cast<const T*>(data);
    spare.resize(size());
    T* const copy = spare.data();
    for_each<T>([copy](T element, int64_t i) { copy[i] = element; });
    return copy;
  }

  // Sets each element to make(its place in the dense line).
  template <class T, class Make>
  CULL_SHARED void write(const Make& make) const {
    if (!is_dense(sizeof(T))) return for_each<T>([&](T& element, int64_t i) { element = make(i); });
    T* __restrict const dense = reinterpret_cast<T*>(data);
    for (int64_t i = 0, count = size(); i < count; ++i) dense[i] = make(i);
  }
};

class Bundles {
 public:
  Bundles(const Problem& problem, int64_t most_lanes)
      : channels_(problem.channels),
        lanes_(problem.channels_last ? std::min(channels_, most_lanes) : 1),
        per_item_(ceil_div(channels_, lanes_)),
        count_(problem.batch * per_item_.value()) {}

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t lanes() const { return lanes_; }

  CULL_SHARED Bundle operator[](int64_t number) const {
    const int64_t item = number < per_item_.value() ? 0 : per_item_.divide(number);
    const int64_t channel = (number - item * per_item_.value()) * lanes_;
    return {item, channel, std::min(lanes_, channels_ - channel)};
  }

 private:
  int64_t channels_, lanes_;
  WideDivisor per_item_;
  int64_t count_;
};

inline int64_t useful_threads(const Problem& problem) {
  constexpr int64_t kElementsWorthAThread = 1 << 17;
  return problem.batch * problem.channels * (problem.full_plane() + problem.pooled_plane()) /
         kElementsWorthAThread;
}

}  // namespace cull::pool
