#include "core/cuda/device.cuh"

#include <dlfcn.h>

#include <cstdint>

#include "core/cuda/support.cuh"
#include "core/error.h"

namespace cull {
namespace {

// Lets set-up calls through while this or another thread captures a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// The runtime has no way back to a GPU that it has not started: cudaSetDevice would start it.
struct Driver {
  int (*get_context)(void**);
  int (*set_context)(void*);
};

// The runtime has loaded the driver by the time that there is a device.
const Driver& driver() {
  static const Driver found = [] {
    void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library == nullptr) fail(CULL_NO_DEVICE, "libcuda.so.1 could not be loaded");
    return Driver{reinterpret_cast<int (*)(void**)>(dlsym(library, "cuCtxGetCurrent")),
                  reinterpret_cast<int (*)(void*)>(dlsym(library, "cuCtxSetCurrent"))};
  }();
  return found;
}

int attribute_of(int32_t ordinal, cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, ordinal), "reading the device's limits");
  return value;
}

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace

void check_cuda(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // so that this failure is not blamed on the next call
  if (means_no_code(result)) refuse_card(result);
  fail(result == cudaErrorMemoryAllocation ? CULL_OUT_OF_MEMORY : CULL_CUDA_ERROR, "CUDA failed ",
       action, ": ", cudaGetErrorString(result));
}

int32_t count_cuda_devices() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver) refuse_driver();
  if (result != cudaSuccess) fail(CULL_NO_DEVICE, cudaGetErrorString(result));
  return count;
}

std::shared_ptr<const Device> open_cuda_device(int32_t ordinal) {
  const int32_t count = count_cuda_devices();
  if (ordinal < 0 || ordinal >= count) {
    fail(CULL_NO_DEVICE, "device_id: expected 0 to ", count - 1, ", got ", ordinal);
  }
  const DeviceScope scope(ordinal);
  const RelaxedCapture relaxed;
  cudaDeviceProp properties;
  check_cuda(cudaGetDeviceProperties(&properties, ordinal), "reading the device's properties");
  return std::make_shared<CudaDevice>(ordinal, properties);
}

CudaDevice::CudaDevice(int32_t ordinal, const cudaDeviceProp& properties)
    : Device({kDLCUDA, ordinal}, properties.name),
      compute_capability_(10 * attribute_of(ordinal, cudaDevAttrComputeCapabilityMajor) +
                          attribute_of(ordinal, cudaDevAttrComputeCapabilityMinor)),
      multiprocessors_(attribute_of(ordinal, cudaDevAttrMultiProcessorCount)),
      shared_bytes_per_block_(attribute_of(ordinal, cudaDevAttrMaxSharedMemoryPerBlockOptin)) {
  constexpr int kFirstToCaptureEarlyStarts = 12030;
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  runs_sm90_code_ = load_write_kernels() >= 90 && compute_capability_ >= 90 &&
                    driver_version >= kFirstToCaptureEarlyStarts;
  if (properties.memoryPoolsSupported == 0) return;
  cudaMemPoolProps pool{};
  pool.allocType = cudaMemAllocationTypePinned;
  pool.location.type = cudaMemLocationTypeDevice;
  pool.location.id = ordinal;
  check_cuda(cudaMemPoolCreate(&pool_, &pool), "creating a memory pool");
  uint64_t keep_everything = UINT64_MAX;
  cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep_everything);
}

CudaDevice::~CudaDevice() {
  if (pool_ == nullptr) return;
  try {
    const DeviceScope scope(*this);
    const RelaxedCapture relaxed;
    cudaMemPoolDestroy(pool_);
  } catch (...) {  // NOLINT(bugprone-empty-catch): CUDA is shutting down, and frees the pool itself
  }
}

bool CudaDevice::compiles_ptx() const { return driver_compiles_ptx(compute_capability_); }

void* CudaDevice::create_stream() const {
  const DeviceScope scope(*this);
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

void CudaDevice::wait(void* stream) const {
  const DeviceScope scope(*this);
  check_cuda(cudaStreamSynchronize(as_stream(stream)), "waiting for a stream");
}

void CudaDevice::destroy_stream(void* stream) const {
  const DeviceScope scope(*this);
  check_cuda(cudaStreamDestroy(as_stream(stream)), "destroying a stream");
}

void* CudaDevice::allocate(size_t bytes, bool pinned) const {
  const DeviceScope scope(*this);
  const RelaxedCapture relaxed;
  void* buffer = nullptr;
  check_cuda(pinned ? cudaMallocHost(&buffer, bytes) : cudaMalloc(&buffer, bytes),
             "allocating a buffer");
  return buffer;
}

void CudaDevice::release(void* buffer) const {
  const DeviceScope scope(*this);
  const RelaxedCapture relaxed;  // a garbage collector may free a buffer at any time
  cudaPointerAttributes attributes;
  check_cuda(cudaPointerGetAttributes(&attributes, buffer), "freeing a buffer");
  check_cuda(attributes.type == cudaMemoryTypeHost ? cudaFreeHost(buffer) : cudaFree(buffer),
             "freeing a buffer");
}

void CudaDevice::copy(void* target, const void* source, size_t bytes, void* stream) const {
  const DeviceScope scope(*this);
  check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, as_stream(stream)),
             "copying a buffer");
}

DeviceScope::DeviceScope(int32_t own) {
  driver().get_context(&callers_);
  int current = -1;
  if (callers_ != nullptr) check_cuda(cudaGetDevice(&current), "reading the current device");
  if (current == own) return;
  check_cuda(cudaSetDevice(own), "selecting the device");
  restore_ = driver().set_context;
}

DeviceScope::~DeviceScope() {
  if (restore_ != nullptr) restore_(callers_);
}

Scratch::Scratch(const CudaDevice& device, Workspace given, size_t needed, cudaStream_t stream)
    : data_(given.data), stream_(stream) {
  if (needed == 0) return;
  if (data_ != nullptr) {
    if (given.bytes < needed) {
      fail(CULL_WORKSPACE_TOO_SMALL, "workspace: expected at least ", needed, " bytes, got ",
           given.bytes);
    }
    return;
  }
  if (device.pool() == nullptr) {
    fail(CULL_UNSUPPORTED, "workspace: expected ", needed,
         " bytes on a GPU without memory pools, got NULL");
  }
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream, &capture), "querying the stream");
  if (capture != cudaStreamCaptureStatusNone) {
    fail(CULL_INVALID_ARGUMENT, "workspace: expected ", needed,
         " bytes while the stream is capturing a graph, got NULL");
  }
  check_cuda(cudaMallocFromPoolAsync(&data_, needed, device.pool(), stream),
             "allocating a workspace");
  borrowed_ = true;
}

Scratch::~Scratch() {
  if (borrowed_) cudaFreeAsync(data_, stream_);
}

}  // namespace cull
