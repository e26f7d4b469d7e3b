// Records the calls that the oracle tests make on the CPU, so that they can be repeated elsewhere
// or spoiled. Every operator's functions have the same form, which lets one piece of code serve
// all.
#pragma once

#include <cullkit/cullkit.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

extern "C" {
#include "stress/cases.h"
}

struct Operator {
  const char* name;
  size_t first_output;  // among the fields of its tensors
  cull_status (*create)(const cull_context*, const void* options, void** handle);
  void (*destroy)(void* handle);
  cull_status (*output_shape)(const void* handle, const void* tensors, int32_t*, int64_t*);
  cull_status (*workspace_size)(const void* handle, const void* tensors, size_t*);
  cull_status (*run)(const void* handle, const void* tensors, void* workspace, size_t,
                     void* stream);
};

// Each backward pass counts as one, and has no output_shape.
std::span<const Operator* const> all_operators();

using Bytes = std::vector<char>;

struct Field {
  DLDataType dtype{};
  std::vector<int64_t> shape, strides;  // strides are always given
  uint64_t byte_offset = 0;
  Bytes before, after;  // from `data` to the tensor's end

  [[nodiscard]] int64_t element_bytes() const { return dtype.bits / 8; }
  [[nodiscard]] DLTensor at(void* data, DLDevice device) const;
};

std::vector<int64_t> row_major_strides(const std::vector<int64_t>& shape);

struct Recording {
  const Operator* op;
  Bytes options;
  std::vector<std::optional<Field>> fields;

  // Whether the header lets it depend on the device and the layout.
  [[nodiscard]] bool sums() const;

  // Whether two results may both be right for that element type.
  [[nodiscard]] bool agree(DLDataType dtype, const char* a, const char* b) const;
};

// Runs one random problem of a random operator. The harness's device must be the CPU.
std::vector<Recording> record_random_case(Random& random, int most);
