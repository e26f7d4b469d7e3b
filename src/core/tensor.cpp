#include "core/tensor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>

#include "core/error.h"

namespace cull {
namespace {

// A loop, since clang before 16 cannot compile libstdc++'s views.
bool equal_but_for_ones(Shape a, Shape b) {
  for (size_t i = 0, j = 0;; ++i, ++j) {
    while (i < a.size() && a[i] == 1) ++i;
    while (j < b.size() && b[j] == 1) ++j;
    if (i == a.size() || j == b.size()) return i == a.size() && j == b.size();
    if (a[i] != b[j]) return false;
  }
}

// No machine has this much address space, and sums of a few such spans cannot overflow.
constexpr int64_t kMaxSpan = int64_t{1} << 56;

std::optional<Dtype> classify(DLDataType type) {
  if (type.lanes != 1 || !std::has_single_bit(type.bits) || type.bits < 8 || type.bits > 64) {
    return std::nullopt;
  }
  const int log_bytes = std::countr_zero(type.bits) - 3;
  switch (type.code) {
    case kDLInt: return static_cast<Dtype>(static_cast<int>(Dtype::kInt8) + log_bytes);
    case kDLUInt: return static_cast<Dtype>(static_cast<int>(Dtype::kUint8) + log_bytes);
    case kDLFloat:
      if (type.bits == 16) return Dtype::kFloat16;
      if (type.bits == 32) return Dtype::kFloat32;
      if (type.bits == 64) return Dtype::kFloat64;
      return std::nullopt;
    case kDLBfloat: return type.bits == 16 ? std::optional(Dtype::kBfloat16) : std::nullopt;
    case CULL_DL_BOOL: return type.bits == 8 ? std::optional(Dtype::kBool) : std::nullopt;
    case CULL_DL_FLOAT8_E4M3FN:
      return type.bits == 8 ? std::optional(Dtype::kFloat8E4m3) : std::nullopt;
    case CULL_DL_FLOAT8_E5M2:
      return type.bits == 8 ? std::optional(Dtype::kFloat8E5m2) : std::nullopt;
    default: return std::nullopt;
  }
}

std::string describe(DLDataType type) {
  constexpr std::array kNames{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string bits = std::to_string(type.bits);
  const std::string scalar =
      type.code < kNames.size()
          ? kNames[type.code] + bits
          : "DLPack type code " + std::to_string(type.code) + " of " + bits + " bits";
  return type.lanes == 1 ? scalar : scalar + " in " + std::to_string(type.lanes) + " lanes";
}

// Read as an integer, since a caller's newer DLPack has values that our enum may not hold.
int32_t type_of(const DLDevice& device) { return std::bit_cast<std::array<int32_t, 2>>(device)[0]; }

std::string describe(const DLDevice& device) {
  if (type_of(device) == kDLCPU) return "the CPU";
  if (type_of(device) == kDLCUDA) return "cuda:" + std::to_string(device.device_id);
  return "DLPack device type " + std::to_string(type_of(device));
}

bool can_reach(const DLDevice& device, const DLDevice& memory) {
  const int32_t type = type_of(memory);
  if (type == kDLCUDAHost || type == kDLCUDAManaged) return true;
  return type == type_of(device) && (type == kDLCPU || memory.device_id == device.device_id);
}

bool has_no_element(Shape shape) { return std::ranges::find(shape, 0) != shape.end(); }

}  // namespace

void fail_on_unknown_dtype(Dtype dtype) {
  fail(CULL_INTERNAL_ERROR, "no code here takes dtype number ", static_cast<int>(dtype));
}

std::string to_string(Shape shape) {
  std::string text = "[";
  for (const int64_t size : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(size);
  return text + "]";
}

Tensor::Tensor(const char* name, const DLTensor* tensor, DtypeSet accepted)
    : name_(name), tensor_(tensor) {
  if (tensor == nullptr) return;
  const std::optional<Dtype> dtype = classify(tensor->dtype);
  if (!dtype || (accepted.members & dtype_bits(*dtype)) == 0) {
    fail(CULL_INVALID_DTYPE, name, ": expected ", accepted.description, ", got ",
         describe(tensor->dtype));
  }
  dtype_ = *dtype;
  if (tensor->ndim < 0 || tensor->ndim > kMaxRank) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected 0 to ", kMaxRank, " axes, got ", tensor->ndim);
  }
  if (tensor->ndim > 0 && tensor->shape == nullptr) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected a shape, got NULL");
  }
  given_ = Shape(tensor->shape, static_cast<size_t>(tensor->ndim));
  if (std::ranges::any_of(given_, [](int64_t size) { return size < 0; })) {
    fail(CULL_INVALID_ARGUMENT, name, ": expected no negative size, got ", to_string(given_));
  }
}

void Tensor::expect_present() const {
  if (tensor_ == nullptr) fail(CULL_INVALID_ARGUMENT, name_, ": expected a tensor, got NULL");
}

void Tensor::expect_dtype_of(const Tensor& other) const {
  if (tensor_ != nullptr && dtype_ != other.dtype_) {
    fail(CULL_INVALID_DTYPE, name_, ": expected ", describe(other.tensor_->dtype), " like ",
         other.name_, ", got ", describe(tensor_->dtype));
  }
}

void Tensor::expect_shape(Shape expected) const {
  if (tensor_ != nullptr && !std::ranges::equal(shape(), expected)) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected shape ", to_string(expected), ", got ",
         to_string(given_));
  }
}

