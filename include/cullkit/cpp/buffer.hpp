// Memory on a context's device.
#pragma once

#include "stream.hpp"

namespace cullkit {

// Uninitialised elements. Freeing them first waits for the device.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "A Buffer's elements are copied as bytes.");

 public:
  Buffer(const Context& context, size_t size, Memory memory = Memory::kDevice)
      : data_(nullptr, Destroy{context}), size_(size), device_(context.device()) {
    if (size > SIZE_MAX / sizeof(T)) {
      detail::refuse("size", "a buffer that fits in memory", std::to_string(size) + " elements",
                     StatusCode::kOutOfMemory);
    }
    void* data = nullptr;
    check(cull_buffer_create(context.get(), static_cast<int32_t>(memory), size * sizeof(T), &data));
    data_.reset(static_cast<T*>(data));
    if (memory == Memory::kPinned && device_.device_type == kDLCUDA) device_ = {kDLCUDAHost, 0};
  }

  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return data_ ? size_ : 0; }
  [[nodiscard]] DLDevice device() const { return device_; }

  // These two queue a copy of the first `count` elements, from or to host or device memory. Keep
  // that memory alive until the stream has done so.
  void copy_from(const T* source, size_t count, StreamView stream = {}) {
    check(cull_buffer_copy(context(), data(), source, bytes_of(count), stream.get()));
  }
  void copy_to(T* target, size_t count, StreamView stream = {}) const {
    check(cull_buffer_copy(context(), target, data(), bytes_of(count), stream.get()));
  }

  // Queues a write of a few host values, which are read at once. It never waits, and a CUDA graph
  // that captures it keeps the values.
  void write(const T* source, size_t count, StreamView stream = {}) {
    check(cull_buffer_write(context(), data(), source, bytes_of(count), stream.get()));
  }

  // Waits for the stream, and gives the elements as its work has left them.
  [[nodiscard]] std::vector<T> to_vector(StreamView stream = {}) const {
    std::vector<T> values(size());
    copy_to(values.data(), values.size(), stream);
    check(cull_stream_wait(context(), stream.get()));
    return values;
  }

 private:
  struct Destroy {
    Context context;
    void operator()(T* data) const { cull_buffer_destroy(context.get(), data); }
  };

  [[nodiscard]] const cull_context* context() const { return data_.get_deleter().context.get(); }

  [[nodiscard]] size_t bytes_of(size_t count) const {
    if (count > size()) {
      detail::refuse("count", "at most the buffer's " + std::to_string(size()) + " elements",
                     std::to_string(count));
    }
    return count * sizeof(T);
  }

  std::unique_ptr<T, Destroy> data_;
  size_t size_;
  DLDevice device_;
};

// Device memory for a run's scratch. With none, the run borrows from the context's pool.
struct Workspace {
  Workspace() = default;
  Workspace(void* first, size_t size) : data(first), bytes(size) {}
  template <class T>
  Workspace(Buffer<T>& buffer) : data(buffer.data()), bytes(buffer.size() * sizeof(T)) {}

  void* data = nullptr;
  size_t bytes = 0;
};

}  // namespace cullkit
