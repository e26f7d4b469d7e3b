// Chooses the shape for a problem.
#pragma once

#include "nms/shapes/cuboid.h"
#include "nms/shapes/rotated.h"
#include "nms/shapes/upright.h"

namespace cull::nms {

// Calls body with a value of the type that a float tensor is computed in.
template <class Body>
void with_real(Dtype dtype, const Body& body) {
  dtype == Dtype::kFloat64 ? body(double{}) : body(float{});
}

// Calls body with a shape that has `overlap`.
template <class Body>
void with_measuring_shape(const Geometry& geometry, Dtype boxes, const Body& body) {
  with_real(boxes, [&]<class Real>(Real) {
    is_rotated(geometry.format) ? body(Rotated<Real>(geometry)) : body(Cuboid<Real>(geometry));
  });
}

// Calls body with the shape whose `drops` is quickest.
template <class Body>
void with_shape(const Geometry& geometry, Dtype boxes, const Body& body) {
  if (geometry.metric == CULL_METRIC_IOU && columns_of(geometry.format) == 4) {
    with_real(boxes, [&]<class Real>(Real) { body(Upright<Real>(geometry)); });
  } else {
    with_measuring_shape(geometry, boxes, body);
  }
}

}  // namespace cull::nms
