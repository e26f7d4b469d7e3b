// The one exception type. The barrier in api/ turns it into a status and a message.
#pragma once

#include <cullkit/cullkit.h>

#include <sstream>
#include <stdexcept>
#include <string>

namespace cull {

class Error : public std::runtime_error {
 public:
  Error(cull_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  [[nodiscard]] cull_status status() const { return status_; }

 private:
  cull_status status_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(cull_status status, const Parts&... parts) {
  std::ostringstream message;
  message.precision(15);
  (message << ... << parts);
  throw Error(status, message.str());
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail(CULL_INVALID_ARGUMENT, name, ": expected a pointer, got NULL");
  return *pointer;
}

}  // namespace cull
