// One routine both sizes and carves a workspace: a Carver without memory only measures.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cull {

struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;
};

class Carver {
 public:
  static constexpr size_t kAlignment = 256;

  Carver() = default;
  explicit Carver(void* memory)
      : base_(static_cast<char*>(memory) + (-reinterpret_cast<uintptr_t>(memory) % kAlignment)) {}

  template <class T>
  T* take(int64_t count) {
    const size_t offset = used_;
    used_ += (static_cast<size_t>(count) * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + offset);
  }

  // Includes the slack that lets the caller's memory start anywhere.
  [[nodiscard]] size_t bytes() const { return used_ == 0 ? 0 : used_ + kAlignment; }

 private:
  char* base_ = nullptr;
  size_t used_ = 0;
};

}  // namespace cull
