// Top-k of a tensor by a block for each row (descent.cuh), where that is the quickest way.
#pragma once

#include "core/cuda/device.cuh"
#include "sort/sort.h"

namespace cull::sort {

class TopK {
 public:
  // The workspace grows with the rows and their length.
  TopK(const CudaDevice& device, Carver& carver, const Problem& problem);

  [[nodiscard]] bool suits() const;
  void run(cudaStream_t stream) const;

 private:
  template <class Key>
  void run_with(cudaStream_t stream) const;

  [[nodiscard]] bool fits_alone() const;
  [[nodiscard]] bool may_group() const;

  const CudaDevice& device_;
  const Problem& problem_;
  int64_t key_bytes_;
  int64_t capacity_;         // of a block's picks
  int64_t most_sieved_ = 0;  // keys that a block can hold, or 0 if k is too large
  int log_largest_group_ = 0;
  char* minima_ = nullptr;
};

}  // namespace cull::sort
