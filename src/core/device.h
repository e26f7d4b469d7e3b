// The inside of a context. Operators share ownership of the device.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace cull {

#ifdef CULL_WITH_CUDA
inline constexpr bool kWithCuda = true;
#else
inline constexpr bool kWithCuda = false;
#endif

class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] DLDevice id() const { return id_; }
  [[nodiscard]] bool is_cuda() const { return id_.device_type == kDLCUDA; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] virtual bool compiles_ptx() const { return false; }

  [[nodiscard]] virtual void* create_stream() const = 0;
  virtual void wait(void* stream) const = 0;
  virtual void destroy_stream(void* stream) const = 0;

  [[nodiscard]] virtual void* allocate(size_t bytes, bool pinned) const = 0;
  virtual void release(void* buffer) const = 0;
  virtual void copy(void* target, const void* source, size_t bytes, void* stream) const = 0;
  // A copy that has read its source, which is on the host, when it returns.
  virtual void write(void* target, const void* source, size_t bytes, void* stream) const {
    copy(target, source, bytes, stream);
  }

 protected:
  Device(DLDevice id, std::string name) : id_(id), name_(std::move(name)) {}

 private:
  DLDevice id_;
  std::string name_;
};

const char* describe_cuda_build();

// These two functions fail with CULL_NO_DEVICE and the reason where there is no GPU to use.
int32_t count_cuda_devices();
std::shared_ptr<const Device> open_cuda_device(int32_t ordinal);

}  // namespace cull
