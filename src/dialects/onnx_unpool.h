// A checked problem of ONNX's MaxUnpool, whose indices run over a whole tensor.
#pragma once

#include <algorithm>
#include <optional>

#include "core/divisor.h"
#include "pool/pool.h"

namespace cull::dialects {

// N, C and three spatial axes. An axis that the tensors lack has size 1.
inline constexpr int kUnpoolAxes = 5;

template <class Int>
struct Sizes {
  DivisorOf<Int> of[kUnpoolAxes];

  [[nodiscard]] CULL_HOST_DEVICE int64_t count() const {
    int64_t count = 1;
    for (const auto& size : of) count *= size.value();
    return count;
  }

  // The element at a row-major position in a tensor of these sizes.
  [[nodiscard]] CULL_HOST_DEVICE Element element(const ViewOf<kUnpoolAxes>& view,
                                                 Int position) const {
    char* address = view.data;
    for (int axis = kUnpoolAxes - 1; axis > 0; --axis) {
      address += take_digit(position, of[axis]) * view.stride[axis];
    }
    return {address + position * view.stride[0], view.dtype};
  }
};

// The general case, for any strides.
template <class Int>
struct StridedUnpool {
  Sizes<Int> of_input, indexed, of_output;
  ViewOf<kUnpoolAxes> input, indices, output;

  // The position in the output of the input at this position, or -1 if it has none.
  [[nodiscard]] CULL_HOST_DEVICE Int target_of(Int position) const {
    const int64_t given = of_input.element(indices, position).integer();
    if (given < 0 || given >= indexed.count()) return -1;
    auto index = static_cast<Int>(given);
    Int target = 0;
    Int step = 1;
    for (int axis = kUnpoolAxes - 1; axis >= 0; --axis) {
      const auto size = static_cast<Int>(of_output.of[axis].value());
      const Int place = take_digit(index, indexed.of[axis]);
      if (place >= size) return -1;
      target += place * step;
      step *= size;
    }
    return target;
  }

  template <class Bits>
  [[nodiscard]] CULL_HOST_DEVICE Bits input_at(Int position) const {
    return of_input.element(input, position).template as<Bits>();
  }

  template <class Bits>
  [[nodiscard]] CULL_HOST_DEVICE Bits& output_at(Int position) const {
    return of_output.element(output, position).template as<Bits>();
  }
};

// Calls body with the problem, counted in 32 bits if it fits, and a value as wide as its elements.
template <class Body>
void with_narrowest(const StridedUnpool<int64_t>& wide, const Body& body) {
  const auto narrowed = [](const Sizes<int64_t>& sizes) {
    Sizes<int32_t> narrow{};
    for (int axis = 0; axis < kUnpoolAxes; ++axis)
      narrow.of[axis] = Divisor(sizes.of[axis].value());
    return narrow;
  };
  with_bits_of(wide.input.dtype, [&](auto bits) {
    if (std::max({wide.of_input.count(), wide.indexed.count(), wide.of_output.count()}) >
        INT32_MAX) {
      return body(wide, bits);
    }
    body(StridedUnpool<int32_t>{narrowed(wide.of_input), narrowed(wide.indexed),
                                narrowed(wide.of_output), wide.input, wide.indices, wide.output},
         bits);
  });
}

struct OnnxUnpool {
  StridedUnpool<int64_t> strided;
  int64_t input_plane = 1;  // elements
  int first_axis = 0;       // N, after those that the tensors lack
  // Row-major tensors whose indices count in the output are one plane to pooling's own unpooling.
  std::optional<pool::Unpooling> as_one_plane;
};

// The runs take problems with at least one element.
void run_cpu(const Device& device, const OnnxUnpool& problem);

size_t cuda_workspace_size(const Device& device, const OnnxUnpool& problem);
void run_cuda(const Device& device, const OnnxUnpool& problem, Workspace workspace, void* stream);

}  // namespace cull::dialects
