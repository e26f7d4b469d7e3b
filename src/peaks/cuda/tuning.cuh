// The tuning of peaks (see core/cuda/tuning.cuh). The constants were measured on an H100.
#pragma once

namespace cull::peaks {

inline constexpr int kThreads = 256;
inline constexpr int kMarkingBlocks = 4;  // that share a multiprocessor

// The cells that one thread tests, and the threads whose best peak is noted as one.
inline constexpr int kStripCells = 16;
inline constexpr int kStripsInGroup = 8;

}  // namespace cull::peaks
