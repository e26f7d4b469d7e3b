// Sorts of a tensor's whole rows that do less work for keys of 8 or 16 bits.
#pragma once

#include "core/cuda/device.cuh"
#include "sort/sort.h"

namespace cull::sort {

class NarrowSorter {
 public:
  // The workspace grows with the rows and their length.
  NarrowSorter(const CudaDevice& device, Carver& carver, const Problem& problem);

  [[nodiscard]] bool suits() const;
  void run(cudaStream_t stream) const;

 private:
  [[nodiscard]] bool may_deal() const;
  [[nodiscard]] bool deals() const;
  [[nodiscard]] bool fits_on_chip() const;

  template <class Element>
  void by_digits(cudaStream_t stream) const;

  const CudaDevice& device_;
  const Problem& problem_;
  uint16_t* keys_[2] = {};
  uint32_t* indices_[2] = {};
  uint32_t* counts_ = nullptr;
};

}  // namespace cull::sort
