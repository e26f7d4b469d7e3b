#include "xla/frame.h"

#include <string>

#include "core/error.h"

namespace cull::xla {
namespace {

DLDataType dtype_of(Element element) {
  const auto of = [](uint8_t code, uint8_t bits) { return DLDataType{code, bits, 1}; };
  switch (element) {
    case Element::kBool: return of(CULL_DL_BOOL, 8);
    case Element::kInt8: return of(kDLInt, 8);
    case Element::kInt16: return of(kDLInt, 16);
    case Element::kInt32: return of(kDLInt, 32);
    case Element::kInt64: return of(kDLInt, 64);
    case Element::kUint8: return of(kDLUInt, 8);
    case Element::kUint16: return of(kDLUInt, 16);
    case Element::kUint32: return of(kDLUInt, 32);
    case Element::kUint64: return of(kDLUInt, 64);
    case Element::kFloat16: return of(kDLFloat, 16);
    case Element::kFloat32: return of(kDLFloat, 32);
    case Element::kFloat64: return of(kDLFloat, 64);
    case Element::kBfloat16: return of(kDLBfloat, 16);
  }
  fail(CULL_INVALID_DTYPE, "buffers: expected floats, integers or bools, got XLA's type ",
       static_cast<int32_t>(element));
}

template <class Value>
const Value& attribute(const Frame& frame, std::string_view name, AttributeKind kind) {
  const Attributes& all = frame.attributes;
  for (int64_t i = 0; i < all.count; ++i) {
    if (all.kinds[i] == kind && std::string_view(all.names[i]->first, all.names[i]->length) == name)
      return *static_cast<const Value*>(all.values[i]);
  }
  fail(CULL_INVALID_ARGUMENT, name, ": expected this attribute, got none of its type");
}

void check_int64(Element element, std::string_view name) {
  if (element != Element::kInt64) fail(CULL_INVALID_DTYPE, name, ": expected int64");
}

void discard(const Api& api, Failure* failure) {
  FailureEnd end{.failure = failure};
  api.end_failure(&end);
}

void check(const Api& api, Failure* failure, cull_status status, const char* action) {
  if (failure == nullptr) return;
  FailureText text{.failure = failure};
  api.read_failure(&text);
  const std::string reason = text.message;
  discard(api, failure);
  fail(status, "XLA failed ", action, ": ", reason);
}

}  // namespace

std::vector<DLTensor> tensors_of(const Frame& frame, DLDevice device) {
  std::vector<DLTensor> tensors;
  tensors.reserve(frame.operands.count + frame.results.count);
  for (const Buffers* buffers : {&frame.operands, &frame.results}) {
    for (const Buffer* buffer : std::span(buffers->each, buffers->count)) {
      tensors.push_back({buffer->data, device, static_cast<int32_t>(buffer->axes),
                         dtype_of(buffer->element), buffer->shape, nullptr, 0});
    }
  }
  return tensors;
}

std::string_view text_attribute(const Frame& frame, std::string_view name) {
  const auto& text = attribute<Text>(frame, name, AttributeKind::kText);
  return {text.first, text.length};
}

int64_t integer_attribute(const Frame& frame, std::string_view name) {
  const auto& scalar = attribute<Scalar>(frame, name, AttributeKind::kScalar);
  check_int64(scalar.element, name);
  return *static_cast<const int64_t*>(scalar.value);
}

std::span<const int64_t> integers_attribute(const Frame& frame, std::string_view name) {
  const auto& array = attribute<Array>(frame, name, AttributeKind::kArray);
  check_int64(array.element, name);
  return {static_cast<const int64_t*>(array.first), array.length};
}

int32_t gpu_of(const Frame& frame) {
  Query<int32_t> query{.execution = frame.execution};
  check(*frame.api, frame.api->get_device(&query), CULL_NO_DEVICE, "to name its GPU");
  return query.answer;
}

void* stream_of(const Frame& frame) {
  Query<void*> query{.execution = frame.execution};
  check(*frame.api, frame.api->get_stream(&query), CULL_NO_DEVICE, "to give its stream");
  return query.answer;
}

PoolMemory::PoolMemory(const Frame& frame, size_t bytes)
    : api_(*frame.api), allocation_{.execution = frame.execution, .bytes = bytes, .alignment = 16} {
  if (bytes == 0) return;
  check(api_, api_.allocate(&allocation_), CULL_OUT_OF_MEMORY, "to allocate a workspace");
}

PoolMemory::~PoolMemory() {
  if (allocation_.data == nullptr) return;
  Release release{
      .execution = allocation_.execution, .bytes = allocation_.bytes, .data = allocation_.data};
  if (Failure* failure = api_.release(&release)) discard(api_, failure);
}

}  // namespace cull::xla
