// Checks of one DLTensor argument. Every failure names the argument.
#pragma once

#include <cullkit/cullkit.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "core/view.h"
#include "core/workspace.h"

namespace cull {

struct DtypeSet {
  uint32_t members;  // a bit for each Dtype
  const char* description;
};

template <class... Dtypes>
constexpr uint32_t dtype_bits(Dtypes... dtypes) {
  return ((1U << static_cast<int>(dtypes)) | ...);
}

inline constexpr DtypeSet kFloats{
    dtype_bits(Dtype::kFloat16, Dtype::kBfloat16, Dtype::kFloat32, Dtype::kFloat64),
    "float16, bfloat16, float32 or float64"};
inline constexpr DtypeSet kIntegers{
    dtype_bits(Dtype::kInt8, Dtype::kInt16, Dtype::kInt32, Dtype::kInt64, Dtype::kUint8,
               Dtype::kUint16, Dtype::kUint32, Dtype::kUint64),
    "an integer type"};
inline constexpr DtypeSet kReals{kFloats.members | kIntegers.members,
                                 "float16, bfloat16, float32, float64 or an integer type"};
inline constexpr DtypeSet kRealsFrom8Bits{
    kReals.members | dtype_bits(Dtype::kFloat8E4m3, Dtype::kFloat8E5m2),
    "float8 (e4m3fn or e5m2), float16, bfloat16, float32, float64 or an integer type"};
inline constexpr DtypeSet kMasks{kIntegers.members | dtype_bits(Dtype::kBool),
                                 "bool or an integer type"};
inline constexpr DtypeSet kNumbers{kFloats.members | kMasks.members, "an integer or float type"};
inline constexpr DtypeSet kIndices{dtype_bits(Dtype::kInt32, Dtype::kInt64), "int32 or int64"};
inline constexpr DtypeSet kCounts{dtype_bits(Dtype::kInt32), "int32"};

inline constexpr int kMaxRank = CULL_MAX_AXES;

using Shape = std::span<const int64_t>;

std::string to_string(Shape shape);

// A half-open range of addresses.
struct Extent {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  [[nodiscard]] bool meets(Extent other) const {
    return begin < end && other.begin < other.end && begin < other.end && other.begin < end;
  }
};

class Tensor {
 public:
  // Checks what a query may read: the dtype and that the shape is well formed. Null is absent.
  Tensor(const char* name, const DLTensor* tensor, DtypeSet accepted);

  explicit operator bool() const { return tensor_ != nullptr; }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] Shape shape() const { return adopted_ ? Shape(sizes_.data(), rank_) : given_; }
  [[nodiscard]] Shape given_shape() const { return given_; }  // for messages
  [[nodiscard]] Dtype dtype() const { return dtype_; }

  void expect_present() const;
  void expect_dtype_of(const Tensor& other) const;
  void expect_shape(Shape expected) const;
  void expect_shape(std::initializer_list<int64_t> expected) const {
    expect_shape(Shape(expected));
  }
  void expect_rank(size_t rank, const char* axes) const;
  void expect_one_element() const;

  // Takes `wanted` as the shape if that means the same: the two differ only by axes of size 1, or
  // this is an empty list and `wanted` is empty too. An absent tensor fits any shape.
  bool adopt(Shape wanted);
  bool adopt(std::initializer_list<int64_t> wanted) { return adopt(Shape(wanted)); }

  // Adopts the shape, or fails.
  void conform(Shape expected) {
    if (!adopt(expected)) expect_shape(expected);
  }
  void conform(std::initializer_list<int64_t> expected) { conform(Shape(expected)); }

  // Whether the shape is what an empty list or table becomes: [0] or [0, 0].
  [[nodiscard]] bool is_empty_list() const;

  // Checks what only a run reads, and gives the addresses that the tensor spans.
  [[nodiscard]] Extent locate(DLDevice device) const;

  void expect_distinct_elements() const;

  // The tensor's axes become the view's, starting at first_axis. The view's other axes broadcast.
  template <int kAxes = 3>
  [[nodiscard]] ViewOf<kAxes> view(int first_axis) const {
    ViewOf<kAxes> made{.data = origin().data, .dtype = dtype_};
    write_strides(made.stride, first_axis);
    return made;
  }

  // A view of the first element, with no strides.
  [[nodiscard]] View origin() const;

  // The tensor may not be empty. An axis of size 1 has stride 0.
  [[nodiscard]] int64_t byte_stride(size_t axis) const;

  [[nodiscard]] bool empty() const;

 private:
  static constexpr size_t kMostAdoptedAxes = 5;

  [[nodiscard]] int64_t given_byte_stride(size_t axis) const;
  void write_strides(std::span<int64_t> strides, size_t first_axis) const;
  [[nodiscard]] int64_t element_bytes() const { return tensor_->dtype.bits / 8; }

  const char* name_;
  const DLTensor* tensor_;
  Shape given_;
  Dtype dtype_ = Dtype::kFloat32;
  bool adopted_ = false;
  uint8_t rank_ = 0;
  std::array<int64_t, kMostAdoptedAxes> sizes_{};
};

// Checks that a run can use its arguments: all are where `device` can reach them, and nothing
// that the run writes shares memory with anything else.
void check_memory(DLDevice device, std::span<const Tensor* const> inputs,
                  std::span<const Tensor* const> outputs, Workspace workspace);

inline void check_memory(DLDevice device, std::span<const Tensor* const> inputs,
                         std::initializer_list<const Tensor*> outputs, Workspace workspace) {
  check_memory(device, inputs, std::span(outputs), workspace);
}

inline void check_memory(DLDevice device, std::initializer_list<const Tensor*> inputs,
                         std::initializer_list<const Tensor*> outputs, Workspace workspace) {
  check_memory(device, std::span(inputs), outputs, workspace);
}

}  // namespace cull
