// Sort and top-k of tensors on the GPU.
#include <cstdlib>

#include "core/cuda/memory.cuh"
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
struct Memory : FirstK<Key> {
  Memory(const CudaDevice& device, Carver& carver, const Problem& problem)
      : FirstK<Key>(device, carver, problem.rows, problem.length, problem.k) {}
};

template <class Key, bool kPlain>
void run(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const TensorSource<Key, kPlain> source{problem,
                                         {problem.operands[kInput].dtype, problem.descending}};
  const Layout layout{problem.row_axes[0].size.value(), runs_across(problem, kInput),
                      runs_across(problem, kValues) || runs_across(problem, kIndices)};
  with_memory<Memory<Key>>(device, problem, workspace, stream,
                           [&](const FirstK<Key>& first_k, cudaStream_t queue) {
                             first_k.run(source, TensorSink<Key, kPlain>{source}, layout, queue);
                           });
}

bool has_wide_keys(const Problem& problem) { return size_of(problem.operands[kInput].dtype) == 8; }

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  if (problem.empty()) return 0;
  const DeviceScope scope(device);
  return has_wide_keys(problem) ? measure<Memory<uint64_t>>(device, problem)
                                : measure<Memory<uint32_t>>(device, problem);
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const auto sort = is_plain(problem)        ? run<uint32_t, true>
                    : has_wide_keys(problem) ? run<uint64_t, false>
                                             : run<uint32_t, false>;
  sort(device, problem, workspace, stream);
}

}  // namespace cull::sort
