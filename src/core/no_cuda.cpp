// Takes the place of cuda/ in a build without the CUDA Toolkit.
#include "core/device.h"
#include "core/error.h"

namespace cull {
namespace {

[[noreturn]] void fail_without_cuda() {
  fail(CULL_NO_DEVICE, "this cullkit was built without CUDA (CULLKIT_CUDA=OFF)");
}

}  // namespace

const char* describe_cuda_build() { return ""; }

int32_t count_cuda_devices() { fail_without_cuda(); }

std::shared_ptr<const Device> open_cuda_device(int32_t /*ordinal*/) { fail_without_cuda(); }

}  // namespace cull
