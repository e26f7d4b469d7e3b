#pragma once

#include <vector>

#include "core/cpu/device.h"
#include "detect/score.h"
#include "nms/segments.h"

namespace cull::detect {

// An image's candidates, by box and then by class.
template <class Score>
struct Candidates {
  std::vector<nms::Candidate> found;
  std::vector<Score> scores;
};

// Replaces the candidates by those of the image that score `least` or more.
template <class Score>
void score(Isa isa, const Scoring& scoring, Score least, int64_t image,
           Candidates<Score>& candidates);

}  // namespace cull::detect
