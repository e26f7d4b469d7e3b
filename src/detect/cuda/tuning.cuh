// The tuning of detect (see core/cuda/tuning.cuh). Scoring was measured on an H200, and the rest on
// an H100.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::detect {

inline constexpr int kThreads = 256;

// Scoring: the class values that a thread loads at once, and the blocks that share a
// multiprocessor. One more fits if a thread takes one box, of 32 bits or fewer.
inline constexpr int kLoadsInFlight = 10;
inline constexpr int kScoringBlocks = 4;

// The search of tiles has blocks of the same size. A thread loads this many bytes at once, in
// vectors of this many values, and takes this many bins or class values of one box at once.
inline constexpr int kBytesInFlight = 80;
inline constexpr int kVectorWidth = 4;
inline constexpr int kBinsAtOnce = 16;
inline constexpr int kValuesAtOnce = 10;

// One block reads a whole image's class values, up to this many, and this many at once a thread.
inline constexpr int32_t kMostScoresPickedDirectly = 1 << 17;
inline constexpr int kDirectLoads = 12;

// Without suppression, one block picks an image's detections from at most this many scores. This
// bounds the workspace, and so is the same on every card.
inline constexpr int64_t kMostScoresInOneBlock = 1 << 18;

struct Tuning {
  // Boxes have their classes shared out until scoring has this many threads, or a box has the most.
  int64_t enough_threads;
  int most_log_sharers;
  // A plain head is read in strips from this many boxes in all. Fewer would leave too few threads.
  int64_t least_boxes_in_strips;
  // The same two for the search of tiles. Values wider than a byte get twice the threads.
  int64_t enough_tile_threads;
  int most_log_tile_sharers;
  // The block that suppresses an image also writes it, up to this many slots.
  int64_t most_slots_written_at_once;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90,
     "H200",
     {.enough_threads = 1 << 18,
      .most_log_sharers = 3,
      .least_boxes_in_strips = 1 << 15,
      .enough_tile_threads = 1 << 18,
      .most_log_tile_sharers = 4,
      .most_slots_written_at_once = 1024}},
};

}  // namespace cull::detect
