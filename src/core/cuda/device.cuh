#pragma once

#include <cuda_runtime.h>

#include "core/cuda/tuning.cuh"
#include "core/device.h"
#include "core/workspace.h"

namespace cull {

// Fails with the matching status unless result is cudaSuccess.
void check_cuda(cudaError_t result, const char* action);

class CudaDevice final : public Device {
 public:
  CudaDevice(int32_t ordinal, const cudaDeviceProp& properties);
  ~CudaDevice() override;

  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] size_t shared_bytes_per_block() const { return shared_bytes_per_block_; }
  [[nodiscard]] cudaMemPool_t pool() const { return pool_; }
  [[nodiscard]] bool compiles_ptx() const override;
  // Whether kernels can have clusters, and can start early. Code for an older architecture cannot,
  // even where the driver compiles it for a newer card.
  [[nodiscard]] bool runs_sm90_code() const { return runs_sm90_code_; }

  template <class Tuning, size_t kRows>
  [[nodiscard]] const Tuning& tuning(const Tuned<Tuning> (&table)[kRows]) const {
    return nearest_tuning(table, compute_capability_);
  }

  // Call before launching a kernel, without static shared memory, that may need more than a block
  // gets by default. The limit is set to the card's own, so that concurrent calls agree.
  template <class Kernel>
  void allow_shared_bytes(Kernel kernel, size_t bytes) const {
    constexpr size_t kByDefault = 48 << 10;
    if (bytes <= kByDefault) return;
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shared_bytes_per_block_)),
               "asking for shared memory");
  }

  [[nodiscard]] void* create_stream() const override;
  void wait(void* stream) const override;
  void destroy_stream(void* stream) const override;

  [[nodiscard]] void* allocate(size_t bytes, bool pinned) const override;
  void release(void* buffer) const override;
  void copy(void* target, const void* source, size_t bytes, void* stream) const override;
  void write(void* target, const void* source, size_t bytes, void* stream) const override;

 private:
  // Returns the architecture that they were compiled for.
  static int load_write_kernels();

  int compute_capability_;
  int multiprocessors_;
  size_t shared_bytes_per_block_;
  bool runs_sm90_code_;
  cudaMemPool_t pool_ = nullptr;
};

// Makes a device current, and then restores the caller's CUDA context, or its lack of one. Nearly
// every CUDA call starts the thread's current GPU, by default GPU 0, so all are made in a scope.
class DeviceScope {
 public:
  explicit DeviceScope(int32_t own);
  explicit DeviceScope(const Device& device) : DeviceScope(device.id().device_id) {}
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* callers_ = nullptr;          // a CUcontext
  int (*restore_)(void*) = nullptr;  // set if the context was changed
};

// The caller's workspace, or else a loan from the device's pool that ends in stream order.
class Scratch {
 public:
  Scratch(const CudaDevice& device, Workspace given, size_t needed, cudaStream_t stream);
  Scratch(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] void* data() const { return data_; }

 private:
  void* data_;
  bool borrowed_ = false;
  cudaStream_t stream_;
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, size_t shared_bytes,
            cudaStream_t stream, const Arguments&... arguments) {
  const cudaLaunchConfig_t config{
      dim3(static_cast<unsigned>(blocks)), dim3(threads), shared_bytes, stream, nullptr, 0};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace cull
