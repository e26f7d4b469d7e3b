// The best k of rows of scores, for any k, by the whole GPU. Another operator's kernel writes the
// scores negated, with NaN for none, so that a rising sort has the best first and the NaNs last.
#pragma once

#include "core/cuda/device.cuh"
#include "core/view.h"

namespace cull::sort {

class Ranking {
 public:
  // The scores are float32 or float64. The workspace grows with the rows and their length, and is
  // that of `most_k` for any k up to it.
  Ranking(const CudaDevice& device, Carver& carver, Dtype dtype, int32_t rows, int32_t length,
          int32_t k, int32_t most_k);

  // Fills the rows with NaNs.
  void clear(cudaStream_t stream) const;

  // Takes at least one row, and a k of at least 1.
  void run(cudaStream_t stream) const;

  char* negated;     // [rows, length]
  int32_t* indices;  // [rows, pitch]
  int32_t* counts;   // of the first k indices that are a score's
  int32_t pitch;

 private:
  [[nodiscard]] View rows_of_scores() const;

  const CudaDevice& device_;
  Dtype dtype_;
  int32_t rows_, length_, k_;
  Workspace for_sort_;
};

}  // namespace cull::sort
