// Streams, owned and borrowed.
#pragma once

#include "context.hpp"

namespace cullkit {

// A stream that does not synchronise with the default one. That of a CPU context does nothing.
class Stream {
 public:
  explicit Stream(const Context& context) : handle_(nullptr, Destroy{context}) {
    void* stream = nullptr;
    check(cull_stream_create(context.get(), &stream));
    handle_.reset(stream);
  }

  // Blocks until the queued work has finished.
  void wait() const { check(cull_stream_wait(handle_.get_deleter().context.get(), get())); }

  // A cudaStream_t, or NULL on the CPU.
  [[nodiscard]] void* get() const { return handle_.get(); }

 private:
  struct Destroy {
    Context context;
    void operator()(void* stream) const { cull_stream_destroy(context.get(), stream); }
  };

  std::unique_ptr<void, Destroy> handle_;
};

// What a call is queued on: a Stream, any cudaStream_t, or by default the legacy default stream.
class StreamView {
 public:
  StreamView(void* cuda_stream = nullptr) : stream_(cuda_stream) {}
  StreamView(const Stream& stream) : stream_(stream.get()) {}
  StreamView(Stream*) = delete;  // which would pass for a cudaStream_t

  [[nodiscard]] void* get() const { return stream_; }

 private:
  void* stream_;
};

}  // namespace cullkit
