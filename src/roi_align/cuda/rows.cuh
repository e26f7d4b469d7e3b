// Serves channels-first maps, and any with few channels. A warp's lanes lie along a row of the map,
// so its loads are coalesced. It folds the columns of a few rows of bins down into shared memory,
// and then each lane folds one bin across. A block's warps take the same channels of neighbouring
// regions at the same time, which then share the first-level cache.
#pragma once

#include "roi_align/cuda/tables.cuh"
#include "roi_align/cuda/tuning.cuh"

namespace cull::roi_align {

inline constexpr int kQuad = 4;  // the channels of a thread
inline constexpr int kMostRowsAtOnce = 4;

// A warp's item is a run of quads of channels of one piece of a region, which is at most 32 bins. A
// block has the items of a group of regions, some runs and some pieces.
struct RowPlan {
  TableShape tables;
  Divisor piece_columns, pieces_across, members, pieces_in_block, piece_blocks, groups;
  int32_t piece_rows, run_quads, runs_in_block, runs;
  // The last run overlaps the one before. With under 4 channels, a quad repeats the last of them.
  uint32_t last_run_start, in_quad[kQuad];
  uint32_t ones[kQuad] = {1, 1, 1, 1};  // a factor for each address: see at_offset
};

// Where a column lies in shared memory. Bins that are 4 columns apart then use different banks.
__device__ __forceinline__ uint32_t shuffled(uint32_t place) { return place ^ (place >> 3 & 3); }

// One item, for a whole warp.
template <class T, bool kIsMax>
struct RowItem {
  using Quad = Pack<float, kQuad>;

  const RowPlan& plan;
  const Tables& tables;
  float4* folded;  // the warp's own, with 32 columns for each row of bins
  Source source;
  const uint32_t* skipping_columns;
  const BinTaps* downs;
  int rows, own_row, lane;
  BinTaps across;  // of this lane's bin
  char* out;       // null for a lane without a bin
  uint32_t out_step;
  const uint32_t (&ones)[kQuad];

  __device__ __forceinline__ void run() {
    const Tap* const taps = tables.taps() + across.start;
    const int first = warp_min(across.count > 0 ? taps->at : INT32_MAX) & ~7;
    const int end = ~warp_min(across.count > 0 ? ~(shuffled(taps[across.count - 1].at) + 1) : ~0);
    const bool has_few_taps = __all_sync(kAllLanes, across.count <= kTapsAtOnce);
    has_few_taps&& end - first <= kWarpSize ? run_narrow(first, end) : run_wide(first, end);
  }

 private:
  // Most regions: nothing but the channel changes from one quad to the next.
  __device__ __forceinline__ void run_narrow(int first, int end) {
    // The narrowest fold several rows of bins side by side.
    const int log_width = end - first <= 8 ? 3 : (end - first <= 16 ? 4 : 5);
    const int own = lane & ~(~0U << log_width);
    const int first_row = own < end - first ? lane >> log_width : rows;
    char* tops[kQuad];
    find_tops(own < end - first ? first + own : -1, tops);
    float4* const column = folded + shuffled(first + own) - first;
    const float4* const columns = folded + own_row * kWarpSize - first;
#pragma unroll 1
    for (int quad = 0; quad < plan.run_quads; ++quad) {
      fold_rows(tops, first_row, kWarpSize >> log_width, column);
      float sums[kQuad];
      start_folds<kIsMax>(sums, across.count);
      if (across.count > 0) {
        fold_some<kIsMax>(
            next_taps(tables.taps() + across.start), across.count, sums,
            [&](bool /*wanted*/, uint32_t at) { return bit_cast<Quad>(columns[at]); });
      }
      __syncwarp();
      store(quad, sums);
      for (char*& top : tops) top = finished(at_offset(top, source.channel_step, kQuad));
    }
  }

  __device__ __forceinline__ void run_wide(int first, int end) {
#pragma unroll 1
    for (int quad = 0; quad < plan.run_quads; ++quad) {
      float sums[kQuad];
      start_folds<kIsMax>(sums, across.count);
      const Tap* tap = tables.taps() + across.start;
      const Tap* const last = tap + across.count;
#pragma unroll 1
      for (int start = first; start < end; start += kWarpSize) {
        const bool exists = start + lane < end;
        char* tops[kQuad];
        find_tops(exists ? start + lane : -1, tops);
        fold_rows(tops, exists ? 0 : rows, 1, folded + shuffled(start + lane) - start);
        const float4* const columns = folded + own_row * kWarpSize - start;
#pragma unroll 1
        for (; tap < last; ++tap) {
          const auto [place, weight] = *tap;
          if (place >= start + kWarpSize) break;
          const auto column = bit_cast<Quad>(columns[place]);
          for (int i = 0; i < kQuad; ++i)
            sums[i] = Reduction<kIsMax>::add(sums[i], weight, column.element[i]);
        }
        __syncwarp();
      }
      store(quad, sums);
      source.image = at_offset(source.image, source.channel_step, kQuad);
    }
  }

