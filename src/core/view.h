// A checked tensor as the back ends see it: an address, strides and a dtype.
#pragma once

#include <cstdint>

#include "core/element.h"

namespace cull {

// Tensor::view makes one, and refuses a tensor with more axes than kAxes.
template <int kAxes>
struct ViewOf {
  char* data = nullptr;        // null for an absent tensor
  int64_t stride[kAxes] = {};  // in bytes
  Dtype dtype = Dtype::kFloat32;

  CULL_HOST_DEVICE explicit operator bool() const { return data != nullptr; }

  // Places that are left out are 0.
  template <class... Places>
    requires(sizeof...(Places) <= kAxes)
  CULL_HOST_DEVICE Element operator()(Places... places) const {
    char* address = data;
    [[maybe_unused]] int axis = 0;
    ((address += static_cast<int64_t>(places) * stride[axis++]), ...);
    return {address, dtype};
  }

  template <class Real, class... Places>
  [[nodiscard]] CULL_HOST_DEVICE Real real(Places... places) const {
    return (*this)(places...).template real<Real>();
  }

  // Unchecked, like Element::as.
  template <class T, class... Places>
  [[nodiscard]] CULL_HOST_DEVICE T& at(Places... places) const {
    return (*this)(places...).template as<T>();
  }

  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE bool holds() const {
    return dtype == (sizeof(Real) == 4 ? Dtype::kFloat32 : Dtype::kFloat64);
  }

  // The same tensor, from that place on along an axis.
  [[nodiscard]] CULL_HOST_DEVICE ViewOf from(int axis, int64_t place) const {
    ViewOf rest = *this;
    if (data != nullptr) rest.data += place * stride[axis];
    return rest;
  }
};

// Enough for most arguments: an image, a box and a number.
using View = ViewOf<3>;

// The library's own array as a view. Steps count elements.
template <class T>
View view_of(T* data, int64_t outer_step, int64_t middle_step = 0, int64_t inner_step = 0) {
  constexpr int64_t kBytes = sizeof(T);
  return {reinterpret_cast<char*>(data),
          {outer_step * kBytes, middle_step * kBytes, inner_step * kBytes},
          dtype_of(T{})};
}

}  // namespace cull
