#include <algorithm>
#include <array>
#include <cmath>

#include "api/barrier.h"
#include "core/error.h"

using namespace cull;

namespace {

using Sides = std::array<int64_t, 2>;  // along x, and along y

void check_sides(Sides sides, const char* name) {
  if (std::min(sides[0], sides[1]) < 1 || std::max(sides[0], sides[1]) > INT32_MAX) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected sides from 1 to 2^31 - 1, got ", sides[1], " x ",
         sides[0]);
  }
}

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

cull_status cull_letterbox(int64_t network_height, int64_t network_width, int64_t image_height,
                           int64_t image_width, double* scale, double* offset, double* clip) {
  return guarded([&] {
    const Sides network{network_width, network_height};
    const Sides image{image_width, image_height};
    check_sides(network, "network_shape");
    check_sides(image, "image_shape");
    required(scale, "scale");
    required(offset, "offset");
    required(clip, "clip");
    const double gain = std::min(ratio(network[0], image[0]), ratio(network[1], image[1]));
    for (size_t axis = 0; axis < 2; ++axis) {
      clip[axis] = static_cast<double>(image[axis]);
      const auto side = std::max<int64_t>(std::llrint(clip[axis] * gain), 1);
      const int64_t before = (network[axis] - side) / 2;
      scale[axis] = ratio(side, image[axis]);
      offset[axis] = static_cast<double>(before);
    }
  });
}
