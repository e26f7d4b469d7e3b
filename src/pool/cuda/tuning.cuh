// The tuning of pooling and unpooling (see core/cuda/tuning.cuh). The constants were measured on an
// H200 or an H100.
//
// `resident_blocks` is how many blocks should share a multiprocessor: the most that leave registers
// for all of a thread's loads to be in flight. Left alone, the compiler trades those for threads.
#pragma once

#include <cstdint>

#include "core/cuda/tuning.cuh"

namespace cull::pool {

inline constexpr int kBlockSize = 256;
inline constexpr int kWideBlockSize = 1024;

// Which kernel for small windows, forward or backward.
struct SmallWindows {
  int size;
  int stride;
  bool packed;  // the channels are one vector in memory
  bool deep;    // a window has several slices
};

// A thread's column of windows, in the forward pass.
struct ColumnTuning {
  int windows;
  int resident_blocks;
};

constexpr ColumnTuning column_tuning(SmallWindows kernel, bool indexed, bool plain_16_bit_max) {
  if (kernel.packed) return {.windows = 2, .resident_blocks = kernel.deep ? 2 : indexed ? 3 : 4};
  if (kernel.stride == 1) return {.windows = 7, .resident_blocks = kernel.deep && indexed ? 2 : 3};
  if (plain_16_bit_max) return {.windows = 7, .resident_blocks = kernel.deep ? 2 : 3};
  return {.windows = 4, .resident_blocks = kernel.deep ? 3 : kernel.size == 2 ? 5 : 4};
}

// A thread's cell of inputs, in the backward pass.
struct CellTuning {
  int strides_down;
  int slices;
  int resident_blocks;
};

constexpr CellTuning cell_tuning(SmallWindows kernel) {
  const bool dense = kernel.stride == 1;
  if (kernel.deep && kernel.packed) {
    return {.strides_down = dense ? 2 : 1, .slices = kernel.stride, .resident_blocks = 2};
  }
  if (kernel.deep) return {.strides_down = 4, .slices = kernel.stride, .resident_blocks = 3};
  if (kernel.packed) return {.strides_down = 2, .slices = 1, .resident_blocks = dense ? 2 : 3};
  return {.strides_down = 4, .slices = 1, .resident_blocks = dense ? 3 : 4};
}

// The separable kernel's thread takes some windows above one another.
struct RowsTuning {
  int windows;
  int loads_in_flight;
};

inline constexpr RowsTuning kSlidingRows{.windows = 4, .loads_in_flight = 4};
inline constexpr RowsTuning kTallRows{.windows = 1, .loads_in_flight = 8};
inline constexpr RowsTuning kPairedRows{.windows = 2, .loads_in_flight = 4};
inline constexpr RowsTuning kAnyRows{.windows = 1, .loads_in_flight = 4};
inline constexpr RowsTuning kLoneRow{.windows = 1, .loads_in_flight = 1};
inline constexpr int kTallIndexedChannels = 2;  // unpacked

constexpr int separable_resident_blocks(bool indexed, int windows) {
  return !indexed || windows == 1 ? 4 : windows == 2 ? 3 : 2;
}

// Large windows, and whole planes.
inline constexpr int kLargeWindowChannels = 4;  // unpacked
inline constexpr int kLargeWindowResidentBlocks = 3;
template <bool kPacked, bool kIndexed>
inline constexpr int kLargeWindowLoadsInFlight = kPacked || !kIndexed ? 8 : 4;
inline constexpr int kStagedBytes = 26 << 10;
inline constexpr int kVectorsInFlight = 4;
inline constexpr int kRunLoadsInFlight = 16;

inline constexpr int kPlainLoadsInFlight = 4;

// Small planes have a kernel for sides up to each of these.
inline constexpr int kShortSide = 24;
inline constexpr int kLongSide = 40;
inline constexpr int kSmallPlanesBytes = 48 << 10;

constexpr int small_planes_resident_blocks(int side) { return side <= kShortSide ? 4 : 3; }

// The general backward kernel's thread takes a column of inputs, of some unpacked channels.
struct GatherTuning {
  int channels;
  int rows;
};

inline constexpr int kPackedGatherRows = 8;
inline constexpr GatherTuning kPlaneGather{.channels = 4, .rows = 4};
inline constexpr GatherTuning kLineGather{.channels = 8, .rows = 1};
inline constexpr GatherTuning kHugeGather{.channels = 1, .rows = 4};
inline constexpr int kScatterStepsInFlight = 4;
inline constexpr int kPieceStepsInFlight = 10;
inline constexpr int kPlainGradientsInFlight = 2;

// Scattering sparsely.
inline constexpr int kClearingBlocks = 2;  // for each multiprocessor
inline constexpr int kNeighboursInFlight = 4;

// Summing claimed inputs.
inline constexpr int kClaimResidentBlocks = 6;
inline constexpr size_t kClaimTermBytes = 16 << 10;
inline constexpr int kClaimsInFlight = 4;

// Scattering in bricks.
inline constexpr int kBrickResidentBlocks = 4;
inline constexpr int kBrickBytes = 56 << 10;
template <class Real>
inline constexpr int kBrickPasses = sizeof(Real) == 8 ? 4 : 6;
inline constexpr int kSearchStep = 4;         // windows of a row
inline constexpr int kBrickChannels = 8;      // if they are last
inline constexpr int kBrickRowOverhead = 16;  // in windows
inline constexpr int kLeastBricks = 2;        // for each multiprocessor

// Unpooling.
inline constexpr int kFewestTileClaims = 1024;
inline constexpr int kMostTileClaims = 8192;
inline constexpr int kMostTileInputs = 8 * kMostTileClaims;
inline constexpr int kLeastTiles = 2;  // for each multiprocessor
inline constexpr int kTileResidentThreads = 1024;
inline constexpr int kUnpooledInFlight = 8;

// When a thread takes one window. A round is the loads that it has in flight together, and a step
// is the cost of one.
struct PlainChoice {
  int64_t few_windows, some_windows;
  double few_steps;
  int steps_to_start;
  int most_rounds, most_line_rounds, most_indexed_rounds;
  double indexed_steps_per_input;
  int64_t windows_to_hide_round;
};

// When a thread takes one input, or one index. An input's reach is the most windows that hold it, a
// step is the cost of reading one of them, and a density is of windows for each input.
struct GatherChoice {
  int64_t average_inputs;
  int steps_to_start;
  // Up to so many steps, a thread for each input beats the general gather, and a second launch.
  int64_t plain_steps, steps_to_clear;
  int small_reach, large_reach;
  int most_plain_reach, most_sparse_reach;
  double sparse_density;
  int64_t sparse_windows;  // up to which twice that density will do
  int64_t cached_bytes;
  int64_t claiming_windows;
  double claiming_density;
  int64_t most_claimed_reads;
};

struct Tuning {
  // Windows of more taps than this get a team each, if there are too few to give a thread to each
  // of a GPU's warps.
  int64_t large_window;
  // A channels-first plane that is one window gets a team from this many taps.
  int64_t large_plane;
  // So does each maximum through this many slices, if all the windows and their taps are few.
  int64_t deep_window, few_deep_windows, few_deep_taps;
  // A member of a team takes at least 2^fewest taps, and once the GPU is full 2^enough.
  int log_fewest_taps;
  int log_enough_taps;
  // Blocks that fill a multiprocessor, when registers are no limit.
  int resident_blocks;
  // Along a lone axis, a thread reads a window up to this long whole.
  int short_window;
  // The height from which a window has kTallRows.
  int tall_window;
  // A thread walks through at most this many slices, and fewer if that leaves under so many waves.
  int64_t longest_walk;
  int64_t least_waves;
  // From both of these sizes, a global average of 16-bit channels-last planes reads vectors.
  int64_t packed_run, packed_run_inputs;
  PlainChoice plain;
  GatherChoice gather;

