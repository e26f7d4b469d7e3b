// Sorts of a tensor's whole rows that do less work for keys of 8 or 16 bits.
#pragma once

#include "core/cuda/device.cuh"
#include "sort/cuda/tuning.cuh"
#include "sort/sort.h"

namespace cull::sort {

class NarrowSorter {
 public:
  // The workspace grows with the rows and their length.
  NarrowSorter(const CudaDevice& device, Carver& carver, const Problem& problem);

  [[nodiscard]] bool suits(bool could_count) const;
  void run(cudaStream_t stream) const;

 private:
  [[nodiscard]] int64_t longest_by_digits() const;
  [[nodiscard]] bool goes_by_digits() const;
  [[nodiscard]] bool fits_on_chip() const;

  template <class Element>
  void by_digits(cudaStream_t stream) const;

  const CudaDevice& device_;
  const TensorTuning& tuning_;
  const Problem& problem_;
  // A pass writes to the arrays of its own number.
  uint16_t* keys_[2] = {};
  uint32_t* indices_[2] = {};
  uint32_t* counts_ = nullptr;
};

}  // namespace cull::sort
