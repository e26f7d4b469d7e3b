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
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

#ifdef __aarch64__
  // Arm's modes are one register, 0 by default. The Arm release's glibc is older than fesetmode.
  DefaultFloatModes() {
    asm volatile("mrs %0, fpcr" : "=r"(callers_));
    if (callers_ != 0) asm volatile("msr fpcr, xzr" ::: "memory");
  }
  ~DefaultFloatModes() {
    if (callers_ != 0) asm volatile("msr fpcr, %0" : : "r"(callers_) : "memory");
  }

 private:
  uint64_t callers_ = 0;
#else
  DefaultFloatModes() {
    fegetmode(&callers_);
    fesetmode(FE_DFL_MODE);
  }
  ~DefaultFloatModes() { fesetmode(&callers_); }

 private:
  femode_t callers_{};
#endif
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
