// Sort and top-k of tensors on the GPU.
#include <cstdlib>

#include "sort/cuda/first_k.cuh"
#include "sort/cuda/tensor_rows.cuh"

namespace cull::sort {
namespace {

// Whether neighbouring rows are closer in memory than neighbouring elements.
bool runs_across(const Problem& problem, Operand operand) {
  return problem.rows > 1 && std::abs(problem.row_axes[0].stride[operand]) <
                                 std::abs(problem.operands[operand].stride[0]);
}

template <class Key>
size_t workspace_size(const CudaDevice& device, const Problem& problem) {
  Carver carver;
  const FirstK<Key> plan(device, carver, problem.rows, problem.length, problem.k);
  return carver.bytes();
}

template <class Key, bool kPlain>
void run(const CudaDevice& device, const Problem& problem, Workspace workspace,
         cudaStream_t stream) {
  const Scratch scratch(device, workspace, workspace_size<Key>(device, problem), stream);
  Carver carver(scratch.data());
  const TensorSource<Key, kPlain> source{problem,
                                         {problem.operands[kInput].dtype, problem.descending}};
  const Layout layout{problem.row_axes[0].size.value(), runs_across(problem, kInput),
                      runs_across(problem, kValues) || runs_across(problem, kIndices)};
  FirstK<Key>(device, carver, problem.rows, problem.length, problem.k)
      .run(source, TensorSink<Key, kPlain>{source}, layout, stream);
}

bool has_wide_keys(const Problem& problem) { return size_of(problem.operands[kInput].dtype) == 8; }

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  if (problem.empty()) return 0;
  const DeviceScope scope(device);
  const auto size = has_wide_keys(problem) ? workspace_size<uint64_t> : workspace_size<uint32_t>;
  return size(static_cast<const CudaDevice&>(device), problem);
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const DeviceScope scope(device);
  const auto sort = is_plain(problem)        ? run<uint32_t, true>
                    : has_wide_keys(problem) ? run<uint64_t, false>
                                             : run<uint32_t, false>;
  sort(static_cast<const CudaDevice&>(device), problem, workspace,
       static_cast<cudaStream_t>(stream));
}

}  // namespace cull::sort
