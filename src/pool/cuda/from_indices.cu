#include "pool/cuda/bricks.cuh"
#include "pool/cuda/claimed_inputs.cuh"
#include "pool/cuda/from_indices.cuh"
#include "pool/cuda/sparse_scatter.cuh"

namespace cull::pool {

bool try_sparse_scatter(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  bool done = false;
  with_float_or<>(slab.dtype, [&]<class T>(T) { done = try_sparse_scatter<T>(gpu, slab, stream); });
  return done;
}

bool try_claims(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  return (slab.dtype == Dtype::kFloat64 ? try_claims<double> : try_claims<float>)(gpu, slab,
                                                                                  stream);
}

bool try_bricks(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  bool done = false;
  with_float_or<>(slab.dtype, [&]<class T>(T) { done = try_bricks<T>(gpu, slab, stream); });
  return done;
}

}  // namespace cull::pool
