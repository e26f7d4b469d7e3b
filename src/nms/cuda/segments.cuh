// NMS of segments on the GPU.
#pragma once

#include "core/cuda/device.cuh"
#include "nms/segments.h"

namespace cull::nms {

// Whether so many boxes may be kept that one block would be slow.
bool keeps_many(const CudaDevice& device, const Problem& problem);

// NMS by the whole GPU, of one segment an image whose candidates `order` lists best first.
size_t workspace_size_in_order(const Problem& problem);
void run_in_order(const CudaDevice& device, const Segments& segments, const Kept& order,
                  const Kept& kept, void* workspace, cudaStream_t stream);

class SegmentedNms {
 public:
  // Reads only sizes, dtypes and flags. The workspace grows with each size.
  SegmentedNms(const CudaDevice& device, Carver& carver, const Segments& segments);

  // Takes at least one segment.
  void run(const Segments& segments, cudaStream_t stream) const;

  // Whether the sizes ask for the whole GPU. The pipeline also needs one box for each index.
  [[nodiscard]] bool wants_pipeline() const { return wants_pipeline_; }

  // An operator may launch the rounds itself, to finish its work in the same kernel.
  [[nodiscard]] bool goes_in_rounds(const Segments& segments) const;
  [[nodiscard]] int threads_in_rounds(const Segments& segments) const;

  Kept kept;
  void* shortlists = nullptr;

 private:
  const CudaDevice& device_;
  bool wants_pipeline_;
  Workspace for_pipeline_;
};

}  // namespace cull::nms
