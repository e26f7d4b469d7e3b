// One custom call's buffers, attributes, stream and memory, in the library's terms.
#pragma once

#include <cullkit/cullkit.h>

#include <span>
#include <string_view>
#include <vector>

#include "xla/abi.h"

namespace cull::xla {

// The operands and then the results. XLA's buffers are row-major.
std::vector<DLTensor> tensors_of(const Frame& frame, DLDevice device);

// Each fails unless the call has that attribute, of that type.
std::string_view text_attribute(const Frame& frame, std::string_view name);
int64_t integer_attribute(const Frame& frame, std::string_view name);
std::span<const int64_t> integers_attribute(const Frame& frame, std::string_view name);

// These are for a call on a GPU.
int32_t gpu_of(const Frame& frame);
void* stream_of(const Frame& frame);

// Memory from XLA's pool. The pool follows the stream's order, so queued work may outlive this.
class PoolMemory {
 public:
  PoolMemory(const Frame& frame, size_t bytes);
  PoolMemory(const PoolMemory&) = delete;
  PoolMemory& operator=(const PoolMemory&) = delete;
  ~PoolMemory();

  [[nodiscard]] void* data() const { return allocation_.data; }

 private:
  const Api& api_;
  Allocation allocation_;
};

}  // namespace cull::xla
