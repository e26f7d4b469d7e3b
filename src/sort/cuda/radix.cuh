// One huge row at a time through CUB's device radix sort, whose passes do not grow with the length.
#pragma once

#include <cuda_runtime.h>

#include "sort/cuda/keyed_index.cuh"

namespace cull::sort {

template <class Key>
struct Pairs {
  Key* keys;
  uint32_t* indices;
};

// Needs the device to be current.
template <class Key>
size_t radix_scratch_bytes(uint32_t length);

// Sorts by the low key_bits, stably. Returns which of the two buffers has the result.
template <class Key>
Pairs<Key> radix_sort(Pairs<Key> pairs, Pairs<Key> spare, uint32_t length, int key_bits,
                      void* scratch, size_t scratch_bytes, cudaStream_t stream);

inline constexpr int kPairStretch = kPairThreads * kPairItems;

template <RowSource Source>
__global__ void __launch_bounds__(kPairThreads)
    read_pairs(const __grid_constant__ Source source, uint32_t row, uint32_t length,
               Pairs<typename Source::Key> pairs) {
  const uint32_t first = blockIdx.x * kPairStretch;
  for_each_entry<kPairItems>(source, row, first, min(length - first, kPairStretch),
                             [&](uint32_t i, auto entry, int) {
                               pairs.keys[first + i] = key_of(entry);
                               pairs.indices[first + i] = index_of(entry);
                             });
}

template <class Key, RowSink<Key> Sink>
__global__ void __launch_bounds__(kPairThreads)
    write_pairs(Pairs<Key> pairs, const __grid_constant__ Sink sink, uint32_t row,
                uint32_t wanted) {
  const uint32_t first = blockIdx.x * kPairStretch;
  const auto target = sink.row(row);
  for_each_fetched<kPairItems>(
      min(wanted - first, kPairStretch),
      [&](uint32_t i) { return make_entry(pairs.keys[first + i], pairs.indices[first + i]); },
      [&](uint32_t i, KeyedIndex<Key> entry, int) { sink.store(target, first + i, entry); });
}

}  // namespace cull::sort
