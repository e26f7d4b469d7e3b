#include "dialects/onnx_unpool.h"

namespace cull::dialects {
namespace {

// Writes zeros from one axis of the output inwards, with no division.
template <class Bits, int kAxis = 0>
void clear(const StridedUnpool<int64_t>& problem, char* address) {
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
  // `strided` is a copy, which the stores cannot alias.
  with_narrowest(problem.strided, [&]<class Int, class Bits>(StridedUnpool<Int> strided, Bits) {
    clear<Bits>(problem.strided, strided.output.data);
    const auto count = static_cast<Int>(strided.of_input.count());
    for (Int source = 0; source < count; ++source) {
      const Int target = strided.target_of(source);
      if (target >= 0) strided.template write<Bits>(target, source);
    }
  });
}

}  // namespace cull::dialects
