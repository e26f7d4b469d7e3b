// The way to the backward kernels that go from a window's index to its input, which are compiled in
// a file of their own. The indices must be row-major.
#pragma once

#include "core/cuda/device.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// The slab must pass has_no_gaps. Gives false if it is not compact.
bool try_sparse_scatter(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream);

// The slab must pass has_no_gaps, and be of float32 or float64. Gives false if it is not compact.
bool try_claims(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream);

// Gives false if the slab cannot be cut into bricks.
bool try_bricks(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream);

}  // namespace cull::pool
