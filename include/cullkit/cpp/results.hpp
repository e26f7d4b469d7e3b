// What the one-call forms give.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace cullkit {

// In the same pixels as its detection's box.
struct Keypoint {
  float x = 0;
  float y = 0;
  float confidence = 1;  // and 1 if the head gives none
};

struct Detection {
  std::vector<float> box;  // x1, y1, x2, y2, or for a rotated box cx, cy, w, h and the angle
  float score = 0;
  int32_t class_id = 0;
  int64_t index = 0;          // which of the image's N boxes
  std::vector<float> extras;  // the channels after the classes, unless they are keypoints
  std::vector<Keypoint> keypoints;
};

template <class T>
struct Ranked {
  T value{};
  int64_t index = 0;  // in its row
};

// A vector for each image or row. A temporary batch gives its vectors away, so that a loop over
// detect(head)[0] reads nothing that has been destroyed.
template <class T>
struct Batch : std::vector<std::vector<T>> {
  using Base = std::vector<std::vector<T>>;
  using Base::Base;

  std::vector<T>& operator[](size_t image) & { return Base::operator[](image); }
  const std::vector<T>& operator[](size_t image) const& { return Base::operator[](image); }
  std::vector<T> operator[](size_t image) && { return std::move(Base::at(image)); }
};

}  // namespace cullkit
