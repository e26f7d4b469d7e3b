// Top-k of a tensor by a block for each row (descent.cuh), where that is the quickest way.
#pragma once

#include "core/cuda/device.cuh"
#include "sort/cuda/tuning.cuh"
#include "sort/sort.h"

namespace cull::sort {

struct Descent;

class TopK {
 public:
  // The workspace grows with the rows and their length.
  TopK(const CudaDevice& device, Carver& carver, const Problem& problem);

  [[nodiscard]] bool suits(bool could_count) const;
  void run(cudaStream_t stream) const;

 private:
  [[nodiscard]] bool has_few_rows() const { return problem_.rows <= device_.multiprocessors(); }
  [[nodiscard]] bool may_group() const;
  [[nodiscard]] bool groups() const;

  // Launches each level's kernel.
  void find_levels(Descent& descent, cudaStream_t stream) const;

  template <class Key>
  void launch_descent(Descent& descent, cudaStream_t stream) const;

  const CudaDevice& device_;
  const TensorTuning& tuning_;
  const Problem& problem_;
  int64_t key_bytes_;
  int64_t capacity_;         // of a block's picks
  int64_t most_sieved_ = 0;  // keys that a block can hold, or 0 if k is too large
  int log_largest_group_ = 0;
  char* minima_ = nullptr;
};

}  // namespace cull::sort
