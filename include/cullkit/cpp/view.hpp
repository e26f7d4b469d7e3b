// Views of the caller's memory as tensors.
#pragma once

#include "descriptor.hpp"
#include "dtype.hpp"
#include "mat.hpp"

namespace cullkit {

template <class T>
class Buffer;

namespace detail {

template <class Container>
DLDevice device_of(const Container&) {
  return kHost;
}
template <class T>
DLDevice device_of(const Buffer<T>& buffer) {
  return buffer.device();
}

// See View and MutableView. Data is const void or void, so that const memory makes no output.
template <class Data>
class BasicView {
  template <class Pointer>
  using IfData = std::enable_if_t<std::is_convertible_v<Pointer, Data*>, int>;
  template <class Container>
  using IfContainer = IfData<decltype(std::declval<Container&>().data())>;

 public:
  // An absent tensor.
  BasicView() = default;

  template <class T, IfData<T*> = 0>
  BasicView(T* data, Shape shape, DLDevice device = kHost)
      : BasicView(data, std::move(shape), Shape(), device) {}

  // Strides count elements.
  template <class T, IfData<T*> = 0>
  BasicView(T* data, Shape shape, Shape strides, DLDevice device = kHost)
      : descriptor_(std::make_shared<Descriptor>(data, kDtype<std::remove_const_t<T>>,
                                                 std::move(shape), std::move(strides), device)) {}

  BasicView(Data* data, DLDataType dtype, Shape shape, DLDevice device = kHost)
      : descriptor_(std::make_shared<Descriptor>(data, dtype, std::move(shape), Shape(), device)) {}

  // Of a vector, array, span or Buffer. A temporary one is refused, as the view would outlive it.
  template <class Container, IfContainer<Container> = 0>
  BasicView(Container& values) : BasicView(values, {values.size()}) {}

  template <class Container, IfContainer<Container> = 0>
  BasicView(Container& values, const Shape& shape)
      : BasicView(values.data(), shape, device_of(values)) {
    if (shape.elements() != values.size()) {
      refuse("shape", std::to_string(values.size()) + " elements in all, as the container has",
             describe(shape));
    }
  }

  BasicView(const DLTensor& tensor) : descriptor_(copy_descriptor(tensor)) {}

  // Of a cv::Mat, whose data it keeps alive as a copy of the Mat would. Several channels make a
  // last axis, which replaces that of a single column.
  template <class Mat, std::enable_if_t<kIsMat<std::decay_t<Mat>>, int> = 0,
            IfData<std::remove_reference_t<Mat>*> = 0>
  BasicView(Mat&& mat) : descriptor_(describe_mat(mat)) {}

  // One call's output may be the next one's input.
  template <class Other, IfData<Other*> = 0>
  BasicView(const BasicView<Other>& other) : descriptor_(other.descriptor_) {}

  explicit operator bool() const { return descriptor_ != nullptr; }

  // NULL if absent. It lasts as long as any copy of the view.
  [[nodiscard]] const DLTensor* get() const { return descriptor_ ? &descriptor_->tensor : nullptr; }

  [[nodiscard]] Shape shape() const { return descriptor_ ? descriptor_->shape : Shape(); }

 private:
  template <class>
  friend class BasicView;

  std::shared_ptr<const Descriptor> descriptor_;
};

}  // namespace detail

// An input and an output. Each owns its shape and strides, and borrows its data.
using View = detail::BasicView<const void>;
using MutableView = detail::BasicView<void>;

}  // namespace cullkit