  // Scattering cuts planes finer until it has this many threads: about a quarter of the GPU's.
  int enough_scatter_threads;
  // The cost of a step's loads, in turns.
  int turns_to_load;
  // Gathering is quicker than scattering for planes of at most this many windows, and for planes
  // with both fewer rows and fewer inputs than these.
  int64_t tiny_plane_windows;
  int tiny_plane_rows;
  int64_t tiny_plane_inputs;

  // Each tile of an unpooled plane up to this size reads all of the plane's indices.
  int64_t small_unpooled_plane;
  // So does each of a larger plane's, if this many can hold it with all of a block's shared memory.
  int64_t most_wide_tiles;
  // The table is quicker than those for a small output, if each would read many indices.
  int64_t small_unpooled_output, many_tile_indices;
  // A lone plane whose inputs are strided has tiles from this size.
  int64_t strided_unpooled_plane;
  // Blocks for each multiprocessor, in launches that mostly only see that they are not wanted.
  int64_t standby_blocks;
};

inline constexpr Tuned<Tuning> kTunings[] = {
    {90,
     "H200",
     {.large_window = 1024,
      .large_plane = 256,
      .deep_window = 11,
      .few_deep_windows = 32'000,
      .few_deep_taps = 10'000'000,
      .log_fewest_taps = 3,
      .log_enough_taps = 5,
      .resident_blocks = 8,
      .short_window = 8,
      .tall_window = 8,
      .longest_walk = 8,
      .least_waves = 2,
      .packed_run = 256,
      .packed_run_inputs = 1 << 25,
      .plain = {.few_windows = 150'000,
                .some_windows = 900'000,
                .few_steps = 1.6e6,
                .steps_to_start = 2,
                .most_rounds = 6,
                .most_line_rounds = 18,
                .most_indexed_rounds = 9,
                .indexed_steps_per_input = 2.3,
                .windows_to_hide_round = 8000},
      .gather = {.average_inputs = 1'600'000,
                 .steps_to_start = 8,
                 .plain_steps = 10'000'000,
                 .steps_to_clear = 2'000'000,
                 .small_reach = 8,
                 .large_reach = 16,
                 .most_plain_reach = 27,
                 .most_sparse_reach = 18,
                 .sparse_density = 0.125,
                 .sparse_windows = 1'000'000,
                 .cached_bytes = 32 << 20,
                 .claiming_windows = 280'000,
                 .claiming_density = 0.2,
                 .most_claimed_reads = 120'000'000},
      .enough_scatter_threads = 1 << 16,
      .turns_to_load = 12,
      .tiny_plane_windows = 4,
      .tiny_plane_rows = 4,
      .tiny_plane_inputs = 96,
      .small_unpooled_plane = 3 * kMostTileClaims,
      .most_wide_tiles = 8,
      .small_unpooled_output = 600'000,
      .many_tile_indices = 20'000,
      .strided_unpooled_plane = 1 << 20,
      .standby_blocks = 16}},
};

}  // namespace cull::pool
