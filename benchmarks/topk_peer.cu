// CUB's batched top-k of dense float32 rows, sorted and with int32 indices, for sort.py.
//
// CUB gets its best case: the sizes at compile time, and leave to break ties in any way.

// Before sm_90 it has no kernel for long rows, and then says so at run time.
#define CUB_DISABLE_TOPK_UNSUPPORTED_ARCH_ASSERT

#include <cub/device/device_batched_topk.cuh>
#include <cuda/iterator>
#include <cuda/stream>

namespace {

struct Job {
  int rows, length, k;
  const float* input;
  float* values;
  int* indices;
  char* scratch;
  size_t bytes;
  cudaStream_t stream;

  template <class T>
  static auto rows_of(T* first, int pitch) {
    return cuda::make_strided_iterator(cuda::make_counting_iterator(first), pitch);
  }

  template <int kLength, int kK>
  bool ran_as(cudaError_t& status) {
    if (length != kLength || k != kK) return false;
    namespace execution = cuda::execution;
    const auto required =
        execution::require(execution::determinism::not_guaranteed,
                           execution::tie_break::unspecified, execution::output_ordering::sorted);
    status = cub::DeviceBatchedTopK::MaxPairs(
        scratch, bytes, rows_of(input, length), rows_of(values, k),
        cuda::make_constant_iterator(cuda::make_counting_iterator(0)), rows_of(indices, k),
        cuda::args::constant<kLength>{}, cuda::args::constant<kK>{}, cuda::args::immediate{rows},
        cuda::std::execution::env{cuda::stream_ref{stream}, required});
    return true;
  }
};

}  // namespace

// Takes the sizes in sort.py's BATCHED_TOPK. Returns a cudaError_t.
extern "C" int topk_with_cub(int rows, int length, int k, const float* input, float* values,
                             int* indices, char* scratch, size_t bytes, cudaStream_t stream) {
  Job job{rows, length, k, input, values, indices, scratch, bytes, stream};
  cudaError_t status = cudaErrorInvalidValue;
  job.ran_as<672'000, 300>(status) || job.ran_as<200'000, 2'000>(status) ||
      job.ran_as<128'000, 50>(status) || job.ran_as<1'000, 5>(status) ||
      job.ran_as<24'000, 300>(status);
  return status;
}
