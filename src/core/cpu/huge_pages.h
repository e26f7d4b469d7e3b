#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace cull {

// For large scratch that is written all over: faults and TLB misses would cost more than the work.
inline void prefer_huge_pages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kHugePage;
  if (bytes < skipped + 2 * kHugePage) return;
  madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
}

}  // namespace cull
