// A checked problem of ONNX's MaxUnpool, whose indices run over a whole tensor.
#pragma once

#include <optional>

#include "core/divisor.h"
#include "pool/pool.h"

namespace cull::dialects {

// N, C and three spatial axes. An axis that the tensors lack has size 1.
inline constexpr int kUnpoolAxes = 5;

struct Sizes {
  WideDivisor of[kUnpoolAxes];

  [[nodiscard]] CULL_HOST_DEVICE int64_t count() const {
    int64_t count = 1;
    for (const WideDivisor& size : of) count *= size.value();
    return count;
  }

  // The element at a row-major position in a tensor of these sizes.
  [[nodiscard]] CULL_HOST_DEVICE Element element(const ViewOf<kUnpoolAxes>& view,
                                                 int64_t position) const {
    char* address = view.data;
    for (int axis = kUnpoolAxes - 1; axis >= 0; --axis) {
      address += take_digit(position, of[axis]) * view.stride[axis];
    }
    return {address, view.dtype};
  }
};

// The general case, for any strides.
struct StridedUnpool {
  Sizes of_input, indexed, of_output;
  ViewOf<kUnpoolAxes> input, indices, output;

  // The position in the output of the input at this position, or -1 if it has none.
  [[nodiscard]] CULL_HOST_DEVICE int64_t target_of(int64_t position) const {
    int64_t index = of_input.element(indices, position).integer();
    if (index < 0 || index >= indexed.count()) return -1;
    int64_t target = 0;
    int64_t step = 1;
    for (int axis = kUnpoolAxes - 1; axis >= 0; --axis) {
      const int64_t place = take_digit(index, indexed.of[axis]);
      if (place >= of_output.of[axis].value()) return -1;
      target += place * step;
      step *= of_output.of[axis].value();
    }
    return target;
  }

  // A source of -1 writes 0.
  template <class Bits>
  CULL_HOST_DEVICE void write(int64_t target, int64_t source) const {
    of_output.element(output, target).as<Bits>() =
        source < 0 ? Bits{0} : of_input.element(input, source).as<Bits>();
  }
};

struct OnnxUnpool {
  StridedUnpool strided;
  // Row-major tensors whose indices count in the output are one plane to pooling's own unpooling.
  std::optional<pool::Unpooling> as_one_plane;
};

// The runs take problems with at least one element.
void run_cpu(const Device& device, const OnnxUnpool& problem);

size_t cuda_workspace_size(const Device& device, const OnnxUnpool& problem);
void run_cuda(const Device& device, const OnnxUnpool& problem, Workspace workspace, void* stream);

}  // namespace cull::dialects
