// Notes where each region reaches, so that a tile of the backward pass can find its own quickly.
#pragma once

#include "core/cuda/early.cuh"
#include "core/cuda/items.cuh"
#include "core/cuda/warp.cuh"
#include "roi_align/roi_align.h"

namespace cull::roi_align {

inline constexpr int kNoteThreads = 128;
inline constexpr int kScannedByAThread = 8;

// See marks.cuh.
inline constexpr int kStripes = 64;
inline constexpr int kMapGroups = 32;
inline constexpr int kMarks = 2 * kStripes + kMapGroups;

CULL_HOST_DEVICE int64_t words_of_a_mark(const Problem& problem) {
  return ceil_div(problem.regions, kWarpSize);
}

struct alignas(16) Reach {
  Span rows, columns;
};

struct Notes {
  Notes(const CudaDevice& /*gpu*/, Carver& carver, const Problem& problem)
      : maps(carver.take<int2>(problem.regions)),
        axes(carver.take<Axis<double>>(2 * int64_t{problem.regions})),
        directory(carver.take<uint32_t>(kMarks * words_of_a_mark(problem))) {}

  static_assert(kWarpSize * sizeof(Reach) <= kMarks * sizeof(uint32_t));
  [[nodiscard]] __device__ Reach* reaches() const { return static_cast<Reach*>(directory); }
  [[nodiscard]] __device__ uint32_t* marks() const { return static_cast<uint32_t*>(directory); }

  // `along` is 0 for y and 1 for x.
  template <class Real>
  [[nodiscard]] __device__ Axis<Real>& axis(int64_t index, int along) const {
    return static_cast<Axis<Real>*>(axes)[2 * index + along];
  }

  int2* maps;  // the image, or -1 for a region that reaches no cell, and the level
  void* axes;
  void* directory;  // holds either the reaches or the marks
};

struct Note {
  int2 map;
  Reach reach;
};

template <class Real>
__device__ __forceinline__ Note take_note(const Problem& problem, const Notes& notes,
                                          int64_t index) {
  const Region<Real> region = problem.region<Real>(static_cast<int32_t>(index));
  const Reach reach{region.y.span(0, problem.bin_rows - 1),
                    region.x.span(0, problem.bin_columns - 1)};
  const bool is_empty = reach.rows.size() == 0 || reach.columns.size() == 0;
  const int2 map{is_empty ? -1 : region.image, region.level};
  notes.maps[index] = map;
  notes.axis<Real>(index, 0) = region.y;
  notes.axis<Real>(index, 1) = region.x;
  return {map, reach};
}

template <class Real>
__global__ void __launch_bounds__(kNoteThreads)
    note_regions(const __grid_constant__ Problem problem, const Notes notes) {
  let_next_kernel_start();
  for_each_item<kNoteThreads>(problem.regions, [&](int64_t index) {
    notes.reaches()[index] = take_note<Real>(problem, notes, index).reach;
  });
}

// Call from a whole block, which scans kScannedByAThread regions a thread from `first` on. Lists in
// order those that reach some cells of a map, as distances from `first`, and gives their number.
__device__ __forceinline__ int list_regions(const Problem& problem, const Notes& notes, int2 map,
                                            Reach cells, int64_t first, uint16_t* listed) {
  const int lane = threadIdx.x % kWarpSize;
  const int own_first = (threadIdx.x - lane) * kScannedByAThread + lane;
  uint32_t hits[kScannedByAThread];
  int count = 0;
#pragma unroll
  for (int i = 0; i < kScannedByAThread; ++i) {
    const int64_t wanted = first + own_first + i * kWarpSize;
    const int64_t index = min(wanted, int64_t{problem.regions} - 1);
    const int2 own = __ldg(notes.maps + index);
    const auto reach =
        bit_cast<Reach>(__ldg(reinterpret_cast<const int4*>(notes.reaches() + index)));
    hits[i] = __ballot_sync(kAllLanes, (wanted == index) & (own.x == map.x) & (own.y == map.y) &
                                           reach.rows.meets(cells.rows) &
                                           reach.columns.meets(cells.columns));
    count += __popc(hits[i]);
  }
  auto [place, total] = block_sums(lane == kWarpSize - 1 ? count : 0);
#pragma unroll
  for (int i = 0; i < kScannedByAThread; ++i) {
    if (hits[i] >> lane & 1) {
      listed[place + __popc(hits[i] & earlier_lanes())] =
          static_cast<uint16_t>(own_first + i * kWarpSize);
    }
    place += __popc(hits[i]);
  }
  return total;
}

}  // namespace cull::roi_align
