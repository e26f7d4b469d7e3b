#include "stress/heap.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

std::atomic<int64_t> live_allocations = 0;
std::atomic<int64_t> allocations_until_failure = -1;

// Weak, so that a sanitizer may have its own.

[[gnu::weak]] void* operator new(size_t bytes, std::align_val_t alignment) {
  void* memory = nullptr;
  if (allocations_until_failure-- == 0 ||
      posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)),
                     std::max<size_t>(bytes, 1)) != 0) {
    throw std::bad_alloc();
  }
  ++live_allocations;
  return memory;
}

[[gnu::weak]] void operator delete(void* memory) noexcept {
  live_allocations -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

[[gnu::weak]] void* operator new(size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::weak]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  operator delete(memory);
}
[[gnu::weak]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
[[gnu::weak]] void operator delete(void* memory, size_t /*bytes*/,
                                   std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}
