// The one place where exceptions become statuses.
#pragma once

#include <cullkit/cullkit.h>

namespace cull {

// Call from a catch block. Records the message for cull_last_error.
cull_status report_current_exception() noexcept;

template <class Body>
cull_status guarded(const Body& body) noexcept {
  try {
    body();
    return CULL_OK;
  } catch (...) {
    return report_current_exception();
  }
}

}  // namespace cull
