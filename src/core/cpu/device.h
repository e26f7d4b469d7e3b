#pragma once

#include <cstdint>
#include <functional>

#include "core/device.h"

namespace cull {

// In rising order. kBaseline is what the compiler assumes, such as SSE2 or NEON.
enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

class CpuDevice final : public Device {
 public:
  // 0 threads means one for each core that this process may use.
  explicit CpuDevice(int64_t threads);

  [[nodiscard]] Isa isa() const { return isa_; }

  // Calls task(first, end) for ranges that cover 0 to `tasks`, on at most useful_threads threads,
  // the caller's included. Threads last for one call, so forking and unloading the library need no
  // care.
  void parallel_for(int64_t tasks, int64_t useful_threads,
                    const std::function<void(int64_t, int64_t)>& task) const;

  [[nodiscard]] void* create_stream() const override { return nullptr; }
  void wait(void* /*stream*/) const override {}
  void destroy_stream(void* /*stream*/) const override {}

  [[nodiscard]] void* allocate(size_t bytes, bool pinned) const override;
  void release(void* buffer) const override;
  void copy(void* target, const void* source, size_t bytes, void* stream) const override;

 private:
  CpuDevice(int64_t threads, Isa isa);

  int64_t threads_;
  Isa isa_;
};

}  // namespace cull
