// Failures as exceptions.
#pragma once

#include <stdexcept>
#include <string>

#include "constants.hpp"

namespace cullkit {

// what() names the argument, what was expected and what came.
class Error : public std::runtime_error {
 public:
  Error(StatusCode status, const std::string& message) : runtime_error(message), status_(status) {}

  [[nodiscard]] StatusCode status() const noexcept { return status_; }

 private:
  StatusCode status_;
};

// Throws if a function of cullkit.h has failed.
inline void check(cull_status status) {
  if (status != CULL_OK) throw Error(static_cast<StatusCode>(status), cull_last_error());
}

namespace detail {

[[noreturn]] inline void refuse(const std::string& argument, const std::string& expected,
                                const std::string& got,
                                StatusCode status = StatusCode::kInvalidArgument) {
  throw Error(status, argument + ": expected " + expected + ", got " + got);
}

}  // namespace detail
}  // namespace cullkit
