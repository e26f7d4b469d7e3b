// CUB's sort is slow to compile, so it is instantiated only here.

// GCC 14 takes an empty struct in CUB 2.8 for an uninitialised one.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <cub/device/device_radix_sort.cuh>

#include "core/cuda/device.cuh"
#include "sort/cuda/radix.cuh"

namespace cull::sort {

template <class Key>
size_t radix_scratch_bytes(uint32_t length) {
  cub::DoubleBuffer<Key> keys;
  cub::DoubleBuffer<uint32_t> indices;
  size_t bytes = 0;
  check_cuda(cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, indices, length),
             "sizing a radix sort");
  return bytes;
}

template <class Key>
Pairs<Key> radix_sort(Pairs<Key> pairs, Pairs<Key> spare, uint32_t length, int key_bits,
                      void* scratch, size_t scratch_bytes, cudaStream_t stream) {
  cub::DoubleBuffer<Key> keys(pairs.keys, spare.keys);
  cub::DoubleBuffer<uint32_t> indices(pairs.indices, spare.indices);
  check_cuda(cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys, indices, length, 0,
                                             key_bits, stream),
             "launching a radix sort");
  return {keys.Current(), indices.Current()};
}

template size_t radix_scratch_bytes<uint32_t>(uint32_t);
template size_t radix_scratch_bytes<uint64_t>(uint32_t);
template Pairs<uint32_t> radix_sort(Pairs<uint32_t>, Pairs<uint32_t>, uint32_t, int, void*, size_t,
                                    cudaStream_t);
template Pairs<uint64_t> radix_sort(Pairs<uint64_t>, Pairs<uint64_t>, uint32_t, int, void*, size_t,
                                    cudaStream_t);

}  // namespace cull::sort
