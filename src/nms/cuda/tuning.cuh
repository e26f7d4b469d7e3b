// NMS's tuning (see core/cuda/tuning.cuh). The constants were measured on an H200.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::nms {

// The largest block, which is also the most boxes that are decided on chip.
inline constexpr int kMaxThreads = 1024;

// Boxes with classes are swept if more than this are alive and may be kept.
inline constexpr int kLeastSwept = 128;
inline constexpr int kSweepBinsOfAClass = 8;
inline constexpr int kMostSweepRounds = 12;

// Threats. A block watches at most this many recent candidates a thread, which bounds a team's
// size.
inline constexpr int kWatchedPerThread = 8;
inline constexpr int kThreatsPerThread = 2;
// A threat to at most this many rows gets the exact test before its own verdict is known.
inline constexpr int kFirstWorthTesting = 4;
// A tile that has waited long with this many rows open is taken for a link of a chain.
inline constexpr int kLeastRowsInChain = 24;

// The grid has small cells: lanes look up cells side by side, but walk a list one load at a time.
inline constexpr int kGridCellShift = 1;
inline constexpr int kBucketsPerCandidate = 2;
inline constexpr int kMostSearchedSlots = 16;  // along an axis
// A row may spend about as long in the grid as in the scan that would replace the search.
inline constexpr int kLeastGridStepsPerRow = 512;
inline constexpr int kScannedPerGridStep = 32;
// A scan of more boxes a thread than this goes in parts.
inline constexpr int kMostScannedAtOnce = 8;

// A block reads this many of a list's entries a thread at once.
inline constexpr int kSiftedAtOnce = 10;
// It chooses a batch among at most this many a thread.
inline constexpr int kChosenAmong = 4;
// Sorting by buckets pays from this many entries, unless one bucket gets more than the most.
inline constexpr int kLeastSortedByBuckets = 257;
inline constexpr int kMostInBucket = 48;

// One block is slow to read longer segments of scores, so the whole GPU lists their best for it.
// These bound the workspace, and so are the same on every card.
inline constexpr int32_t kShortlistFrom = 1 << 15;
inline constexpr int32_t kLeastShortlistRoom = 1 << 14;
inline constexpr int32_t kShortlisted = 1 << 11;  // on average, in the least room
inline constexpr int kShortlistThreads = 256;

// Long segments go in waves whose memory is about this, or else that of one.
inline constexpr int64_t kWaveBytes = 16 << 20;
inline constexpr int kMergedRuns = 8;

// Between stages, a candidate's search of the grid takes at most this many steps.
inline constexpr int kSieveThreads = 512;
inline constexpr int kMostSieveSteps = 96;
inline constexpr int32_t kLongestStage = 1 << 20;

// For the kernels with a thread a box.
inline constexpr int kPerBoxThreads = 128;
inline constexpr int kSuppressorThreads = 256;
inline constexpr int kMostScannedForSuppressors = 3 * kSuppressorThreads;

struct Tuning {
  // Threads of the pipeline that a multiprocessor's registers allow.
  int resident_threads;
  // A scan of this many kept boxes a thread takes as long as a search of the grid.
  int scanned_per_thread;
  // Plain NMS of this many boxes goes in stages, each after the first twice as long as all before
  // it.
  int32_t least_staged, first_stage;
  // One segment an image goes straight to the pipeline, if more than this may be kept.
  int32_t most_kept_in_rounds;
  // A block leaves its segment to the whole GPU if it would take more rounds than these: when most
  // of the GPU is idle, and when it is not. In the first case the cap must be low too.
  int32_t rounds_if_idle, rounds_if_busy, most_kept_if_idle;
  // Most segments of classes are nearly empty, so blocks shrink to fit in two waves, down to this.
  int least_class_threads;
  // With this many candidates for each box wanted, a first round mostly reaches the cap.
  int64_t dealt_per_kept;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90,
     "H200",
     {.resident_threads = 1024,
      .scanned_per_thread = 4,
      .least_staged = 1 << 18,
      .first_stage = 96 << 10,
      .most_kept_in_rounds = 1024,
      .rounds_if_idle = 2,
      .rounds_if_busy = 6,
      .most_kept_if_idle = 512,
      .least_class_threads = 128,
      .dealt_per_kept = 4}},
};

}  // namespace cull::nms
