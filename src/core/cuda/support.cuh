// Which cards and drivers this build serves, and what it tells the owners of the others.
#pragma once

#include <cuda_runtime.h>

namespace cull {

bool driver_compiles_ptx(int compute_capability);

// Whether the driver found nothing in the library that it can run on the current GPU.
bool means_no_code(cudaError_t result);

[[noreturn]] void refuse_card(cudaError_t reason);

// For a driver that is missing, or older than the CUDA runtime.
[[noreturn]] void refuse_driver();

}  // namespace cull
