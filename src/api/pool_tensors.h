// What pooling and unpooling check and bind alike: tensors of [N, C, spatial axes].
#pragma once

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/tensor.h"
#include "pool/pool.h"

namespace cull::pool {

inline constexpr size_t kLeadingAxes = 2;

inline constexpr DtypeSet kMaxDtypes{kFloats.members | dtype_bits(Dtype::kInt8, Dtype::kUint8),
                                     "float16, bfloat16, float32, float64, int8 or uint8"};

inline void check_element_limit(const char* name, Shape shape) {
  int64_t room = kMaxElements;
  for (const int64_t size : shape) room /= std::max<int64_t>(size, 1);
  if (room == 0) {
    fail(CULL_UNSUPPORTED, name, ": expected at most 2^40 elements, got shape ", to_string(shape));
  }
}

inline void check_rank(const Tensor& planes, int32_t spatial_axes) {
  if (planes.shape().size() != kLeadingAxes + spatial_axes) {
    fail(CULL_INVALID_ARGUMENT, planes.name(), ": expected N, C and ", spatial_axes,
         " spatial axes, got shape ", to_string(planes.shape()));
  }
}

// The values that unpooling spreads out, or their gradients, and their indices.
inline void check_unpooled(const Tensor& values, const Tensor& indices) {
  values.expect_present();
  const Shape shape = values.shape();
  if (shape.size() <= kLeadingAxes || shape.size() > kLeadingAxes + kSpatialAxes) {
    fail(CULL_INVALID_ARGUMENT, values.name(),
         ": expected N, C and 1 to 3 spatial axes, got shape ", to_string(shape));
  }
  indices.expect_present();
  indices.expect_shape(shape);
  check_element_limit(values.name(), shape);
  int64_t plane = 1;
  for (size_t axis = 0; axis < shape.size() - kLeadingAxes; ++axis) {
    plane *= shape[kLeadingAxes + axis];
    if (plane == 0) {
      fail(CULL_INVALID_ARGUMENT, values.name(), ": expected an element on spatial axis ", axis,
           ", got shape ", to_string(shape));
    }
  }
  if (plane > UINT32_MAX) {
    fail(CULL_UNSUPPORTED, values.name(), ": expected planes of under 2^32 elements, got shape ",
         to_string(shape));
  }
}

enum class Side : uint8_t { kFull, kPooled };

// The shape of a problem's tensors on one side.
class PlanesShape {
 public:
  PlanesShape(const Problem& problem, size_t rank, Side side)
      : sizes_{problem.batch, problem.channels}, rank_(rank) {
    for (size_t axis = kLeadingAxes; axis < rank; ++axis) {
      const Axis<int64_t>& along = problem.axes[axis + kSpatialAxes - rank];
      sizes_.at(axis) = side == Side::kFull ? along.input() : along.output();
    }
  }

  [[nodiscard]] const int64_t* begin() const { return sizes_.data(); }
  [[nodiscard]] const int64_t* end() const { return sizes_.data() + rank_; }

 private:
  std::array<int64_t, kLeadingAxes + kSpatialAxes> sizes_;
  size_t rank_;
};

// Gives the problem tensors that passed every check, and says whether there is anything to write.
inline bool bind(Problem& problem, const Tensor& full, const Tensor& pooled,
                 const Tensor& indices) {
  if (problem.empty()) return false;
  const auto operand_of = [](const Tensor& tensor) {
    if (!tensor) return Operand{};
    Operand operand{tensor.origin().data, tensor.byte_stride(0), tensor.byte_stride(1)};
    const size_t rank = tensor.shape().size();
    for (size_t axis = kLeadingAxes; axis < rank; ++axis) {
      operand.stride[axis + kSpatialAxes - rank] = tensor.byte_stride(axis);
    }
    return operand;
  };
  problem.full = operand_of(full);
  problem.pooled = operand_of(pooled);
  problem.indices = operand_of(indices);
  problem.dtype = full.dtype();
  problem.int64_indices = indices.dtype() == Dtype::kInt64;
  arrange(problem);
  return true;
}

}  // namespace cull::pool
