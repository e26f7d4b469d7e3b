// Devices.
#pragma once

#include "options.hpp"

namespace cullkit {

// One device, with its memory pool or its threads. Copies share it, and so does all that is made
// from it, so it may be destroyed first.
class Context {
 public:
  explicit Context(const ContextOptions& options)
      : handle_(open(options), cull_context_destroy),
        device_{options.device_type, options.device_type == kDLCPU ? 0 : options.device_id} {}

  // 0 threads are one a core.
  static Context cpu(int64_t threads = 0) {
    ContextOptions options;
    options.cpu_threads = threads;
    return Context(options);
  }

  // Throws StatusCode::kNoDevice, with the reason, if that GPU cannot be used.
  static Context cuda(int32_t device_id = 0) {
    ContextOptions options;
    options.device_type = kDLCUDA;
    options.device_id = device_id;
    return Context(options);
  }

  [[nodiscard]] DLDevice device() const { return device_; }
  [[nodiscard]] std::string name() const { return cull_context_name(get()); }
  [[nodiscard]] int64_t cpu_threads() const { return cull_context_cpu_threads(get()); }
  [[nodiscard]] bool compiles_ptx() const { return cull_context_compiles_ptx(get()) != 0; }
  [[nodiscard]] const cull_context* get() const { return handle_.get(); }

 private:
  static cull_context* open(const ContextOptions& options) {
    const cull_context_options raw = detail::to_c(options);
    cull_context* context = nullptr;
    check(cull_context_create(&raw, &context));
    return context;
  }

  std::shared_ptr<cull_context> handle_;
  DLDevice device_;
};

// 0 without a GPU or a driver, or in a build without CUDA.
inline int32_t cuda_device_count() {
  int32_t count = 0;
  if (const cull_status status = cull_cuda_device_count(&count); status != CULL_NO_DEVICE) {
    check(status);
  }
  return count;
}

}  // namespace cullkit
