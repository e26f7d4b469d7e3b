// The parts of detect that are compiled once for each SIMD target.
#pragma once

#include <span>

#include "core/cpu/device.h"
#include "detect/cpu/candidates.h"
#include "detect/detect.h"

namespace cull::detect {

struct BoxRange {
  int64_t first = 0, end = INT64_MAX;
};

// Adds the candidates of some boxes, in one level of an image.
template <class Score>
void score(Isa isa, const Scoring& scoring, const Level& level, int64_t image, BoxRange boxes,
           Candidates<Score>& candidates);

// Writes each candidate's box, in the network's coordinates.
template <class Real>
void decode(Isa isa, const Problem& problem, int64_t image,
            std::span<const nms::Candidate> candidates, Real* rows);

// Leaves the best k of the candidates from `first` on, of which there must be more.
template <class Score>
void keep_best(Isa isa, Candidates<Score>& candidates, size_t first, size_t k);

// Leaves the best k of each class.
template <class Score>
void keep_best_of_classes(Isa isa, Candidates<Score>& candidates, size_t k);

// Writes the candidates' places, best first.
template <class Score>
void rank(Isa isa, const Candidates<Score>& candidates, std::vector<int32_t>& places);

}  // namespace cull::detect
