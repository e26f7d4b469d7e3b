// The tuning of RoIAlign (see core/cuda/tuning.cuh). The constants were measured on an H100.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::roi_align {

// rows.cuh
inline constexpr int kRowThreads = 256;
inline constexpr int kRowBlocksInFlight = 4;

// packets.cuh
inline constexpr int kLanesOfABin = 8;
inline constexpr int kMostBinsAtOnce = 52;
inline constexpr int kPacketBlocksInFlight = 2;

// tiles.cuh
inline constexpr int kTileRows = 8;
inline constexpr int kTileColumns = 8;
inline constexpr int kWideTileColumns = 16;  // for few channels, which would leave lanes idle
inline constexpr int kTileThreads = 256;
inline constexpr int kTileBlocksInFlight = 3;
inline constexpr int kCellBlocksInFlight = 4;
inline constexpr int kColumnsInFlight = 4;  // of bins, for a thread that keeps one cell
inline constexpr int kWeightBytesOfAWarp = 3 << 10;

struct Tuning {
  // Regions are ordered if there are very many, or if there are some and the channels that are read
  // at one time would not stay in the second-level cache.
  int32_t regions_always_ordered, least_regions_ordered;
  int64_t cached_bytes;
  int64_t most_table_bytes;  // of a group of regions

  // Work is joined into larger items and blocks only beyond this much for each multiprocessor.
  int32_t least_row_steps, least_packet_steps;
  int32_t most_quads_in_run, most_items_of_a_warp, most_steps_of_a_block;
  int32_t packet_bins_if_split;

  // The backward pass has a thread for each cell within the first limit, or within both others.
  int64_t most_cell_threads;  // for each multiprocessor
  int64_t most_dense_channels, most_threads_to_a_bin;
};

inline constexpr Tuned<Tuning> kTunings[] = {{90,
                                              "H100",
                                              {.regions_always_ordered = 8192,
                                               .least_regions_ordered = 256,
                                               .cached_bytes = 16 << 20,
                                               .most_table_bytes = 20 << 10,
                                               .least_row_steps = 128,
                                               .least_packet_steps = 8,
                                               .most_quads_in_run = 2,
                                               .most_items_of_a_warp = 8,
                                               .most_steps_of_a_block = 4,
                                               .packet_bins_if_split = 28,
                                               .most_cell_threads = 2048,
                                               .most_dense_channels = 32,
                                               .most_threads_to_a_bin = 8}}};

}  // namespace cull::roi_align
