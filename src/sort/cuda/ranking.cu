#include "core/cuda/items.cuh"
#include "sort/cuda/ranking.cuh"
#include "sort/sort.h"

namespace cull::sort {
namespace {

constexpr int kThreads = 256;

// The thread at the last score's rank, or at rank 0 of a row with none, writes the count.
__global__ void __launch_bounds__(kThreads)
    count_scores(const __grid_constant__ View scores, const int32_t* indices, int32_t* counts,
                 int64_t rows, int32_t k, int32_t pitch) {
  for_each_item<kThreads>(rows * k, [&](int64_t item) {
    const int64_t row = item / k;
    const auto rank = static_cast<int32_t>(item % k);
    const auto is_score = [&](int32_t at) {
      return !isnan(scores.real<double>(indices[row * pitch + at], row));
    };
    const bool own = is_score(rank);
    if (own ? rank == k - 1 || !is_score(rank + 1) : rank == 0) counts[row] = rank + own;
  });
}

}  // namespace

Ranking::Ranking(const CudaDevice& device, Carver& carver, Dtype dtype, int32_t rows,
                 int32_t length, int32_t k, int32_t most_k)
    : negated(carver.take<char>(int64_t{rows} * length * size_of(dtype))),
      indices(carver.take<int32_t>(int64_t{rows} * most_k)),
      counts(carver.take<int32_t>(rows)),
      device_(device),
      dtype_(dtype),
      rows_(rows),
      length_(length),
      k_(k) {
  const auto bytes_for = [&](int32_t ranks) {
    return cuda_workspace_size(device,
                               of_plain_rows(rows_of_scores(), rows, length, ranks, indices));
  };
  for_sort_.bytes = bytes_for(most_k);
  // Selecting a few may take more memory than sorting all.
  pitch = k == most_k || bytes_for(k) <= for_sort_.bytes ? k : most_k;
  for_sort_.data = carver.take<char>(for_sort_.bytes);
}

// By place and then by row.
View Ranking::rows_of_scores() const {
  return {negated, {size_of(dtype_), int64_t{length_} * size_of(dtype_)}, dtype_};
}

void Ranking::clear(cudaStream_t stream) const {
  check_cuda(cudaMemsetAsync(negated, 0xff, int64_t{rows_} * length_ * size_of(dtype_), stream),
             "clearing a workspace");
}

void Ranking::run(cudaStream_t stream) const {
  const View scores = rows_of_scores();
  run_cuda(device_, of_plain_rows(scores, rows_, length_, pitch, indices), for_sort_, stream);
  launch(count_scores, blocks_for(int64_t{rows_} * k_, kThreads), kThreads, 0, stream, scores,
         indices, counts, int64_t{rows_}, k_, pitch);
}

}  // namespace cull::sort
