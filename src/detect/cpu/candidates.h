#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "nms/segments.h"

namespace cull::detect {

// An image's candidates, by box and then by class.
template <class Score>
struct Candidates {
  std::vector<nms::Candidate> found;
  std::vector<Score> scores;

  // Scoring adds those that score `least` or more. Once there are `full_at`, it calls `when_full`,
  // which may remove some and raise `least`.
  Score least = 0;
  size_t full_at = SIZE_MAX;
  std::function<void()> when_full;

  [[nodiscard]] size_t size() const { return found.size(); }

  // Keeps those from `first` on for which stays(place) holds, asking in order.
  template <class Stays>
  CULL_HOST_DEVICE void keep_from(size_t first, const Stays& stays) {
    size_t kept = first;
    for (size_t i = first, end = size(); i < end; ++i) {
      const bool staying = stays(i);
      found[kept] = found[i];
      scores[kept] = scores[i];
      kept += staying;
    }
    resize(kept);
  }

  void append(const Candidates& later) {
    if (later.least > least || std::isnan(later.least)) least = later.least;  // NaN is past all
    found.insert(found.end(), later.found.begin(), later.found.end());
    scores.insert(scores.end(), later.scores.begin(), later.scores.end());
  }

  void resize(size_t count) {
    found.resize(count);
    scores.resize(count);
  }
};

}  // namespace cull::detect
