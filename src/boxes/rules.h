// Chooses the rule for a problem.
#pragma once

#include "boxes/cuboid.h"
#include "boxes/rotated.h"
#include "boxes/upright.h"

namespace cull::boxes {

static_assert(BoxRule<Upright<float>> && MeasuringRule<Cuboid<float>> &&
              MeasuringRule<Rotated<float>>);

// Whether Upright serves. Cuboid gives the same decisions, a little more slowly.
inline bool is_upright_iou(const Geometry& geometry) {
  return geometry.metric == CULL_METRIC_IOU && columns_of(geometry.format) == 4;
}

// Calls body with a MeasuringRule that computes in Real.
template <class Real, class Body>
void with_measuring_rule_in(const Geometry& geometry, const Body& body) {
  is_rotated(geometry.format) ? body(Rotated<Real>(geometry)) : body(Cuboid<Real>(geometry));
}

// Calls body with the BoxRule whose `drops` is quickest.
template <class Real, class Body>
void with_rule_in(const Geometry& geometry, const Body& body) {
  is_upright_iou(geometry) ? body(Upright<Real>(geometry))
                           : with_measuring_rule_in<Real>(geometry, body);
}

// The same two, in the type that boxes of this dtype are computed in.
template <class Body>
void with_measuring_rule(const Geometry& geometry, Dtype boxes, const Body& body) {
  with_real(boxes, [&]<class Real>(Real) { with_measuring_rule_in<Real>(geometry, body); });
}

template <class Body>
void with_rule(const Geometry& geometry, Dtype boxes, const Body& body) {
  with_real(boxes, [&]<class Real>(Real) { with_rule_in<Real>(geometry, body); });
}

}  // namespace cull::boxes
