// Finds the best kept box that drops each candidate, once the pipeline is done and has filed all
// kept boxes. A block takes a tile, and searches as the pipeline does, but not only for the first.
#pragma once

#include "core/cuda/early.cuh"
#include "nms/cuda/framing.cuh"
#include "nms/cuda/kept_grid.cuh"

namespace cull::nms {

// The pipeline leaves its counts in `kept_counts`, as a host that polls `counts` may reuse them.
template <boxes::BoxRule Rule>
struct Suppressors {
  Rule rule;
  Candidates<typename Rule::Box> all;
  const int32_t* kept_counts;
  View counts, out;

  [[nodiscard]] CULL_HOST_DEVICE uint32_t blocks_per_image() const {
    return greater<int64_t>(all.tiles(), 1);
  }
};

template <boxes::BoxRule Rule>
__global__ void __launch_bounds__(kSuppressorThreads)
    find_suppressors(const __grid_constant__ Suppressors<Rule> job) {
  using Image = Candidates<typename Rule::Box>;
  __shared__ Tile<Rule> tile;
  __shared__ SearchArea areas[kTileRows];
  __shared__ int32_t best[kTileRows];
  __shared__ SharedRows dropped, needs_scan;
  const int64_t image = blockIdx.x / job.blocks_per_image();
  const int32_t first = blockIdx.x % job.blocks_per_image() * kTileRows;
  const int row = threadIdx.x;
  await_earlier_kernels();
  const int32_t kept = job.kept_counts[image];
  if (first == 0 && row == 0) job.counts.template at<int32_t>(image) = kept;
  const int32_t candidates = job.all.count(image);
  if (first >= candidates || kept == 0) return;

  const Image own = job.all.of_image(image, candidates);
  const Rule& rule = framed(job.rule, row < candidates, [&] { return own.box_at(row); });
  const int rows = min(candidates - first, kTileRows);
  if (row < rows) {
    tile.set_row(rule, row, own.box_at(first + row), own.class_at(first + row));
  } else if (row < kTileRows) {
    tile.clear_row(row);
  }
  if (row < kTileRows) {
    const int32_t position = first + row;
    const bool is_kept = position <= own.kept[kept - 1] &&
                         (own.verdicts_around(position).kept >> row % kWarpSize & 1);
    best[row] = is_kept ? position : INT32_MAX;
    const uint32_t lanes = __ballot_sync(kAllLanes, row < rows && !is_kept);
    if (row % kWarpSize == 0) dropped.half[row / kWarpSize] = lanes;
  }
  if (row == 0) needs_scan = {};
  __syncthreads();

  Rows to_scan = dropped.get();
  const auto offer = [&](int to, int32_t position) {
    if (position < first + to) atomicMin(&best[to], position);
    return false;
  };
  if (kept > kMostScannedForSuppressors) {
    const KeptGrid<Rule, Image> grid(rule, own);
    const Finding finding = grid.search_rows(tile, rows, to_scan, kept, false, areas, offer);
    needs_scan.add_from_warp(Rows{finding == Finding::kGaveUp} << grid.row_of_thread());
    __syncthreads();
    to_scan = needs_scan.get();
  }
  if (to_scan != 0) tile.build();
  __syncthreads();
  for (int32_t slot = threadIdx.x; to_scan != 0 && slot < kept; slot += kSuppressorThreads) {
    const int32_t position = own.kept[slot];
    if (position >= first + rows) break;
    const auto box = own.box_at(position);
    Rows found = tile.conflicts(rule, box, own.class_at(position), tile.near(rule, box) & to_scan);
    for (; found != 0; found &= found - 1) offer(lowest_bit(found), position);
  }
  __syncthreads();
  if (row < rows && best[row] != INT32_MAX) {
    job.out(image, own.indices[first + row]).set_index(own.indices[best[row]]);
  }
}

}  // namespace cull::nms
