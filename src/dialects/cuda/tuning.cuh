// The tuning of ONNX's and TVM's forms (see core/cuda/tuning.cuh). The constants were measured on
// an H200.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::dialects {

inline constexpr int kThreads = 256;
inline constexpr int kPaddingBlocks = 4;  // for each multiprocessor

struct Tuning {
  // Of an image, in TVM's filter. Each block of the second launch sums the counts of all.
  int64_t most_stretches;
};

inline constexpr Tuned<Tuning> kTunings[] = {{90, "H200", {.most_stretches = 1024}}};

}  // namespace cull::dialects
