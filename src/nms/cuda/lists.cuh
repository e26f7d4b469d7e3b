// NMS of a front end's lists on the GPU.
#pragma once

#include "core/cuda/device.cuh"
#include "nms/lists.h"

namespace cull::nms {

class ListsRun {
 public:
  // Reads only sizes, dtypes and flags. The workspace grows with each size.
  ListsRun(const CudaDevice& device, Carver& carver, const Lists& lists);

  // For at least one list.
  void run(const Lists& lists, cudaStream_t stream) const;

  // A front end may launch the rounds itself, to finish its work in the same kernel.
  [[nodiscard]] static bool goes_in_rounds(const Lists& lists);
  [[nodiscard]] int threads_in_rounds(const Lists& lists) const;

  Kept kept;
  void* shortlists = nullptr;

 private:
  const CudaDevice& device_;
  Workspace plain_;
};

}  // namespace cull::nms
