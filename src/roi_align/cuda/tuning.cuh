// The tuning of RoIAlign (see core/cuda/tuning.cuh). The constants were measured on an H100
// and an H200.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::roi_align {

// general.cuh
inline constexpr int kMostListedRows = 16;

// few_taps.cuh
inline constexpr int kFewTapsThreads = 256;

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
inline constexpr int kWeightBytesOfAWarp = 3 << 10;

// stages.cuh
inline constexpr int kStageThreads = 256;
template <class Real>
inline constexpr int kStageBlocksInFlight = sizeof(Real) == 8 ? 2 : 3;
inline constexpr int kColumnsInFlight = 4;  // of bins
inline constexpr int kBytesOfStageWeights = 8 << 10;
inline constexpr int kMostStagedBytes = 16 << 10;

// stage_planner.cuh. A tile has up to 2 to these powers of cells times quads of channels.
inline constexpr int kMostBitsOfATile = 9;
inline constexpr int kMostBitsOfAFlatTile = 10;  // of one quad
inline constexpr char kGrowthOfAllTiles[] = "xycxcycxyxy";
inline constexpr int kQuadsForNarrowTiles = 4;

struct Tuning {
  // The forward pass makes no tables for few taps within the limit for its layout, which is for
  // each multiprocessor, or within the third.
  int64_t most_untabled_in_packets, most_untabled_along_rows;  // outputs
  int64_t most_outputs_of_an_untabled_region;
  int32_t threads_with_few_taps;  // for each multiprocessor, past which they take more channels
  int32_t most_channels_with_few_taps;

  // Regions are ordered if there are very many, of some channels, or if there are some and the
  // channels that are read at one time would not stay in the second-level cache.
  int32_t regions_always_ordered, channels_always_ordered, least_regions_ordered;
  int64_t cached_bytes;
  int64_t most_table_bytes;  // of a group of regions

  // Work is joined into larger items and blocks only beyond this much for each multiprocessor.
  int32_t least_row_steps, least_packet_steps;
  int32_t most_quads_in_run, most_items_of_a_warp, most_steps_of_a_block;
  int32_t packet_bins_if_split;

  // The backward pass counts quads: four channels of a cell, or of a bin. It takes columns of
  // tiles in a large map with many regions, unless few channels have many bins to a cell.
  int64_t quads_of_a_large_map;  // for each multiprocessor
  int64_t most_dense_channels, most_quads_to_a_bin;

  // These limits of quads are for each multiprocessor too.
  struct Work {
    int64_t quads_of_cells, quads_of_bins;
  };
  // A map with few regions in each image is cleared first, past either limit.
  int32_t few_regions, few_regions_in_a_large_map;
  int64_t quads_always_cleared;
  Work least_cleared;
  int64_t quads_for_large_tiles;
  // A long job has tiles enough to fill the GPU several times, which evens out their work.
  Work least_in_two_waves[2], least_in_three_waves;
};

inline constexpr Tuned<Tuning> kTunings[] = {{90,
                                              "H100",
                                              {.most_untabled_in_packets = 768,
                                               .most_untabled_along_rows = 8192,
                                               .most_outputs_of_an_untabled_region = 200,
                                               .threads_with_few_taps = 768,
                                               .most_channels_with_few_taps = 16,
                                               .regions_always_ordered = 8192,
                                               .channels_always_ordered = 16,
                                               .least_regions_ordered = 256,
                                               .cached_bytes = 16 << 20,
                                               .most_table_bytes = 20 << 10,
                                               .least_row_steps = 128,
                                               .least_packet_steps = 8,
                                               .most_quads_in_run = 2,
                                               .most_items_of_a_warp = 8,
                                               .most_steps_of_a_block = 4,
                                               .packet_bins_if_split = 28,
                                               .quads_of_a_large_map = 1720,
                                               .most_dense_channels = 32,
                                               .most_quads_to_a_bin = 8,
                                               .few_regions = 14,
                                               .few_regions_in_a_large_map = 56,
                                               .quads_always_cleared = 800,
                                               .least_cleared = {80, 64},
                                               .quads_for_large_tiles = 560,
                                               .least_in_two_waves = {{160, 100}, {0, 1400}},
                                               .least_in_three_waves = {85, 900}}}};

}  // namespace cull::roi_align
