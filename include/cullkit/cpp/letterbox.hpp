// The way back from a network's input to an image.
#pragma once

#include <array>
#include <limits>

#include "error.hpp"

namespace cullkit {

// A corner becomes (corner - offset) / scale, clamped from 0 to clip. Each is x and then y.
struct Letterbox {
  std::array<double, 2> scale{1, 1};
  std::array<double, 2> offset{0, 0};
  std::array<double, 2> clip{std::numeric_limits<double>::infinity(),
                             std::numeric_limits<double>::infinity()};
};

// What undoes a letterbox that scaled an image by the smaller ratio and centred it. A shape is
// {height, width}.
inline Letterbox letterbox(std::array<int64_t, 2> network_shape,
                           std::array<int64_t, 2> image_shape) {
  Letterbox undo;
  check(cull_letterbox(network_shape[0], network_shape[1], image_shape[0], image_shape[1],
                       undo.scale.data(), undo.offset.data(), undo.clip.data()));
  return undo;
}

}  // namespace cullkit
