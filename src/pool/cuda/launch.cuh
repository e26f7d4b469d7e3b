// The way from a forward pass to its reduction's kernels, which are compiled in a file each.
#pragma once

#include "core/cuda/device.cuh"
#include "pool/cuda/tuning.cuh"
#include "pool/pool.h"

namespace cull::pool {

// The workspace of a pass that splits its windows among blocks.
inline constexpr size_t kPartsBytes = (1 << 20) - Carver::kAlignment;

struct Launch {
  const CudaDevice& gpu;
  const Tuning& tuning;
  void* parts;  // of large windows
  cudaStream_t stream;

  [[nodiscard]] int64_t resident_threads(int blocks) const {
    return int64_t{gpu.multiprocessors()} * blocks * kBlockSize;
  }
  [[nodiscard]] int64_t threads_to_fill_gpu() const {
    return resident_threads(tuning.resident_blocks);
  }
};

void launch_max(const Problem& problem, const Launch& on);
void launch_argmax(const Problem& problem, const Launch& on);
void launch_average(const Problem& problem, const Launch& on);

}  // namespace cull::pool
