// The tuning of pairwise overlaps (see core/cuda/tuning.cuh). The constants were measured on an
// H200.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::overlap {

// A block's patch of the matrix, with a thread for each column.
inline constexpr int kPatchRows = 32;
inline constexpr int kPatchColumns = 128;

struct Tuning {
  int64_t most_blocks;  // past which a block takes several patches
};

inline constexpr Tuned<Tuning> kTunings[] = {{90, "H200", {.most_blocks = 1 << 20}}};

}  // namespace cull::overlap
