// NMS of many images on the CPU, which need not be of one problem.
#pragma once

#include <functional>

#include "core/cpu/device.h"
#include "nms/nms.h"

namespace cull::nms {

struct Image {
  Problem problem;
  int64_t number;
};

using ImageAt = std::function<Image(int64_t)>;

void suppress_images(const CpuDevice& cpu, int64_t count, int64_t useful_threads,
                     const ImageAt& image_at);

}  // namespace cull::nms
