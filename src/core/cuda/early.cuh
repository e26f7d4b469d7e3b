// From sm_90 on, a kernel can start while the one before it still runs, which hides the gap between
// the two. Elsewhere these are a plain launch, and two functions that do nothing.
#pragma once

#include "core/cuda/device.cuh"

namespace cull {

// A kernel that starts early calls this before it touches memory that earlier ones may still use,
// and in at least one thread before it ends.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// The next kernel may start once every block has called this or ended.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class... Parameters, class... Arguments>
void launch_early(const CudaDevice& gpu, void (*kernel)(Parameters...), int64_t blocks, int threads,
                  size_t shared_bytes, cudaStream_t stream, const Arguments&... arguments) {
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      dim3(static_cast<unsigned>(blocks)), dim3(threads), shared_bytes, stream, &early,
      gpu.runs_sm90_code() ? 1U : 0U};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace cull
