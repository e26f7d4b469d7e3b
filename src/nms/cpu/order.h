#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "sort/cpu/radix.h"

namespace cull::nms {

// Indices of candidates, best first. Hides the width of their keys, so that what follows the sort
// is compiled once for each rule.
class Order {
 public:
  Order() = default;

  template <class Key>
  explicit Order(std::span<const sort::Entry<Key>> entries)
      : first_(entries.empty() ? nullptr : reinterpret_cast<const char*>(&entries[0].index)),
        step_(sizeof entries[0]),
        size_(entries.size()) {}

  [[nodiscard]] size_t size() const { return size_; }
  int32_t operator[](size_t place) const {
    return *reinterpret_cast<const int32_t*>(first_ + place * step_);
  }

 private:
  const char* first_ = nullptr;
  size_t step_ = 0;
  size_t size_ = 0;
};

// Gives an image's first candidates, of which at least one is wanted. They last until the next
// call.
using Rank = std::function<Order(size_t wanted)>;

// Under a cap few candidates are visited, so they are sorted as they are needed.
class Ranking {
 public:
  Ranking(const Rank& best, size_t likely_kept, size_t most)
      : best_(best), most_(most), wanted_(likely_kept * kSortedPerKept) {}

  // Whether there is a candidate at this place, which is at most the order's size.
  bool reaches(size_t place) {
    if (place < order.size()) return true;
    if (is_whole_) return false;
    order = best_(std::min(wanted_, most_));
    is_whole_ = order.size() < wanted_;
    wanted_ *= kGrowth;
    return place < order.size();
  }

  Order order;

 private:
  static constexpr size_t kSortedPerKept = 3, kGrowth = 8;

  const Rank& best_;
  const size_t most_;
  size_t wanted_;
  bool is_whole_ = false;
};

}  // namespace cull::nms
