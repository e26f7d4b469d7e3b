// ONNX's MaxUnpool of strided tensors on the GPU. So that the last of repeated indices wins, every
// input claims its place with an atomic maximum, and each output then fetches its claimant.
#include "core/cuda/items.cuh"
#include "core/cuda/memory.cuh"
#include "dialects/cuda/tuning.cuh"
#include "dialects/onnx_unpool.h"

namespace cull::dialects {
namespace {

struct Memory {
  Memory(const CudaDevice& /*device*/, Carver& carver, const StridedUnpool<int64_t>& problem)
      : claims(carver.take<uint32_t>(problem.of_output.count())) {}

  uint32_t* claims;  // for each output, one more than its claimant's position, or 0
};

template <class Int>
__global__ void __launch_bounds__(kThreads)
    claim_outputs(const __grid_constant__ StridedUnpool<Int> problem, uint32_t* claims) {
  for_each_item<kThreads>(problem.of_input.count(), [&](int64_t source) {
    const Int target = problem.target_of(static_cast<Int>(source));
    if (target >= 0) atomicMax(&claims[target], static_cast<uint32_t>(source + 1));
  });
}

template <class Int, class Bits>
__global__ void __launch_bounds__(kThreads)
    fetch_claimants(const __grid_constant__ StridedUnpool<Int> problem, const uint32_t* claims) {
  for_each_item<kThreads>(problem.of_output.count(), [&](int64_t target) {
    const uint32_t claim = claims[target];
    problem.template output_at<Bits>(static_cast<Int>(target)) =
        claim == 0 ? Bits{0} : problem.template input_at<Bits>(static_cast<Int>(claim - 1));
  });
}

// A row-major output in which the indices count is one plane to pooling's own unpooling, whose axes
// are the batch, the channels and the positions, if the inputs step through those by one stride.
std::optional<pool::Unpooling> as_strided_plane(const OnnxUnpool& problem) {
  const StridedUnpool<int64_t>& strided = problem.strided;
  const int batch_axis = problem.first_axis, channel_axis = batch_axis + 1;
  bool fits = true;
  const auto operand_of = [&](const ViewOf<kUnpoolAxes>& view, const Sizes<int64_t>& sizes) {
    int64_t stride = 0, positions = 1;
    for (int axis = kUnpoolAxes - 1; axis > channel_axis; --axis) {
      if (positions == 1) stride = view.stride[axis];
      fits &= sizes.of[axis].value() == 1 || view.stride[axis] == stride * positions;
      positions *= sizes.of[axis].value();
    }
    return pool::Operand{
        view.data, 0, 0, {view.stride[batch_axis], view.stride[channel_axis], stride}};
  };
  pool::Unpooling plane;
  plane.full = operand_of(strided.output, strided.of_output);
  plane.pooled = operand_of(strided.input, strided.of_input);
  plane.indices = operand_of(strided.indices, strided.of_input);
  plane.batch = plane.channels = 1;
  for (int axis = batch_axis; axis < kUnpoolAxes; ++axis) {
    const int64_t size = strided.of_output.of[axis].value();
    fits &= strided.indexed.of[axis].value() == size;
    pool::Axis<int64_t>& joined = plane.axes[std::min<int>(axis - batch_axis, pool::kWidth)];
    joined.by_input = WideDivisor(joined.input() * size);
    joined.by_output = WideDivisor(joined.output() * strided.of_input.of[axis].value());
  }
  plane.dtype = strided.input.dtype;
  plane.int64_indices = strided.indices.dtype == Dtype::kInt64;
  fits &= plane.is_linear(plane.full.stride, size_of(plane.dtype), pool::Plane::kFull);
  return fits ? std::optional(plane) : std::nullopt;
}

}  // namespace

// A query has no strides, so this is the size for one plane, which is the larger.
size_t cuda_workspace_size(const Device& device, const OnnxUnpool& problem) {
  pool::Unpooling plane;
  plane.batch = plane.channels = 1;
  plane.axes[pool::kWidth].by_input = WideDivisor(problem.strided.of_output.count());
  return pool::cuda_workspace_size(device, plane);
}

void run_cuda(const Device& device, const OnnxUnpool& problem, Workspace workspace, void* stream) {
  if (problem.as_one_plane) return pool::run_cuda(device, *problem.as_one_plane, workspace, stream);
  if (const auto plane = as_strided_plane(problem))
    return pool::run_cuda(device, *plane, workspace, stream);
  const StridedUnpool<int64_t>& strided = problem.strided;
  const int64_t outputs = strided.of_output.count();
  with_memory<Memory>(device, strided, workspace, stream, [&](const Memory& memory, auto queue) {
    check_cuda(cudaMemsetAsync(memory.claims, 0, outputs * sizeof(uint32_t), queue),
               "clearing a workspace");
    with_narrowest(strided, [&]<class Int, class Bits>(const StridedUnpool<Int>& narrow, Bits) {
      launch(claim_outputs<Int>, blocks_for(strided.of_input.count(), kThreads), kThreads, 0, queue,
             narrow, memory.claims);
      launch(fetch_claimants<Int, Bits>, blocks_for(outputs, kThreads), kThreads, 0, queue, narrow,
             memory.claims);
    });
  });
}

}  // namespace cull::dialects
