// What the two halves of the C++ header's tests share.
#pragma once

#include <cstring>
#include <cullkit/cullkit.hpp>

extern "C" {
#include "support/harness.h"
#include "support/operators.h"
}

// Also checks that the message holds the words.
#define assert_throws(expression, code, words)                                               \
  do {                                                                                       \
    cull_status got = CULL_OK;                                                               \
    try {                                                                                    \
      static_cast<void>(expression);                                                         \
    } catch (const cullkit::Error& error) {                                                  \
      got = static_cast<cull_status>(error.status());                                        \
      if (std::strstr(error.what(), words) == nullptr) fail_msg("got \"%s\"", error.what()); \
    }                                                                                        \
    assert_int_equal(got, code);                                                             \
  } while (0)

using Floats = std::vector<float>;
using Indices = std::vector<int64_t>;

inline cullkit::Context tested_context() {
  return device.device_type == kDLCUDA ? cullkit::Context::cuda() : cullkit::Context::cpu();
}

template <class T>
cullkit::Buffer<T> on_device(const cullkit::Context& owner, const std::vector<T>& values) {
  cullkit::Buffer<T> buffer(owner, values.size());
  buffer.copy_from(values.data(), values.size(), stream);
  assert_ok(cull_stream_wait(context, stream));
  return buffer;
}

int run_one_call_tests();
