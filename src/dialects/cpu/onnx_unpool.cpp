#include "dialects/onnx_unpool.h"

namespace cull::dialects {
namespace {

// Writes zeros from one axis of the output inwards, with no division.
template <class Bits, int kAxis = 0>
void clear(const StridedUnpool& problem, char* address) {
  if constexpr (kAxis == kUnpoolAxes) {
    *reinterpret_cast<Bits*>(address) = 0;
  } else {
    const int64_t stride = problem.output.stride[kAxis];
    for (int64_t i = 0, size = problem.of_output.of[kAxis].value(); i < size; ++i) {
      clear<Bits, kAxis + 1>(problem, address + i * stride);
    }
  }
}

}  // namespace

void run_cpu(const Device& device, const OnnxUnpool& problem) {
  if (problem.as_one_plane) return pool::run_cpu(device, *problem.as_one_plane);
  const StridedUnpool strided = problem.strided;  // a copy, which the stores cannot alias
  with_bits_of(strided.input.dtype, [&]<class Bits>(Bits) {
    clear<Bits>(strided, strided.output.data);
    for (int64_t source = 0, count = strided.of_input.count(); source < count; ++source) {
      const int64_t target = strided.target_of(source);
      if (target >= 0) strided.write<Bits>(target, source);
    }
  });
}

}  // namespace cull::dialects
