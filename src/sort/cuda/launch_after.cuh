#pragma once

#include "core/cuda/early.cuh"

namespace cull::sort {

// A kernel starts early only after another of the same call, and never after the caller's.
template <class... Arguments>
void launch_after(bool follows_own_kernel, const CudaDevice& device,
                  const Arguments&... arguments) {
  if (follows_own_kernel) return launch_early(device, arguments...);
  launch(arguments...);
}

}  // namespace cull::sort
