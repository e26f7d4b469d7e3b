// Reads a cv::Mat by the names of its members, so that nothing here needs OpenCV.
#pragma once

#include <array>

#include "descriptor.hpp"
#include "dtype.hpp"

namespace cullkit::detail {

template <class T, class = void>
inline constexpr bool kIsMat = false;
template <class T>
inline constexpr bool kIsMat<
    T, std::void_t<decltype(T::dims), decltype(std::declval<T>().data[0]),
                   decltype(std::declval<T>().step[0]), decltype(std::declval<T>().depth())>> =
    true;

inline DLDataType dtype_of_depth(int depth) {
  // From CV_8U on. OpenCV 5 adds the last five.
  constexpr std::array kDepths{kDtype<uint8_t>,  kDtype<int8_t>, kDtype<uint16_t>, kDtype<int16_t>,
                               kDtype<int32_t>,  kDtype<float>,  kDtype<double>,   kDtype<Float16>,
                               kDtype<Bfloat16>, kDtype<bool>,   kDtype<uint64_t>, kDtype<int64_t>,
                               kDtype<uint32_t>};
  if (static_cast<size_t>(depth) >= kDepths.size()) {
    refuse("Mat", "a depth from CV_8U to CV_32U", std::to_string(depth), StatusCode::kInvalidDtype);
  }
  return kDepths[static_cast<size_t>(depth)];
}

template <class Mat>
std::shared_ptr<Descriptor> describe_mat(const Mat& mat) {
  const DLDataType dtype = dtype_of_depth(mat.depth());
  const size_t element_bytes = dtype.bits / 8U;
  Shape shape;
  Shape strides;
  for (int axis = 0; axis < mat.dims; ++axis) {
    const size_t step = mat.step[axis];
    if (step % element_bytes != 0) {
      refuse("Mat", "steps that are multiples of " + std::to_string(element_bytes) + " bytes",
             std::to_string(step));
    }
    shape.push_back(mat.size[axis]);
    strides.push_back(static_cast<int64_t>(step / element_bytes));
  }
  if (mat.dims == 0 && mat.data == nullptr) {
    shape = {0};
  } else if (mat.channels() > 1) {
    // OpenCV holds a list of N boxes as one column, which as [N, 1, 4] would be N images.
    if (mat.dims == 2 && shape[1] == 1) {
      shape.pop_back();
      strides.pop_back();
    }
    shape.push_back(mat.channels());
    strides.push_back(1);
  }
  auto descriptor =
      std::make_shared<Descriptor>(mat.data, dtype, std::move(shape), std::move(strides), kHost);
  descriptor->owner = std::make_shared<Mat>(mat);
  return descriptor;
}

}  // namespace cullkit::detail
