// The part of XLA's foreign function interface that the handler uses, at version 0.3. XLA only
// appends to these structs. Declaring them here spares every source build a copy of jaxlib, and
// bindings/python/tests/test_jax.py compares the two layouts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cull::xla {

inline constexpr int32_t kMajorVersion = 0;
inline constexpr int32_t kMinorVersion = 3;

struct Execution;
struct Failure;

enum class ExtensionKind : int32_t { kMetadata = 1 };
enum class AttributeKind : int32_t { kArray = 1, kScalar = 3, kText = 4 };
enum class FailureCode : int32_t { kInvalidArgument = 3, kResourceExhausted = 8, kInternal = 13 };

enum class Element : int32_t {
  kBool = 1,
  kInt8 = 2,
  kInt16 = 3,
  kInt32 = 4,
  kInt64 = 5,
  kUint8 = 6,
  kUint16 = 7,
  kUint32 = 8,
  kUint64 = 9,
  kFloat16 = 10,
  kFloat32 = 11,
  kFloat64 = 12,
  kBfloat16 = 16,
};

struct Extension {
  size_t size;
  ExtensionKind kind;
  Extension* next;
};

// What nearly every struct starts with.
struct Prefix {
  size_t size;
  Extension* extension = nullptr;
};

struct Version {
  Prefix prefix;
  int32_t major;
  int32_t minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

struct MetadataQuery {
  Extension extension;
  Metadata* answer;
};

struct Buffer {
  Prefix prefix;
  Element element;
  void* data;
  int64_t axes;
  int64_t* shape;
};

struct Buffers {
  Prefix prefix;
  int64_t count;
  const int32_t* kinds;
  Buffer* const* each;
};

struct Text {
  const char* first;
  size_t length;
};

struct Scalar {
  Element element;
  const void* value;
};

struct Array {
  Element element;
  size_t length;
  const void* first;
};

struct Attributes {
  Prefix prefix;
  int64_t count;
  const AttributeKind* kinds;
  const Text* const* names;
  const void* const* values;
};

struct FailureRequest {
  Prefix prefix{sizeof(FailureRequest)};
  const char* message = nullptr;
  FailureCode code = FailureCode::kInternal;
};

struct FailureText {
  Prefix prefix{sizeof(FailureText)};
  Failure* failure = nullptr;
  const char* message = nullptr;
  FailureCode code = FailureCode::kInternal;  // XLA writes it from version 0.4 on
};

struct FailureEnd {
  Prefix prefix{sizeof(FailureEnd)};
  Failure* failure = nullptr;
};

template <class Answer>
struct Query {
  Prefix prefix{sizeof(Query)};
  Execution* execution = nullptr;
  Answer answer{};
};

struct Allocation {
  Prefix prefix{sizeof(Allocation)};
  Execution* execution = nullptr;
  size_t bytes = 0;
  size_t alignment = 0;
  void* data = nullptr;
};

struct Release {
  Prefix prefix{sizeof(Release)};
  Execution* execution = nullptr;
  size_t bytes = 0;
  void* data = nullptr;
};

struct Api {
  Prefix prefix;
  Version version;
  const void* internal;
  Failure* (*make_failure)(FailureRequest*);
  void (*read_failure)(FailureText*);
  void (*end_failure)(FailureEnd*);
  const void* register_handler;
  Failure* (*get_stream)(Query<void*>*);
  std::array<const void*, 4> types_and_state;
  Failure* (*allocate)(Allocation*);
  Failure* (*release)(Release*);
  std::array<const void*, 6> threads_and_futures;
  Failure* (*get_device)(Query<int32_t>*);
};

struct Frame {
  Prefix prefix;
  const Api* api;
  Execution* execution;
  int32_t stage;
  Buffers operands;
  Buffers results;
  Attributes attributes;
};

}  // namespace cull::xla
