#pragma once

#include <memory>

#include "core/cpu/huge_pages.h"

namespace cull {

// An array that grows on demand. It starts with no values, and loses them when it grows.
template <class T>
class Scratch {
 public:
  T* room_for(size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(count);
    return values_.get();
  }

  [[nodiscard]] T* data() const { return values_.get(); }

 private:
  [[gnu::noinline]] void grow(size_t count) {
    values_ = std::make_unique_for_overwrite<T[]>(count);
    capacity_ = count;
    prefer_huge_pages(values_.get(), count * sizeof(T));
  }

  std::unique_ptr<T[]> values_;
  size_t capacity_ = 0;
};

}  // namespace cull
