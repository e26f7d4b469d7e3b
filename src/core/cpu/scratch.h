#pragma once

#include <memory>

#include "core/cpu/cache_line.h"
#include "core/cpu/huge_pages.h"

namespace cull {

// An array of plain values that grows on demand, and starts a line of the cache. It starts with no
// values, and loses them when it grows.
template <class T>
class Scratch {
 public:
  T* room_for(size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(count);
    }
    return values_;
  }

  [[nodiscard]] T* data() const { return values_; }

 private:
  [[gnu::noinline]] void grow(size_t count) {
    bytes_ = std::make_unique_for_overwrite<char[]>(count * sizeof(T) + kCacheLine);
    values_ =
        reinterpret_cast<T*>(&bytes_[-reinterpret_cast<uintptr_t>(bytes_.get()) % kCacheLine]);
    capacity_ = count;
    prefer_huge_pages(values_, count * sizeof(T));
  }

  std::unique_ptr<char[]> bytes_;
  T* values_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace cull
