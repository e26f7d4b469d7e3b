// The tuning of masks (see core/cuda/tuning.cuh). The constants were measured on an H100.
#pragma once

#include "core/cuda/tuning.cuh"

namespace cull::masks {

inline constexpr int kThreads = 256;
inline constexpr int kBlocksInFlight = 6;
inline constexpr int kLoadsInFlight = 16;  // of a thread that mixes a cell
inline constexpr int kMostCells = 4096;    // in shared memory at once
inline constexpr int kMostBandRows = 16;
inline constexpr int kRowsOfAWarp = 8;

struct Tuning {
  // A band has kMostBandRows, or else kRowsOfAWarp.
  int widest_tall_band;
  int least_rows_for_tall_bands;  // of all masks, for each multiprocessor
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90, "H100", {.widest_tall_band = 1536, .least_rows_for_tall_bands = 128}},
};

}  // namespace cull::masks
