// CUB's and Thrust's sorts of dense float32 rows, descending, for sort.py.
#include <thrust/execution_policy.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sort.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <utility>

namespace {

constexpr int kThreads = 256;

enum Peer { kSegmentedSort, kSegmentedRadixSort, kRadixSortEachRow, kThrustTwice };

// Hands Thrust the caller's scratch, so that it does not wait on cudaMalloc.
struct ScratchAllocator {
  using value_type = char;
  char* scratch;
  char* allocate(ptrdiff_t bytes) {
    return std::exchange(scratch, scratch + (bytes + 255) / 256 * 256);
  }
  void deallocate(char*, size_t) {}
};

template <class Index>
__global__ void fill_indices(Index* indices, int count, int length) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) indices[i] = i % length;
}

__global__ void split_positions(int64_t* positions, int* rows, int count, int length) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const auto position = static_cast<int>(positions[i]);
  rows[i] = position / length;
  positions[i] = position % length;
}

struct Job {
  int rows, length;
  const float* input;
  float* values;
  const int* offsets;
  char* scratch;
  size_t bytes;
  cudaStream_t stream;

  [[nodiscard]] int count() const { return rows * length; }
  [[nodiscard]] int blocks() const { return (count() + kThreads - 1) / kThreads; }

  template <class Index>
  cudaError_t with_cub(int peer, Index* indices, Index* spare) {
    fill_indices<<<blocks(), kThreads, 0, stream>>>(spare, count(), length);
    if (peer == kSegmentedSort) {
      return cub::DeviceSegmentedSort::StableSortPairsDescending(scratch, bytes, input, values,
                                                                 spare, indices, count(), rows,
                                                                 offsets, offsets + 1, stream);
    }
    if (peer == kSegmentedRadixSort) {
      return cub::DeviceSegmentedRadixSort::SortPairsDescending(
          scratch, bytes, input, values, spare, indices, count(), rows, offsets, offsets + 1, 0, 32,
          stream);
    }
    cudaError_t status = cudaSuccess;
    for (int first = 0; first < count() && status == cudaSuccess; first += length) {
      status = cub::DeviceRadixSort::SortPairsDescending(scratch, bytes, input + first,
                                                         values + first, spare + first,
                                                         indices + first, length, 0, 32, stream);
    }
    return status;
  }

  // By value, and then by row.
  cudaError_t with_thrust(int64_t* indices, int* row_numbers) {
    ScratchAllocator allocator{scratch};
    const auto policy = thrust::cuda::par_nosync(allocator).on(stream);
    cudaMemcpyAsync(values, input, count() * sizeof(float), cudaMemcpyDefault, stream);
    fill_indices<<<blocks(), kThreads, 0, stream>>>(indices, count(), count());
    thrust::stable_sort_by_key(policy, values, values + count(), indices, thrust::greater<float>());
    split_positions<<<blocks(), kThreads, 0, stream>>>(indices, row_numbers, count(), length);
    thrust::stable_sort_by_key(policy, row_numbers, row_numbers + count(),
                               thrust::make_zip_iterator(values, indices));
    return cudaGetLastError();
  }
};

}  // namespace

// `offsets` has rows + 1 entries, and `spare` is like `indices`. Thrust takes only 8-byte indices.
// Returns a cudaError_t.
extern "C" int sort_with_peer(int peer, int rows, int length, int index_bytes, const float* input,
                              float* values, void* indices, const int* offsets, void* spare,
                              char* scratch, size_t bytes, cudaStream_t stream) {
  Job job{rows, length, input, values, offsets, scratch, bytes, stream};
  if (peer == kThrustTwice) {
    return job.with_thrust(static_cast<int64_t*>(indices), static_cast<int*>(spare));
  }
  if (index_bytes == 4) {
    return job.with_cub(peer, static_cast<int32_t*>(indices), static_cast<int32_t*>(spare));
  }
  return job.with_cub(peer, static_cast<int64_t*>(indices), static_cast<int64_t*>(spare));
}
