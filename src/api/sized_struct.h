// Structs that start with their own size, so that they can grow between releases.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "core/error.h"

namespace cull {

inline void check_struct_size(size_t size, const char* name) {
  // Every struct is a whole number of 8-byte words; the ceiling catches an uninitialised size.
  constexpr size_t kWord = 8;
  constexpr size_t kCeiling = 4096;
  if (size == 0 || size % kWord != 0 || size > kCeiling) {
    fail(CULL_INVALID_ARGUMENT, name, ".struct_size: expected the size of the struct, got ", size);
  }
}

template <class Struct>
void write_defaults(Struct* target, size_t size, const Struct& defaults) {
  required(target, "options");
  check_struct_size(size, "options");
  std::memset(static_cast<void*>(target), 0, size);
  std::memcpy(target, &defaults, std::min(size, sizeof(Struct)));
  target->struct_size = size;
}

// The caller's fields over the defaults. Null gives the defaults.
template <class Struct>
Struct read_struct(const Struct* given, Struct defaults, const char* name) {
  if (given == nullptr) return defaults;
  const size_t size = given->struct_size;
  check_struct_size(size, name);
  const size_t known = std::min(size, sizeof(Struct));
  const auto unknown = std::span(reinterpret_cast<const char*>(given), size).subspan(known);
  if (std::ranges::any_of(unknown, [](char byte) { return byte != 0; })) {
    fail(CULL_UNSUPPORTED, name, ": expected nothing past the ", known,
         " bytes that this version knows, got a field that is set");
  }
  std::memcpy(&defaults, given, known);
  return defaults;
}

}  // namespace cull
