// Moves the origin of a rule's search among an image's float64 boxes.
#pragma once

#include <algorithm>
#include <array>

#include "boxes/box_rule.h"

namespace cull::boxes {

// The origin is the median of a sample, which a stray box cannot move far.
template <BoxRule Rule>
Rule centred(Rule rule, const BoxTensor& boxes, int64_t image, int64_t count) {
  constexpr int64_t kSample = 9, kWorthSampling = 128;
  if constexpr (sizeof(typename Rule::Real) == 8) {
    std::array<double, kSample> xs{}, ys{};
    int taken = 0;
    for (int64_t i = 0; count >= kWorthSampling && i < kSample; ++i) {
      const auto box = rule.load(boxes, image, count * i / kSample);
      const SearchRect rect = rule.search_rect(box);
      if (rect.is_nowhere() || rect.is_everywhere()) continue;
      const auto [x, y] = Rule::place_of(box);
      xs[taken] = x, ys[taken++] = y;
    }
    for (double* values : {xs.data(), ys.data()})
      std::nth_element(values, values + taken / 2, values + taken);
    rule.search_from({xs[taken / 2], ys[taken / 2]});
  }
  return rule;
}

}  // namespace cull::boxes
