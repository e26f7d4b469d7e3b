// What stands between a caller and the library: the one place where exceptions become statuses.
#pragma once

#include <cullkit/cullkit.h>

#include <cfenv>

namespace cull {

// Call from a catch block. Records the message for cull_last_error.
cull_status report_current_exception() noexcept;

// A caller's flush-to-zero or rounding mode would change results. New threads inherit these modes.
class DefaultFloatModes {
 public:
  DefaultFloatModes() {
    fegetmode(&callers_);
    fesetmode(FE_DFL_MODE);
  }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;
  ~DefaultFloatModes() { fesetmode(&callers_); }

 private:
  femode_t callers_{};
};

template <class Body>
cull_status guarded(const Body& body) noexcept {
  const DefaultFloatModes modes;
  try {
    body();
    return CULL_OK;
  } catch (...) {
    return report_current_exception();
  }
}

}  // namespace cull
