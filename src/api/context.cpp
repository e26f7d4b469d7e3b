#include "api/context.h"

#include "api/barrier.h"
#include "api/options.h"
#include "api/sized_struct.h"
#include "core/cpu/device.h"

using namespace cull;

namespace {

constexpr cull_context_options kDefaults{
    .struct_size = sizeof(cull_context_options),
    .device_type = kDLCPU,
    .device_id = 0,
    .cpu_threads = 0,
};

std::shared_ptr<const Device> open_device(const cull_context_options& options) {
  check_not_negative(options.cpu_threads, "cpu_threads");
  if (options.device_type == kDLCPU) return std::make_shared<CpuDevice>(options.cpu_threads);
  if (options.device_type == kDLCUDA) return open_cuda_device(options.device_id);
  fail(CULL_INVALID_ARGUMENT, "device_type: expected kDLCPU (1) or kDLCUDA (2), got ",
       options.device_type);
}

const Device& device_of(const cull_context* context) {
  return *required(context, "context").device;
}

}  // namespace

cull_status cull_cuda_device_count(int32_t* count) {
  return guarded([&] {
    required(count, "count") = 0;
    *count = count_cuda_devices();
  });
}

const char* cull_cuda_build(void) { return describe_cuda_build(); }

cull_status cull_context_options_init(cull_context_options* options, size_t struct_size) {
  return guarded([&] { write_defaults(options, struct_size, kDefaults); });
}

cull_status cull_context_create(const cull_context_options* options, cull_context** context) {
  return guarded([&] {
    required(context, "context") = nullptr;
    *context = new cull_context{open_device(read_struct(options, kDefaults, "options"))};
  });
}

void cull_context_destroy(cull_context* context) { delete context; }

const char* cull_context_name(const cull_context* context) {
  return context == nullptr ? "" : context->device->name().c_str();
}

int32_t cull_context_compiles_ptx(const cull_context* context) {
  return context != nullptr && context->device->compiles_ptx() ? 1 : 0;
}

int64_t cull_context_cpu_threads(const cull_context* context) {
  if (context == nullptr || context->device->is_cuda()) return 0;
  return static_cast<const CpuDevice&>(*context->device).threads();
}

cull_status cull_stream_create(const cull_context* context, void** stream) {
  return guarded([&] {
    required(stream, "stream") = nullptr;
    *stream = device_of(context).create_stream();
  });
}

cull_status cull_stream_wait(const cull_context* context, void* stream) {
  return guarded([&] { device_of(context).wait(stream); });
}

cull_status cull_stream_destroy(const cull_context* context, void* stream) {
  return guarded([&] {
    if (stream != nullptr) device_of(context).destroy_stream(stream);
  });
}

cull_status cull_buffer_create(const cull_context* context, int32_t memory, size_t bytes,
                               void** buffer) {
  return guarded([&] {
    required(buffer, "buffer") = nullptr;
    const Device& device = device_of(context);
    if (memory != CULL_MEMORY_DEVICE && memory != CULL_MEMORY_PINNED) {
      fail(CULL_INVALID_ARGUMENT, "memory: expected a CULL_MEMORY_ constant, got ", memory);
    }
    if (bytes != 0) *buffer = device.allocate(bytes, memory == CULL_MEMORY_PINNED);
  });
}

cull_status cull_buffer_destroy(const cull_context* context, void* buffer) {
  return guarded([&] {
    if (buffer != nullptr) device_of(context).release(buffer);
  });
}

cull_status cull_buffer_copy(const cull_context* context, void* target, const void* source,
                             size_t bytes, void* stream) {
  return guarded([&] {
    const Device& device = device_of(context);
    if (bytes == 0) return;
    device.copy(&required(static_cast<char*>(target), "target"),
                &required(static_cast<const char*>(source), "source"), bytes, stream);
  });
}

cull_status cull_buffer_write(const cull_context* context, void* target, const void* source,
                              size_t bytes, void* stream) {
  return guarded([&] {
    const Device& device = device_of(context);
    if (bytes == 0) return;
    device.write(&required(static_cast<char*>(target), "target"),
                 &required(static_cast<const char*>(source), "source"), bytes, stream);
  });
}
