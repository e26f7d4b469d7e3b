// A checked pooling or unpooling problem, and the back ends that solve it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/device.h"
#include "core/view.h"
#include "core/workspace.h"
#include "pool/axis.h"

namespace cull::pool {

inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// Every problem has all three axes. An axis that the tensors lack has size 1.
enum SpatialAxis { kDepth, kHeight, kWidth, kSpatialAxes };

// Strides are in bytes.
struct Operand {
  char* data = nullptr;  // null if absent
  int64_t batch_stride = 0;
  int64_t channel_stride = 0;
  int64_t stride[kSpatialAxes] = {};

  CULL_HOST_DEVICE explicit operator bool() const { return data != nullptr; }

  [[nodiscard]] CULL_HOST_DEVICE char* at(int64_t batch, int64_t channel, int64_t slice = 0,
                                          int64_t row = 0, int64_t column = 0) const {
    return data + batch * batch_stride + channel * channel_stride + slice * stride[kDepth] +
           row * stride[kHeight] + column * stride[kWidth];
  }
};

// A plane is the spatial axes of one batch item and channel, and a position is a row-major place in
// it. An index is what the caller gets for a position.
struct Numbering {
  int64_t origin = 0;
  int64_t batch_step = 0;
  int64_t channel_step = 0;
  int64_t step[kSpatialAxes] = {};
  bool column_major = false;
};

enum class Plane { kFull, kPooled };

template <class Int>
struct ProblemOf {
  // Pooling reads `full` and writes `pooled`. Its backward and unpooling go the other way.
  Operand full, pooled, indices;
  Int batch = 0;
  Int channels = 0;
  Axis<Int> axes[kSpatialAxes];  // for unpooling, only their sizes count
  Numbering numbering;
  double divisor = 0;  // of every average; 0 if each window has its own
  Dtype dtype = Dtype::kFloat32;
  bool average = false;
  bool int64_indices = false;
  bool channels_last = false;  // in `full`, channels are closer together than columns

  [[nodiscard]] bool empty() const { return batch == 0 || channels == 0; }

  [[nodiscard]] CULL_HOST_DEVICE int64_t full_plane() const {
    return int64_t{axes[kDepth].input()} * axes[kHeight].input() * axes[kWidth].input();
  }

  [[nodiscard]] CULL_HOST_DEVICE int64_t pooled_plane() const {
    return int64_t{axes[kDepth].output()} * axes[kHeight].output() * axes[kWidth].output();
  }

  // Whether `steps` put each position of a plane `step` past the one before.
  [[nodiscard]] bool is_linear(const int64_t (&steps)[kSpatialAxes], int64_t step,
                               Plane plane) const {
    for (int axis = kWidth; axis >= 0; --axis) {
      const int64_t size = plane == Plane::kFull ? axes[axis].input() : axes[axis].output();
      if (size > 1 && steps[axis] != step) return false;
      step *= size;
    }
    return true;
  }

  // Whether `full` steps through a plane by one stride, its width's.
  [[nodiscard]] bool has_linear_planes() const {
    return is_linear(full.stride, full.stride[kWidth], Plane::kFull);
  }

  // Whether the problem is global pooling of one series of planes, each a dense run along the
  // width.
  [[nodiscard]] bool has_whole_planes() const {
    return batch == 1 && pooled_plane() == 1 && axes[kWidth].is_whole() &&
           full_plane() == axes[kWidth].input() && full.stride[kWidth] == size_of(dtype);
  }

  [[nodiscard]] CULL_HOST_DEVICE Int position(Int slice, Int row, Int column) const {
    return (slice * axes[kHeight].input() + row) * axes[kWidth].input() + column;
  }

  // The sum of a position's coordinates, each times its axis's weight.
  [[nodiscard]] CULL_HOST_DEVICE int64_t weigh(Int position,
                                               const int64_t (&weight)[kSpatialAxes]) const {
    const Int column = take_digit(position, axes[kWidth].by_input);
    const Int row = take_digit(position, axes[kHeight].by_input);
    return position * weight[kDepth] + row * weight[kHeight] + column * weight[kWidth];
  }

  [[nodiscard]] CULL_HOST_DEVICE int64_t first_index(Int item, Int channel) const {
    return numbering.origin + item * numbering.batch_step + channel * numbering.channel_step;
  }

  // The part of an index that its position gives.
  [[nodiscard]] CULL_HOST_DEVICE int64_t index_in_plane(Int position) const {
    return numbering.column_major ? weigh(position, numbering.step) : position;
  }

  [[nodiscard]] CULL_HOST_DEVICE int64_t read_index(const char* address) const {
    return int64_indices ? *reinterpret_cast<const int64_t*>(address)
                         : *reinterpret_cast<const int32_t*>(address);
  }

  // Takes each axis's Window::counted.
  template <class Real>
  [[nodiscard]] CULL_HOST_DEVICE Real divisor_of(Int slices, Int rows, Int columns) const {
    if (divisor != 0) return static_cast<Real>(divisor);
    return static_cast<Real>(slices) * static_cast<Real>(rows) * static_cast<Real>(columns);
  }
};

using Problem = ProblemOf<int64_t>;

// Finishes a problem whose operands are bound: drops axes of size 1, finds the layout and any
// common divisor, and for channels-first makes one axis of the batch and the channels where it can.
void arrange(Problem& problem);

// Joins the inner axes that a window covers whole, where they are one run of memory.
Problem with_whole_axes_joined(Problem problem);

// The four things to do with a problem.
struct Pooling : Problem {};
struct PoolingBackward : Problem {};
struct Unpooling : Problem {};
struct UnpoolingBackward : Problem {};

// The runs take problems with at least one plane.
void run_cpu(const Device& device, const Pooling& problem);
void run_cpu(const Device& device, const PoolingBackward& problem);
void run_cpu(const Device& device, const Unpooling& problem);
void run_cpu(const Device& device, const UnpoolingBackward& problem);

size_t cuda_workspace_size(const Device& device, const Pooling& problem);
size_t cuda_workspace_size(const Device& device, const Unpooling& problem);
inline size_t cuda_workspace_size(const Device& /*device*/, const PoolingBackward& /*problem*/) {
  return 0;
}
inline size_t cuda_workspace_size(const Device& /*device*/, const UnpoolingBackward& /*problem*/) {
  return 0;
}

void run_cuda(const Device& device, const Pooling& problem, Workspace workspace, void* stream);
void run_cuda(const Device& device, const PoolingBackward& problem, Workspace workspace,
              void* stream);
void run_cuda(const Device& device, const Unpooling& problem, Workspace workspace, void* stream);
void run_cuda(const Device& device, const UnpoolingBackward& problem, Workspace workspace,
              void* stream);

}  // namespace cull::pool