void Tensor::expect_rank(size_t rank, const char* axes) const {
  expect_present();
  if (shape().size() != rank) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected shape ", axes, ", got ", to_string(given_));
  }
}

void Tensor::expect_one_element() const {
  if (std::ranges::any_of(given_, [](int64_t size) { return size != 1; })) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected one element, got shape ", to_string(given_));
  }
}

bool Tensor::adopt(Shape wanted) {
  if (tensor_ == nullptr || std::ranges::equal(shape(), wanted)) return true;
  const bool alike =
      equal_but_for_ones(given_, wanted) || (is_empty_list() && has_no_element(wanted));
  if (!alike || wanted.size() > sizes_.size()) return false;
  std::ranges::copy(wanted, sizes_.begin());
  rank_ = static_cast<uint8_t>(wanted.size());
  adopted_ = true;
  return true;
}

bool Tensor::is_empty_list() const {
  return (given_.size() == 1 || given_.size() == 2) && given_.front() == 0 && given_.back() == 0;
}

bool Tensor::empty() const { return has_no_element(given_); }

int64_t Tensor::byte_stride(size_t axis) const {
  if (!adopted_) return given_byte_stride(axis);
  if (sizes_.at(axis) == 1) return 0;
  // The axes that are longer than 1 are in the same order in both shapes.
  auto longer_before = std::ranges::count_if(shape().first(axis), [](auto n) { return n != 1; });
  size_t given_axis = 0;
  while (given_[given_axis] == 1 || longer_before-- > 0) ++given_axis;
  return given_byte_stride(given_axis);
}

int64_t Tensor::given_byte_stride(size_t axis) const {
  if (given_[axis] == 1) return 0;  // a producer may give such an axis any stride
  int64_t stride = element_bytes();
  bool overflow = false;
  if (tensor_->strides != nullptr) {
    overflow = __builtin_mul_overflow(stride, tensor_->strides[axis], &stride);
  } else {
    for (const int64_t size : given_.subspan(axis + 1)) {
      overflow |= __builtin_mul_overflow(stride, size, &stride);
    }
  }
  int64_t span = 0;
  overflow |= __builtin_mul_overflow(stride, given_[axis] - 1, &span);
  if (overflow || span > kMaxSpan || span < -kMaxSpan) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected axis ", axis,
         " to span at most 2^56 bytes, but its size and stride give more");
  }
  return stride;
}