  // The place is -1 for a lane without a column.
  __device__ __forceinline__ void find_tops(int place, char* (&tops)[kQuad]) const {
    const bool skips = source.first_column < 0 && place >= 0;
    const uint32_t offset =
        skips ? skipping_columns[place] : (source.first_column + place) * source.column_step;
    char* const top = finished(source.image + offset);
    for (int i = 0; i < kQuad; ++i)
      tops[i] = finished(at_offset(top, plan.in_quad[i], source.channel_step));
  }

  __device__ __forceinline__ void fold_rows(char* const (&tops)[kQuad], int first_row, int step,
                                            float4* column) const {
#pragma unroll 1
    for (int row = first_row; row < rows; row += step) {
      float values[kQuad];
      fold_down<kIsMax>(tables, downs[row], values, [&](bool /*wanted*/, uint32_t at) {
        Pack<T, kQuad> cells;
        for (int i = 0; i < kQuad; ++i) cells.element[i] = read<T>(at_offset(tops[i], at, ones[i]));
        return cells;
      });
      column[row * kWarpSize] =
          bit_cast<float4>(Quad{{values[0], values[1], values[2], values[3]}});
    }
    __syncwarp();
  }

  __device__ __forceinline__ void store(int quad, const float (&sums)[kQuad]) const {
    if (out == nullptr) return;
    for (int i = 0; i < kQuad; ++i) {
      __stcs(reinterpret_cast<T*>(at_offset(out, quad * kQuad + plan.in_quad[i], out_step)),
             narrow<T>(sums[i]));
    }
  }
};

template <class T, bool kIsMax>
__global__ void __launch_bounds__(kRowThreads, kRowBlocksInFlight)
    align_along_rows(const __grid_constant__ Problem problem, const __grid_constant__ RowPlan plan,
                     const Members members) {
  extern __shared__ __align__(16) float4 shared[];
  const int lane = threadIdx.x % kWarpSize;
  // Through a shuffle, the compiler knows that an item's numbers are the same in every lane.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  auto* const next_item = reinterpret_cast<uint32_t*>(shared);
  const Tables tables(plan.tables, shared + 1 + kRowThreads * plan.piece_rows);
  auto rest = static_cast<int32_t>(blockIdx.x);
  const int32_t first_piece = take_digit(rest, plan.piece_blocks) * plan.pieces_in_block.value();
  const int32_t group = take_digit(rest, plan.groups);
  const int32_t first_run = rest * plan.runs_in_block;
  if (threadIdx.x == 0) *next_item = kRowThreads / kWarpSize;
  const int count = tables.build<kIsMax>(
      problem, members, group, [](uint32_t /*offset*/, uint32_t place) { return shuffled(place); });

  // Read by lane, they stay in registers.
  uint32_t ones[kQuad];
  for (int i = 0; i < kQuad; ++i) ones[i] = plan.ones[(lane + i) % kQuad];
  const auto take_item = [&] {
    return __shfl_sync(kAllLanes, lane == 0 ? atomicInc(next_item, INT32_MAX) : 0, 0);
  };
  const auto step = [&](int axis) { return static_cast<uint32_t>(problem.bins.stride[axis]); };
#pragma unroll 1
  for (int32_t run = warp;; run = take_item()) {
    int32_t piece = first_piece + take_digit(run, plan.pieces_in_block);
    const int32_t number = take_digit(run, plan.members);
    if (run >= min(plan.runs_in_block, plan.runs - first_run)) break;
    int32_t own_row = lane;
    const int32_t bin_column = take_digit(own_row, plan.piece_columns) +
                               take_digit(piece, plan.pieces_across) * plan.piece_columns.value();
    const int32_t first_row = piece * plan.piece_rows;
    const int rows = min(plan.piece_rows, problem.bin_rows - first_row);
    if (number >= count || rows <= 0) continue;
    const uint32_t channel = min((first_run + run) * plan.run_quads * kQuad, plan.last_run_start);
    const bool has_bin = own_row < rows && bin_column < problem.bin_columns;
    Source source = tables.source(number);
    source.image = at_offset(source.image, channel, source.channel_step);
    char* const out = at_offset(
        source.out + ((first_row + own_row) * step(2) + bin_column * step(3)), channel, step(1));
    const BinTaps* const bins = tables.bins(number);
    RowItem<T, kIsMax>{plan,
                       tables,
                       shared + 1 + warp * plan.piece_rows * kWarpSize,
                       source,
                       tables.columns(number),
                       bins + first_row,
                       rows,
                       own_row,
                       lane,
                       has_bin ? bins[problem.bin_rows + bin_column] : BinTaps{},
                       has_bin ? finished(out) : nullptr,
                       step(1),
                       ones}
        .run();
  }
}

}  // namespace cull::roi_align
