#pragma once

#include <memory>

#include "core/device.h"

struct cull_context {
  std::shared_ptr<const cull::Device> device;
};
