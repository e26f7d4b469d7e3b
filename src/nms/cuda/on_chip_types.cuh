// The types that a kernel which both sorts and suppresses is compiled for. Such kernels are large,
// so the rare mixes of precision share them: float64 boxes have their scores ordered as float64,
// and float64 of either kind takes Cuboid in place of Upright. Neither changes a result.
#pragma once

#include "nms/inputs.h"

namespace cull::nms {

inline Dtype on_chip_score_dtype(const Problem& problem) {
  return real_dtype(problem.boxes.dtype()) == Dtype::kFloat64 ? Dtype::kFloat64
                                                              : real_dtype(problem.scores.dtype);
}

// Calls body(a BoxRule, a value of the type that scores are ordered in).
template <class Body>
void with_on_chip_types(const Problem& problem, const Body& body) {
  const boxes::Geometry geometry = problem.geometry();
  if (on_chip_score_dtype(problem) == Dtype::kFloat32) {
    return boxes::with_rule_in<float>(geometry, [&](const auto& rule) { body(rule, float{}); });
  }
  boxes::with_measuring_rule(geometry, problem.boxes.dtype(),
                             [&](const auto& rule) { body(rule, double{}); });
}

}  // namespace cull::nms
