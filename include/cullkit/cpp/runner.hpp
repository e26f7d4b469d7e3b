// The one-call forms, on a device of the caller's choice.
#pragma once

#include "one_call_detect.hpp"
#include "one_call_nms.hpp"
#include "one_call_topk.hpp"

namespace cullkit {

// Each call queues its work on the stream, waits once, and gives its results on the host. Inputs
// may be on the context's device or on the host. A runner keeps its buffers for the next call, so
// only one thread may use it at a time.
class Runner {
 public:
  explicit Runner(const Context& context) : scratch_(std::make_unique<detail::Scratch>(context)) {}

  // Each image's detections, best first.
  [[nodiscard]] Batch<Detection> detect(const DetectInputs& inputs,
                                        const DetectOptions& options = {}, StreamView stream = {}) {
    return detail::run_detect(scratch(), inputs, options, stream);
  }

  [[nodiscard]] Batch<Detection> detect(const View& head, const DetectOptions& options = {},
                                        StreamView stream = {}) {
    DetectInputs inputs;
    inputs.head = head;
    return detect(inputs, options, stream);
  }

  // Each image's kept boxes, best first. Boxes without a batch axis are a batch of one.
  [[nodiscard]] Batch<int64_t> nms(const NmsInputs& inputs, const NmsOptions& options = {},
                                   StreamView stream = {}) {
    return detail::run_nms(scratch(), inputs, options, stream);
  }

  [[nodiscard]] Batch<int64_t> nms(const View& boxes, const View& scores,
                                   const NmsOptions& options = {}, StreamView stream = {}) {
    return nms(NmsInputs{boxes, scores}, options, stream);
  }

  // The k largest or smallest along the last axis, for each row. T is the input's element type.
  template <class T = float>
  [[nodiscard]] Batch<Ranked<T>> topk(const View& input, int64_t k, Order order = Order::kLargest,
                                      StreamView stream = {}) {
    return detail::run_topk<T>(scratch(), input, k, order, stream);
  }

 private:
  detail::Scratch& scratch() {
    if (!scratch_) detail::refuse("runner", "one with a context", "one that was moved from");
    return *scratch_;
  }

  std::unique_ptr<detail::Scratch> scratch_;
};

}  // namespace cullkit
