// Sort and top-k of tensors on the GPU.
#include "core/cuda/memory.cuh"
#include "sort/cuda/first_k.cuh"
#include "sort/cuda/narrow.cuh"
#include "sort/cuda/tensor_rows.cuh"
#include "sort/cuda/top_k.cuh"

namespace cull::sort {
namespace {

// Only one of the three runs, so they share the workspace. Which one depends on strides, and a
// query has none.
template <class Key>
struct Memory {
  Memory(const CudaDevice& device, Carver& carver, const Problem& problem)
      : carvers{carver, carver, carver},
        top_k(device, carvers[0], problem),
        narrow(device, carvers[1], problem),
        first_k(device, carvers[2], problem.rows, problem.length, problem.k) {
    carver = std::ranges::max(carvers, {}, &Carver::bytes);
  }

  Carver carvers[3];
  TopK<Key> top_k;
  NarrowSorter narrow;
  FirstK<Key> first_k;
};

template <class Key>
void run(const Memory<Key>& memory, const Problem& problem, cudaStream_t stream) {
  const FirstK<Key>& first_k = memory.first_k;
  const TensorSink<Key, false> any_sink{{problem}};
  const bool could_count = first_k.would_count(any_sink.source);
  if (memory.top_k.suits(could_count)) return memory.top_k.run(any_sink, stream);
  if (memory.narrow.suits(could_count)) return memory.narrow.run(stream);

  const auto run_with = [&](const auto& sink) {
    const Layout layout = layout_of(problem);
    if (could_count || !first_k.selects()) return first_k.sort(sink.source, sink, layout, stream);
    // Only a k of thousands is left.
    first_k.template select_and_sort<TileSizes::kLargest>(sink.source, any_sink, layout, stream);
  };
  if constexpr (sizeof(Key) == 4) {
    if (element_bytes(problem) == 4 && is_plain(problem))
      return run_with(TensorSink<Key, true>{{problem}});
  }
  run_with(any_sink);
}

template <class Body>
void with_key(const Problem& problem, const Body& body) {
  element_bytes(problem) == 8 ? body(uint64_t{}) : body(uint32_t{});
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Problem& problem) {
  if (problem.empty()) return 0;
  const DeviceScope scope(device);
  size_t bytes = 0;
  with_key(problem, [&]<class Key>(Key) { bytes = measure<Memory<Key>>(device, problem); });
  return bytes;
}

void run_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  with_key(problem, [&]<class Key>(Key) {
    with_memory<Memory<Key>>(
        device, problem, workspace, stream,
        [&](const Memory<Key>& memory, cudaStream_t queue) { run(memory, problem, queue); });
  });
}

}  // namespace cull::sort
