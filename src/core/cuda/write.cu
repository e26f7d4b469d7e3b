// Writes host bytes to the GPU as a kernel's argument. A copy from ordinary host memory may wait
// for the stream, and in a graph would read its source again at each replay.
#include <algorithm>
#include <cstring>

#include "core/cuda/device.cuh"

namespace cull {
namespace {

constexpr int kThreads = 256;
constexpr int kSmallParcel = 256;   // a launch takes longer with each byte of its arguments
constexpr int kLargeParcel = 4064;  // arguments may have 4 KB in all

template <int kBytes>
struct Parcel {
  char bytes[kBytes];
};

template <int kBytes>
__global__ void __launch_bounds__(kThreads)
    unpack(char* target, const __grid_constant__ Parcel<kBytes> parcel, int count) {
  for (int i = threadIdx.x; i < count; i += kThreads) target[i] = parcel.bytes[i];
}

template <int kBytes>
void send(char* target, const char* source, size_t bytes, cudaStream_t stream) {
  Parcel<kBytes> parcel{};
  for (size_t first = 0; first < bytes; first += kBytes) {
    const auto count = static_cast<int>(std::min<size_t>(bytes - first, kBytes));
    std::memcpy(parcel.bytes, source + first, count);
    launch(unpack<kBytes>, 1, kThreads, 0, stream, target + first, parcel, count);
  }
}

}  // namespace

// Loading a kernel at its first launch may wait for the whole GPU. This is also where a card that
// the build has no code for is refused.
int CudaDevice::load_write_kernels() {
  const auto load = [](auto kernel) {
    cudaFuncAttributes attributes;
    const cudaError_t result = cudaFuncGetAttributes(&attributes, kernel);
    // With CUDA_MODULE_LOADING=EAGER, a kernel that failed to load is left with a bad handle.
    const bool missing = result == cudaErrorInvalidResourceHandle;
    check_cuda(missing ? cudaErrorNoKernelImageForDevice : result, "loading a kernel");
    return attributes.ptxVersion;
  };
  load(unpack<kSmallParcel>);
  return load(unpack<kLargeParcel>);
}

void CudaDevice::write(void* target, const void* source, size_t bytes, void* stream) const {
  const DeviceScope scope(*this);
  (bytes <= kSmallParcel ? send<kSmallParcel>
                         : send<kLargeParcel>)(static_cast<char*>(target),
                                               static_cast<const char*>(source), bytes,
                                               static_cast<cudaStream_t>(stream));
}

}  // namespace cull
