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

  Kept kept;

 private:
  const CudaDevice& device_;
  void* shortlists_ = nullptr;
  Workspace plain_;
};

}  // namespace cull::nms
