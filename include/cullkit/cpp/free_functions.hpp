// The one-call forms, on the device where the inputs lie.
#pragma once

#include <map>
#include <optional>

#include "runner.hpp"

namespace cullkit {
namespace detail {

// The GPU that holds an input. Pinned and managed memory name none, and count as the first one's.
template <class Tensors>
std::optional<int32_t> gpu_of(const Tensors& tensors) {
  std::optional<int32_t> gpu;
  for_each_view(tensors, [&](const auto& view) {
    const DLDevice device = view.get()->device;
    if (device.device_type == kDLCUDA) gpu = device.device_id;
    if (device.device_type == kDLCUDAHost || device.device_type == kDLCUDAManaged) {
      gpu = gpu.value_or(0);
    }
  });
  return gpu;
}

// This thread's runner, which lasts until the thread ends.
inline Runner& runner_on(std::optional<int32_t> gpu, StreamView stream) {
  if (gpu) {
    thread_local std::map<int32_t, Runner> runners;
    auto found = runners.find(*gpu);
    if (found == runners.end()) found = runners.emplace(*gpu, Context::cuda(*gpu)).first;
    return found->second;
  }
  // The CPU would otherwise crash on a GPU's pointer whose view was not given its device.
  if (stream.get() != nullptr) {
    refuse("stream", "none, as every input's view says that it is on the host",
           "one; give a GPU's pointer its device, or use a Runner to copy host inputs to a GPU");
  }
  static const Context cpu = Context::cpu();  // so that all threads share one pool of workers
  thread_local Runner runner(cpu);
  return runner;
}

}  // namespace detail

// These are Runner's functions.

[[nodiscard]] inline Batch<Detection> detect(const DetectInputs& inputs,
                                             const DetectOptions& options = {},
                                             StreamView stream = {}) {
  return detail::runner_on(detail::gpu_of(detail::tensors_of(inputs)), stream)
      .detect(inputs, options, stream);
}

[[nodiscard]] inline Batch<Detection> detect(const View& head, const DetectOptions& options = {},
                                             StreamView stream = {}) {
  DetectInputs inputs;
  inputs.head = head;
  return detect(inputs, options, stream);
}

[[nodiscard]] inline Batch<int64_t> nms(const NmsInputs& inputs, const NmsOptions& options = {},
                                        StreamView stream = {}) {
  return detail::runner_on(detail::gpu_of(detail::tensors_of(inputs)), stream)
      .nms(inputs, options, stream);
}

[[nodiscard]] inline Batch<int64_t> nms(const View& boxes, const View& scores,
                                        const NmsOptions& options = {}, StreamView stream = {}) {
  return nms(NmsInputs{boxes, scores}, options, stream);
}

template <class T = float>
[[nodiscard]] Batch<Ranked<T>> topk(const View& input, int64_t k, Order order = Order::kLargest,
                                    StreamView stream = {}) {
  return detail::runner_on(detail::gpu_of(SortTensors{input}), stream)
      .topk<T>(input, k, order, stream);
}

}  // namespace cullkit
