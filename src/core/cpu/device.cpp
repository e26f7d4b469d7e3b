#include "core/cpu/device.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/cpu/cores.h"
#include "core/cpu/simd.h"
#include "core/error.h"
#include "core/workspace.h"

// After simd.h, which chooses the targets.
#include <hwy/detect_targets.h>

namespace cull {
namespace {

constexpr std::array<std::string_view, 3> kIsaNames{"baseline", "avx2", "avx512"};

constexpr Isa best_of(int64_t targets) {
  if ((targets & HWY_AVX3) != 0) return Isa::kAvx512;
  return (targets & HWY_AVX2) != 0 ? Isa::kAvx2 : Isa::kBaseline;
}

// A build for a newer -march has no code for anything older.
Isa nearest_compiled(Isa isa) {
  return std::clamp(isa, best_of(HWY_STATIC_TARGET), best_of(HWY_TARGETS));
}

Isa best_isa() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma")) {
    return Isa::kBaseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
#else
  return Isa::kBaseline;
#endif
}

Isa chosen_isa() {
  const char* ceiling = std::getenv("CULLKIT_MAX_ISA");
  if (ceiling == nullptr) return best_isa();
  const auto* const found = std::ranges::find(kIsaNames, ceiling);
  if (found == kIsaNames.end()) {
    fail(CULL_INVALID_ARGUMENT, "CULLKIT_MAX_ISA: expected baseline, avx2 or avx512, got '",
         ceiling, "'");
  }
  return std::min(best_isa(), static_cast<Isa>(found - kIsaNames.begin()));
}

}  // namespace

CpuDevice::CpuDevice(int64_t threads) : CpuDevice(threads, nearest_compiled(chosen_isa())) {}

CpuDevice::CpuDevice(int64_t threads, Isa isa)
    : Device({kDLCPU, 0}, "CPU (" + std::string(kIsaNames[static_cast<size_t>(isa)]) + ")"),
      threads_(threads == 0 ? usable_cores() : std::min(threads, kMostThreads)),
      isa_(isa),
      pool_(new ThreadPool(threads_ - 1)) {}

CpuDevice::~CpuDevice() {
  ThreadPool* const pool = pool_;
  if (!pool->is_from_before_a_fork()) delete pool;
}

ThreadPool& CpuDevice::pool() const {
  ThreadPool* pool = pool_;
  if (!pool->is_from_before_a_fork()) return *pool;
  auto own = std::make_unique<ThreadPool>(threads_ - 1);
  return pool_.compare_exchange_strong(pool, own.get()) ? *own.release() : *pool;
}

void CpuDevice::parallel_for(int64_t tasks, int64_t useful_threads, const RangeTask& task) const {
  const int64_t threads = std::min({threads_, useful_threads, tasks});
  if (threads <= 1) return task(0, tasks);
  // More ranges even out late and slow threads, but each sets up its own scratch.
  const int64_t ranges = threads * std::clamp<int64_t>(useful_threads / threads / 4, 2, 16);
  pool().run(tasks, std::max<int64_t>(1, tasks / ranges), threads - 1, task);
}

void* CpuDevice::allocate(size_t bytes, bool /*pinned*/) const {
  void* buffer = nullptr;
  if (posix_memalign(&buffer, Carver::kAlignment, bytes) != 0) {
    fail(CULL_OUT_OF_MEMORY, "could not allocate ", bytes, " bytes of host memory");
  }
  return buffer;
}

void CpuDevice::release(void* buffer) const { std::free(buffer); }

void CpuDevice::copy(void* target, const void* source, size_t bytes, void* /*stream*/) const {
  std::memcpy(target, source, bytes);
}

}  // namespace cull
