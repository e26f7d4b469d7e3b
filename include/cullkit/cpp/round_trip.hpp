// Takes one call's inputs to the device and its results to the host.
#pragma once

#include <cstddef>

#include "buffer.hpp"

namespace cullkit::detail {

// A buffer that only grows, since a GPU waits whenever one is made or freed.
class KeptBuffer {
 public:
  explicit KeptBuffer(const Context& context, Memory memory = Memory::kDevice)
      : context_(context), memory_(memory), buffer_(context, 0, memory) {}

  Buffer<std::byte>& at_least(size_t bytes) {
    if (bytes > buffer_.size()) {
      const size_t grown = std::max(bytes, buffer_.size() + (buffer_.size() / 2));
      buffer_ = Buffer<std::byte>(context_, 0);  // so that both are never held at once
      buffer_ = Buffer<std::byte>(context_, grown, memory_);
    }
    return buffer_;
  }

 private:
  Context context_;
  Memory memory_;
  Buffer<std::byte> buffer_;
};

// What one call leaves for the next.
struct Scratch {
  explicit Scratch(const Context& own)
      : context(own), workspace(own), results(own), host_results(own, Memory::kPinned) {}

  Context context;
  std::vector<KeptBuffer> uploads;
  KeptBuffer workspace, results, host_results;
};

// A tensor's bytes, counted from its first element.
struct Extent {
  int64_t begin, end;
};

inline Extent extent_of(const DLTensor& tensor) {
  const int64_t element_bytes = tensor.dtype.bits / 8;
  Extent extent{0, element_bytes};
  int64_t row_major = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    const int64_t stride = tensor.strides != nullptr ? tensor.strides[axis] : row_major;
    const int64_t span = (tensor.shape[axis] - 1) * stride * element_bytes;
    (span < 0 ? extent.begin : extent.end) += span;
    row_major *= tensor.shape[axis];
  }
  return extent;
}

// Where an output's elements will be.
template <class T>
struct Result {
  size_t offset = 0;
};

class RoundTrip {
 public:
  RoundTrip(Scratch& scratch, StreamView stream) : scratch_(scratch), stream_(stream) {}
  RoundTrip(const RoundTrip&) = delete;
  RoundTrip& operator=(const RoundTrip&) = delete;

  // After a failure, an upload must not outlive its source or meet the next call's.
  ~RoundTrip() {
    if (uploads_ > 0 && !has_waited_) cull_stream_wait(scratch_.context.get(), stream_.get());
  }

  // Replaces a GPU's input that is in ordinary host memory with a copy.
  void bring(View& view) {
    const Context& context = scratch_.context;
    DLTensor tensor = *view.get();
    if (context.device().device_type == kDLCPU || tensor.device.device_type != kDLCPU) return;
    tensor.device = context.device();
    if (tensor.data != nullptr && view.shape().elements() != 0) {
      const Extent extent = extent_of(tensor);
      const auto bytes = static_cast<size_t>(extent.end - extent.begin);
      const auto* first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
      if (uploads_ == scratch_.uploads.size()) scratch_.uploads.emplace_back(context);
      Buffer<std::byte>& copy = scratch_.uploads[uploads_++].at_least(bytes);
      constexpr size_t kOneLaunch = 4096;  // a write never blocks, and a copy may
      if (bytes <= kOneLaunch) {
        copy.write(first + extent.begin, bytes, stream_);
      } else {
        copy.copy_from(first + extent.begin, bytes, stream_);
      }
      tensor.data = copy.data();
      tensor.byte_offset = static_cast<uint64_t>(-extent.begin);
    }
    view = tensor;
  }

  // Has run() point the field at memory of this shape.
  template <class T>
  Result<T> output(MutableView& field, Shape shape) {
    constexpr size_t kAlignment = 256;
    const size_t offset = (bytes_ + kAlignment - 1) / kAlignment * kAlignment;
    bytes_ = offset + (shape.elements() * sizeof(T));
    outputs_.push_back({&field, kDtype<T>, std::move(shape), offset});
    return {offset};
  }

  // The outputs share one buffer, so that one copy and one wait bring them all back.
  template <class Operator, class Tensors>
  void run(const Operator& op, Tensors& tensors) {
    const Context& context = scratch_.context;
    Buffer<std::byte>& results = scratch_.results.at_least(bytes_);
    host_ = scratch_.host_results.at_least(bytes_).data();
    for (Output& each : outputs_) {
      *each.field = {results.data() + each.offset, each.dtype, each.shape, context.device()};
    }
    const Workspace workspace = scratch_.workspace.at_least(op.workspace_size(tensors));
    for_each_view(tensors, [this](auto& view) { this->bring(view); });
    op.run(tensors, stream_, workspace);
    results.copy_to(host_, bytes_, stream_);
    has_waited_ = true;
    check(cull_stream_wait(context.get(), stream_.get()));
  }

  template <class T>
  [[nodiscard]] const T* read(Result<T> result) const {
    return reinterpret_cast<const T*>(host_ + result.offset);
  }

 private:
  struct Output {
    MutableView* field;
    DLDataType dtype;
    Shape shape;
    size_t offset;
  };

  void bring(MutableView&) {}

  Scratch& scratch_;
  StreamView stream_;
  std::vector<Output> outputs_;
  size_t bytes_ = 0;
  size_t uploads_ = 0;
  bool has_waited_ = false;
  std::byte* host_ = nullptr;
};

}  // namespace cullkit::detail
