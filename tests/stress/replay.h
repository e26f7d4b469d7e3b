// Repeats a recorded call on any device. Failures are thrown, so that any thread may replay.
#pragma once

#include <memory>
#include <stdexcept>

#include "stress/recording.h"

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

inline void require_ok(cull_status status) {
  if (status != CULL_OK) throw std::runtime_error(cull_last_error());
}

using Handle = std::unique_ptr<void, void (*)(void*)>;

Handle create_operator(const cull_context* context, const Recording& call);

// A stream, and memory for one call at a time.
class Replayer {
 public:
  Replayer(const cull_context* context, DLDevice device);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  ~Replayer();

  // Puts the call's tensors on the device, as they were before the call, which must outlive the
  // replay.
  void load(const Recording& call, const void* handle);

  [[nodiscard]] cull_status run() const { return run_with(workspace_.data, workspace_bytes); }
  [[nodiscard]] cull_status run_with(void* workspace, size_t bytes) const;
  [[nodiscard]] cull_status run_short_of_workspace() const {
    return run_with(workspace_.data, workspace_bytes - 1);
  }

  // Both checks wait for the stream, and also cover the inputs and the gaps.
  void require_result() { require_contents(&Field::after); }
  void require_untouched() { require_contents(&Field::before); }

  void* stream = nullptr;
  size_t workspace_bytes = 0;

 private:
  struct Buffer {
    void* data = nullptr;
    size_t bytes = 0;
  };

  void reserve(Buffer& buffer, size_t bytes);
  void require_contents(Bytes Field::* expected);

  const cull_context* context_;
  DLDevice device_;
  Buffer memory_, workspace_;
  const Recording* call_ = nullptr;
  const void* handle_ = nullptr;
  Bytes image_;
  std::vector<size_t> starts_;
  std::vector<DLTensor> tensors_;
  std::vector<uintptr_t> arguments_;
};
