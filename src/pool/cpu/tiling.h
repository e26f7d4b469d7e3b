// How pooling on the CPU is cut into tasks, and which way their windows are folded.
#pragma once

#include "pool/cpu/lines.h"

namespace cull::pool {

inline constexpr int64_t kVectorBytes = 32, kMostRowsAtOnce = 16;

// Whether a channels-last average sums its last channel as channels-first does, in vectors. Results
// have always followed bundles of 256 in this, and so no other bundles may.
bool sums_last_channel_apart(const Problem& problem);

// Rows are cut into tiles, so that a tile's states stay in the first-level cache.
struct Tiling {
  Tiling(const CpuDevice& cpu, const Problem& problem);

  Bundles bundles;
  // Whether all windows take each tap together, which vectorises across columns. Otherwise each
  // window is folded alone, across its channels.
  bool slides;
  bool at_once;  // whether a window goes through both steps without storing its columns
  int64_t windows, per_row, most_columns;
  int64_t pitch, result_pitch;  // a line's states, of its columns and of its windows
  // A series is bundles that are evenly spaced. A batch has several only if each is one slice.
  int64_t series, bundles_in_batch, rows_in_batch, lines_in_batch;
  WideDivisor row_batches, series_batches, all_series;
  int64_t tasks;
  int64_t sheet;  // the most elements in a batch's sheet, or 0 if it has none
  // Where the input ends if it has no gaps, so that a vector may read past a short line.
  const char* readable_end;
};

}  // namespace cull::pool
