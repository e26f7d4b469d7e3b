#pragma once

#include <atomic>
#include <cstdint>

#include "core/cpu/thread_pool.h"
#include "core/device.h"

namespace cull {

// In rising order. kBaseline is what the compiler assumes, such as SSE2 or NEON.
enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

class CpuDevice final : public Device {
 public:
  // 0 threads means one for each core that this process may use.
  explicit CpuDevice(int64_t threads);
  ~CpuDevice() override;

  [[nodiscard]] Isa isa() const { return isa_; }
  [[nodiscard]] int64_t threads() const { return threads_; }

  // Calls task(first, end) for ranges that cover 0 to `tasks`, on at most useful_threads threads,
  // the caller's included. A thread is useful for some 15 microseconds of work. Calls may nest.
  void parallel_for(int64_t tasks, int64_t useful_threads, const RangeTask& task) const;

  [[nodiscard]] void* create_stream() const override { return nullptr; }
  void wait(void* /*stream*/) const override {}
  void destroy_stream(void* /*stream*/) const override {}

  [[nodiscard]] void* allocate(size_t bytes, bool pinned) const override;
  void release(void* buffer) const override;
  void copy(void* target, const void* source, size_t bytes, void* stream) const override;

 private:
  CpuDevice(int64_t threads, Isa isa);

  [[nodiscard]] ThreadPool& pool() const;

  int64_t threads_;
  Isa isa_;
  mutable std::atomic<ThreadPool*> pool_;  // owned, unless it is from before a fork
};

}  // namespace cull