Extent Tensor::locate(DLDevice device) const {
  if (tensor_ == nullptr) return {};
  if (!can_reach(device, tensor_->device)) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected a tensor on ", describe(device), ", got one on ",
         describe(tensor_->device));
  }
  if (empty()) return {};
  if (tensor_->data == nullptr) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected data for shape ", to_string(given_),
         ", got NULL");
  }
  const uintptr_t first = reinterpret_cast<uintptr_t>(tensor_->data) + tensor_->byte_offset;
  if (const uintptr_t excess = first & (element_bytes() - 1); excess != 0) {
    fail(CULL_INVALID_ARGUMENT, name_, ": expected an address aligned to ", element_bytes(),
         " bytes, got one that is off by ", excess);
  }
  Extent extent{first, first + element_bytes()};
  for (size_t axis = 0; axis < given_.size(); ++axis) {
    const int64_t span = given_byte_stride(axis) * (given_[axis] - 1);
    (span < 0 ? extent.begin : extent.end) += span;
  }
  return extent;
}

void Tensor::expect_distinct_elements() const {
  if (empty()) return;
  for (size_t axis = 0; axis < given_.size(); ++axis) {
    if (given_[axis] == 1) continue;
    // One step along this axis must clear everything that the finer axes span.
    const int64_t step = std::abs(given_byte_stride(axis));
    int64_t finer_span = element_bytes();
    for (size_t other = 0; other < given_.size(); ++other) {
      const int64_t other_step = std::abs(given_byte_stride(other));
      if (other != axis && other_step <= step) finer_span += other_step * (given_[other] - 1);
    }
    if (step < finer_span) {
      fail(CULL_INVALID_ARGUMENT, name_,
           ": expected an output with distinct elements, got strides ",
           to_string(Shape(tensor_->strides, given_.size())), " for shape ", to_string(given_));
    }
  }
}

View Tensor::origin() const {
  View view{.dtype = dtype_};
  if (tensor_ != nullptr && !empty()) {
    view.data = static_cast<char*>(tensor_->data) + tensor_->byte_offset;
  }
  return view;
}

void Tensor::write_strides(std::span<int64_t> strides, size_t first_axis) const {
  if (tensor_ == nullptr) return;
  if (first_axis + shape().size() > strides.size()) {
    fail(CULL_INTERNAL_ERROR, name_, ": a view of ", strides.size(), " axes cannot hold shape ",
         to_string(given_), " from its axis ", first_axis);
  }
  if (empty()) return;
  for (size_t axis = 0; axis < shape().size(); ++axis) {
    strides[first_axis + axis] = byte_stride(axis);
  }
}

void check_memory(DLDevice device, std::span<const Tensor* const> inputs,
                  std::span<const Tensor* const> outputs, Workspace workspace) {
  struct Written {
    const char* name;
    Extent extent;
  };
  constexpr size_t kMaxWritten = 16;
  const auto scratch = reinterpret_cast<uintptr_t>(workspace.data);
  std::array<Written, kMaxWritten> written{
      {{"workspace", {scratch, scratch == 0 ? 0 : scratch + workspace.bytes}}}};
  size_t count = 1;
  const auto locate_apart = [&](const Tensor& tensor) {
    const Extent extent = tensor.locate(device);
    for (const Written& other : std::span(written).first(count)) {
      if (extent.meets(other.extent)) {
        fail(CULL_INVALID_ARGUMENT, other.name, ": expected memory of its own, but it overlaps ",
             tensor.name(), ": their address ranges meet, even if their elements do not");
      }
    }
    return extent;
  };
  for (const Tensor* output : outputs) {
    const Extent extent = locate_apart(*output);
    output->expect_distinct_elements();
    written.at(count++) = {output->name(), extent};
  }
  for (const Tensor* input : inputs) locate_apart(*input);
}

}  // namespace cull
