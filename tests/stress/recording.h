// Records the calls that the oracle tests make on the CPU, so that they can be repeated elsewhere
// or spoiled.
#pragma once

#include <cullkit/cullkit.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

extern "C" {
#include "stress/cases.h"
#include "support/operators.h"
}

inline std::span<const Operator> all_operators() { return {OPERATORS, OPERATOR_COUNT}; }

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
  std::vector<std::optional<Field>> fields;  // one for each of the operator's slots

  [[nodiscard]] bool is_output(size_t field) const { return op->slots[field].is_output != 0; }

  // Whether the header lets the result depend on the device and the layout.
  [[nodiscard]] bool sums() const;

  // Whether the header leaves open the sign of a zero result.
  [[nodiscard]] bool takes_either_zero() const;

  // Whether the header lets the call leave part of that output as it was.
  [[nodiscard]] bool skips_padding(size_t field) const;

  // Whether two results may both be right for that element type.
  [[nodiscard]] bool agree(DLDataType dtype, const char* a, const char* b) const;
};

// Runs one random problem of a random operator. The harness's device must be the CPU.
std::vector<Recording> record_random_case(Random& random, int most);
