// ONNX's MaxUnpool of strided tensors on the CPU. Threads find the targets of some planes at a
// time, reading across them as suits channels-last. One thread then writes in order, so the last
// wins.
#include "dialects/onnx_unpool.h"

#include <cstring>
#include <memory>

#include "core/cpu/device.h"

namespace cull::dialects {
namespace {

constexpr int64_t kPlanesAtOnce = 16;
constexpr int64_t kElementsWorthAThread = 1 << 15;

// Writes zeros from one axis of the output inwards.
template <class Bits, int kAxis = 0>
void clear(const StridedUnpool<int64_t>& problem, char* address) {
  const int64_t stride = problem.output.stride[kAxis];
  const int64_t size = problem.of_output.of[kAxis].value();
  if constexpr (kAxis + 1 < kUnpoolAxes) {
    for (int64_t i = 0; i < size; ++i) clear<Bits, kAxis + 1>(problem, address + i * stride);
  } else if (stride == sizeof(Bits)) {
    std::memset(address, 0, size * sizeof(Bits));
  } else {
    for (int64_t i = 0; i < size; ++i) *reinterpret_cast<Bits*>(address + i * stride) = 0;
  }
}

template <class Bits, class Int>
void scatter(const CpuDevice& cpu, const StridedUnpool<Int>& shared, int64_t plane) {
  struct Move {
    Bits* target;  // null if there is none
    Bits value;
  };
  const int64_t count = shared.of_input.count();
  const int64_t most = std::min(count, kPlanesAtOnce * plane);
  const auto moves = std::make_unique_for_overwrite<Move[]>(most);
  for (int64_t start = 0; start < count; start += most) {
    const int64_t length = std::min(most, count - start);
    cpu.parallel_for(plane, length / kElementsWorthAThread, [&](int64_t first, int64_t end) {
      const StridedUnpool<Int> own = shared;  // a copy, which the stores cannot alias
      for (; first < end; ++first) {
        for (int64_t i = first; i < length; i += plane) {
          const auto source = static_cast<Int>(start + i);
          const Int target = own.target_of(source);
          moves[i] = {target < 0 ? nullptr : &own.template output_at<Bits>(target),
                      own.template input_at<Bits>(source)};
        }
      }
    });
    for (int64_t i = 0; i < length; ++i) {
      if (moves[i].target != nullptr) *moves[i].target = moves[i].value;
    }
  }
}

}  // namespace

void run_cpu(const Device& device, const OnnxUnpool& problem) {
  if (problem.as_one_plane) return pool::run_cpu(device, *problem.as_one_plane);
  with_narrowest(problem.strided, [&]<class Bits>(const auto& strided, Bits) {
    clear<Bits>(problem.strided, strided.output.data);
    scatter<Bits>(static_cast<const CpuDevice&>(device), strided, problem.input_plane);
  });
}

}  // namespace cull::dialects
