// Runs XLA's custom calls through the public functions, which check them like any other call.
#include <cullkit/cullkit.h>

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "api/barrier.h"
#include "core/error.h"
#include "xla/frame.h"

namespace cull::xla {
namespace {

void check(cull_status status) {
  if (status != CULL_OK) fail(status, cull_last_error());
}

// XLA never says that a program's last call is over, so these last as long as the process.
const cull_context* context_of(DLDevice device, int64_t cpu_threads) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<std::tuple<int32_t, int32_t, int64_t>, cull_context*>;
  const std::scoped_lock lock(mutex);
  cull_context*& context = contexts[{device.device_type, device.device_id, cpu_threads}];
  if (context == nullptr) {
    const cull_context_options options{sizeof options, device.device_type, device.device_id,
                                       cpu_threads};
    check(cull_context_create(&options, &context));
  }
  return context;
}

template <class Options>
const Options* options_of(const Frame& frame) {
  const std::span words = integers_attribute(frame, "options");
  if (words.empty() || static_cast<size_t>(words[0]) != words.size_bytes())
    fail(CULL_INVALID_ARGUMENT, "options: expected a struct that starts with its size");
  return reinterpret_cast<const Options*>(words.data());
}

template <class Tensors>
Tensors struct_of(const Frame& frame, std::span<const DLTensor> tensors) {
  const std::span slots = integers_attribute(frame, "slots");
  if (slots.size() != tensors.size()) {
    fail(CULL_INVALID_ARGUMENT, "slots: expected one for each of ", tensors.size(),
         " buffers, got ", slots.size());
  }
  std::array<const DLTensor*, sizeof(Tensors) / sizeof(void*)> words{};
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] < 1 || slots[i] >= std::ssize(words))
      fail(CULL_UNSUPPORTED, "slots: expected 1 to ", words.size() - 1, ", got ", slots[i]);
    words[slots[i]] = &tensors[i];
  }
  auto filled = std::bit_cast<Tensors>(words);
  filled.struct_size = sizeof filled;
  return filled;
}

template <class Handle, class Options, class Tensors>
void run(const Frame& frame, DLDevice device,
         cull_status (*create)(const cull_context*, const Options*, Handle**),
         void (*destroy)(Handle*), cull_status (*measure)(const Handle*, const Tensors*, size_t*),
         cull_status (*launch)(const Handle*, const Tensors*, void*, size_t, void*)) {
  const bool on_gpu = device.device_type == kDLCUDA;
  const int64_t cpu_threads = on_gpu ? 0 : integer_attribute(frame, "cpu_threads");
  Handle* made = nullptr;
  check(create(context_of(device, cpu_threads), options_of<Options>(frame), &made));
  const std::unique_ptr<Handle, void (*)(Handle*)> handle(made, destroy);

  const std::vector<DLTensor> buffers = tensors_of(frame, device);
  const auto tensors = struct_of<Tensors>(frame, buffers);
  size_t bytes = 0;
  if (on_gpu) check(measure(made, &tensors, &bytes));
  const PoolMemory workspace(frame, bytes);
  check(launch(made, &tensors, workspace.data(), bytes, on_gpu ? stream_of(frame) : nullptr));
}

void dispatch(const Frame& frame, DLDeviceType type) {
  const DLDevice device{type, type == kDLCUDA ? gpu_of(frame) : 0};
  const std::string_view name = text_attribute(frame, "operator");
  if (name == "detect") {
    return run(frame, device, cull_detect_create, cull_detect_destroy, cull_detect_workspace_size,
               cull_detect_run);
  }
  if (name == "nms") {
    return run(frame, device, cull_nms_create, cull_nms_destroy, cull_nms_workspace_size,
               cull_nms_run);
  }
  if (name == "sort") {
    return run(frame, device, cull_sort_create, cull_sort_destroy, cull_sort_workspace_size,
               cull_sort_run);
  }
  fail(CULL_UNSUPPORTED, "operator: expected detect, nms or sort, got ", name);
}

FailureCode code_of(cull_status status) {
  if (status == CULL_OUT_OF_MEMORY) return FailureCode::kResourceExhausted;
  return status < CULL_OUT_OF_MEMORY ? FailureCode::kInvalidArgument : FailureCode::kInternal;
}

template <DLDeviceType kType>
Failure* handle(const Frame* frame) {
  // XLA makes this call once, as a handler is registered.
  if (Extension* asked = frame->prefix.extension;
      asked != nullptr && asked->kind == ExtensionKind::kMetadata) {
    Metadata& answer = *reinterpret_cast<MetadataQuery*>(asked)->answer;
    answer.version = {{sizeof(Version)}, kMajorVersion, kMinorVersion};
    answer.traits = 0;
    return nullptr;
  }
  const cull_status status = guarded([&] { dispatch(*frame, kType); });
  if (status == CULL_OK) return nullptr;
  FailureRequest request{.message = cull_last_error(), .code = code_of(status)};
  return frame->api->make_failure(&request);
}

}  // namespace
}  // namespace cull::xla

void* cull_xla_handler(int32_t device_type) {
  if (device_type == kDLCPU) return reinterpret_cast<void*>(cull::xla::handle<kDLCPU>);
  if (device_type == kDLCUDA) return reinterpret_cast<void*>(cull::xla::handle<kDLCUDA>);
  return nullptr;
}
