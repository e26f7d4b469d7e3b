// A DLTensor with the arrays that it points to.
#pragma once

#include <memory>

#include "error.hpp"
#include "shape.hpp"

namespace cullkit::detail {

inline constexpr DLDevice kHost{kDLCPU, 0};

struct Descriptor {
  // No strides mean row-major.
  Descriptor(const void* data, DLDataType dtype, Shape sizes, Shape steps, DLDevice device)
      : shape(std::move(sizes)), strides(std::move(steps)) {
    if (!strides.empty() && strides.size() != shape.size()) {
      refuse("strides", "one for each axis of shape " + describe(shape), describe(strides));
    }
    tensor.data = const_cast<void*>(data);  // DLPack has no const
    tensor.device = device;
    tensor.ndim = static_cast<int>(shape.size());
    tensor.dtype = dtype;
    tensor.shape = shape.data();
    tensor.strides = strides.empty() ? nullptr : strides.data();
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() = default;

  Shape shape, strides;
  DLTensor tensor{};
  std::shared_ptr<const void> owner;  // of the data, if that is shared
};

inline std::shared_ptr<Descriptor> copy_descriptor(const DLTensor& tensor) {
  if (tensor.ndim < 0 || tensor.ndim > kMaxAxes) {
    refuse("DLTensor", "0 to " + std::to_string(kMaxAxes) + " axes", std::to_string(tensor.ndim));
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) refuse("DLTensor", "a shape", "NULL");
  const auto each_axis = [&](const int64_t* first) {
    return first == nullptr ? Shape() : Shape(first, first + tensor.ndim);
  };
  auto copy = std::make_shared<Descriptor>(tensor.data, tensor.dtype, each_axis(tensor.shape),
                                           each_axis(tensor.strides), tensor.device);
  copy->tensor.byte_offset = tensor.byte_offset;
  return copy;
}

}  // namespace cullkit::detail
