// NMS's tuning (see core/cuda/tuning.cuh). The constants were measured on an H200.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::nms {

// The largest block, which is also the most boxes that are decided on chip.
inline constexpr int kMaxThreads = 1024;

// Threats. A block watches at most this many recent candidates a thread, which bounds a team's
// size.
inline constexpr int kWatchedPerThread = 8;
inline constexpr int kThreatsPerThread = 2;
// A threat to at most this many rows gets the exact test before its own verdict is known.
inline constexpr int kFirstWorthTesting = 4;

// The grid has small cells: lanes look up cells side by side, but walk a list one load at a time.
inline constexpr int kGridCellShift = 1;
inline constexpr int kBucketsPerCandidate = 2;
inline constexpr int kMostSearchedSlots = 16;  // along an axis
// A row may spend about as long in the grid as in the scan that would replace the search.
inline constexpr int kLeastGridStepsPerRow = 512;
inline constexpr int kScannedPerGridStep = 32;

// Every round reads its whole segment, so a long segment goes through a shortlist of its best.
inline constexpr int kShortlist = 1 << 14;
inline constexpr int kShortlistFrom = 2 * kShortlist;
inline constexpr int kEntriesInFlight = 8;

// For the kernels with a thread a box.
inline constexpr int kPerBoxThreads = 128;

struct Tuning {
  // Threads of the pipeline that a multiprocessor's registers allow.
  int resident_threads;
  // A scan of this many kept boxes a thread takes as long as a search of the grid.
  int scanned_per_thread;
  // Past either of these, one block is slow on a segment.
  int32_t most_kept_in_rounds;
  int32_t longest_in_rounds;
  // The pipeline takes an image's segments one after another, so it suits only this few.
  int32_t most_piped_segments;
  // With this many candidates for each box wanted, a first round mostly reaches the cap.
  int64_t dealt_per_kept;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90,
     "H200",
     {.resident_threads = 1024,
      .scanned_per_thread = 4,
      .most_kept_in_rounds = 1024,
      .longest_in_rounds = 1 << 16,
      .most_piped_segments = 4,
      .dealt_per_kept = 4}},
};

}  // namespace cull::nms
