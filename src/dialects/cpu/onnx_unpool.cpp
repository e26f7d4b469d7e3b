// ONNX's MaxUnpool on the CPU. If each index is in its own plane, as a MaxPool's
// are, pooling's unpooling serves. Otherwise threads find the targets of some planes at a time, and
// one thread then writes in order, so the last wins.
#include "dialects/onnx_unpool.h"

#include <atomic>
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

// Nothing, if the indices count in another shape than the output's.
std::optional<pool::Unpooling> as_planes(const OnnxUnpool& problem) {
  const StridedUnpool<int64_t>& strided = problem.strided;
  const int first = problem.first_axis;
  const auto operand_of = [first](const ViewOf<kUnpoolAxes>& view) {
    pool::Operand operand{view.data, view.stride[first], view.stride[first + 1]};
    std::copy(view.stride + first + 2, view.stride + kUnpoolAxes, operand.stride + first);
    return operand;
  };
  for (int axis = 0; axis < kUnpoolAxes; ++axis) {
    if (strided.indexed.of[axis].value() != strided.of_output.of[axis].value()) return {};
  }
  pool::Unpooling planes;
  planes.batch = strided.of_input.of[first].value();
  planes.channels = strided.of_input.of[first + 1].value();
  for (int axis = first; axis < pool::kSpatialAxes; ++axis) {
    planes.axes[axis].by_input = strided.of_output.of[2 + axis];
    planes.axes[axis].by_output = strided.of_input.of[2 + axis];
  }
  planes.full = operand_of(strided.output);
  planes.pooled = operand_of(strided.input);
  planes.indices = operand_of(strided.indices);
  planes.dtype = strided.input.dtype;
  planes.int64_indices = strided.indices.dtype == Dtype::kInt64;
  planes.numbering.channel_step = planes.full_plane();
  planes.numbering.batch_step = planes.channels * planes.full_plane();
  pool::arrange(planes);
  return planes;
}

bool has_stray_index(const CpuDevice& cpu, const pool::Problem& planes) {
  constexpr int64_t kChannelsAtOnce = 64;
  const int64_t rows = planes.axes[pool::kHeight].output(),
                columns = planes.axes[pool::kWidth].output();
  const int64_t rows_in_item = planes.axes[pool::kDepth].output() * rows;
  const int64_t elements = planes.batch * planes.channels * planes.pooled_plane();
  std::atomic<bool> found = false;
  cpu.parallel_for(planes.batch * rows_in_item, elements / kElementsWorthAThread,
                   [&](int64_t line, int64_t end) {
                     const auto plane = static_cast<uint64_t>(planes.full_plane());
                     bool strays = false;
                     for (; line < end; ++line) {
                       const int64_t item = line / rows_in_item, row = line % rows_in_item;
                       for (int64_t first = 0; first < planes.channels; first += kChannelsAtOnce) {
                         const int64_t last = std::min(first + kChannelsAtOnce, planes.channels);
                         for (int64_t column = 0; column < columns; ++column) {
                           const char* const indices =
                               planes.indices.at(item, 0, row / rows, row % rows, column);
                           for (int64_t channel = first; channel < last; ++channel) {
                             const uint64_t index = planes.read_index(
                                 indices + channel * planes.indices.channel_stride);
                             strays |= index - planes.first_index(item, channel) >= plane;
                           }
                         }
                       }
                     }
                     if (strays) found = true;
                   });
  return found;
}

}  // namespace

void run_cpu(const Device& device, const OnnxUnpool& problem) {
  const auto& cpu = static_cast<const CpuDevice&>(device);
  if (const auto planes = as_planes(problem); planes && !has_stray_index(cpu, *planes)) {
    return pool::run_cpu(device, *planes);
  }
  if (problem.as_one_plane) return pool::run_cpu(device, *problem.as_one_plane);
  with_narrowest(problem.strided, [&]<class Bits>(const auto& strided, Bits) {
    clear<Bits>(problem.strided, strided.output.data);
    scatter<Bits>(cpu, strided, problem.input_plane);
  });
}

}  // namespace cull::dialects
