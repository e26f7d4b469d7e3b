// Sort and top-k of tensors on the GPU.
#include "core/cuda/memory.cuh"
#include "sort/cuda/first_k.cuh"
#include "sort/cuda/narrow.cuh"
#include "sort/cuda/tensor_rows.cuh"
#include "sort/cuda/top_k.cuh"
#include "sort/cuda/transpose.cuh"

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

// Calls body with the sink that is compiled for this problem. Its source comes with it.
template <class Key, class Body>
void with_sink(const Problem& problem, const Body& body) {
  if constexpr (sizeof(Key) == 4) {
    if (element_bytes(problem) == 4 && is_plain(problem))
      return body(TensorSink<Key, true>{{problem}});
  }
  body(TensorSink<Key, false>{{problem}});
}

bool is_worth_transposing(const CudaDevice& device, const Problem& problem) {
  const TensorTuning& tuning = device.tuning(kTensorTunings);
  const Layout layout = layout_of(problem);
  const int64_t side_by_side = std::min(layout.rows_in_line, tuning.most_rows_counted);
  return layout.source_across && layout.sink_across && problem.length > kNeverSplitUpTo &&
         problem.length <= layout.rows_in_line * tuning.transposed_length_per_row &&
         side_by_side * problem.rows * problem.k >= tuning.wide_transposed_from;
}

template <class Key>
void run(const CudaDevice& device, const Memory<Key>& memory, const Problem& problem,
         cudaStream_t stream) {
  const FirstK<Key>& first_k = memory.first_k;
  const Sorter<Key>& sorter = first_k.sorter();
  const TensorSink<Key, false> any_sink{{problem}};
  const bool could_count = sorter.would_count(any_sink.source, problem.length);
  if (memory.top_k.suits(could_count)) return memory.top_k.run(any_sink, stream);

  // What top-k leaves is short rows, and a k of thousands.
  const bool selects = !could_count && problem.length > kNeverSplitUpTo && first_k.selects();
  if (memory.narrow.suits(could_count, selects ? first_k.time_to_select() : INFINITY)) {
    return memory.narrow.run(stream);
  }
  if (!selects && !could_count && is_worth_transposing(device, problem)) {
    return with_sink<Key>(gather_input(problem, sorter.spare(), stream), [&](const auto& sink) {
      const KeyedRows<Key> sorted =
          sorter.sort_in_workspace(sink.source, problem.length, problem.k, stream);
      scatter_outputs(device, sorted.entries, any_sink, stream);
    });
  }
  with_sink<Key>(problem, [&](const auto& sink) {
    const Layout layout = layout_of(problem);
    if (!selects) return sorter.sort(sink.source, sink, problem.length, problem.k, layout, stream);
    first_k.template select_and_sort<TileSizes::kLargest>(sink.source, any_sink, layout, stream);
  });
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
    with_memory<Memory<Key>>(device, problem, workspace, stream,
                             [&](const Memory<Key>& memory, cudaStream_t queue) {
                               run(static_cast<const CudaDevice&>(device), memory, problem, queue);
                             });
  });
}

}  // namespace cull::sort
