#include <array>
#include <cstdio>
#include <new>

#include "api/barrier.h"
#include "core/error.h"

namespace cull {
namespace {

thread_local std::array<char, 512> last_error{};

cull_status report(cull_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

cull_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(CULL_OUT_OF_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return report(CULL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(CULL_INTERNAL_ERROR, "unknown exception");
  }
}

}  // namespace cull

int32_t cull_version() {
  return CULL_VERSION_MAJOR * 10000 + CULL_VERSION_MINOR * 100 + CULL_VERSION_PATCH;
}

const char* cull_status_name(cull_status status) {
  switch (status) {
    case CULL_OK: return "CULL_OK";
    case CULL_INVALID_ARGUMENT: return "CULL_INVALID_ARGUMENT";
    case CULL_INVALID_DTYPE: return "CULL_INVALID_DTYPE";
    case CULL_UNSUPPORTED: return "CULL_UNSUPPORTED";
    case CULL_WORKSPACE_TOO_SMALL: return "CULL_WORKSPACE_TOO_SMALL";
    case CULL_OUT_OF_MEMORY: return "CULL_OUT_OF_MEMORY";
    case CULL_NO_DEVICE: return "CULL_NO_DEVICE";
    case CULL_CUDA_ERROR: return "CULL_CUDA_ERROR";
    case CULL_INTERNAL_ERROR: return "CULL_INTERNAL_ERROR";
    default: return "unknown status";
  }
}

const char* cull_last_error() { return cull::last_error.data(); }
