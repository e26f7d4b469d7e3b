// Lets a small tile find its own among many regions, 32 at a time. A map is cut into stripes both
// ways, and each stripe has a bit for every region that reaches it. So has each group of maps.
#pragma once

#include "core/cuda/bits.cuh"
#include "roi_align/cuda/notes.cuh"

namespace cull::roi_align {

// A stripe holds whole tiles, whose sides are 2 to these powers.
struct Stripes {
  int least_row_bits, least_column_bits;

  [[nodiscard]] __device__ Reach of(const Level& level, Reach cells) const {
    const auto along = [](Span span, int32_t side, int least_bits) {
      const int bits = max(least_bits, bit_width(static_cast<uint32_t>(side - 1) / kStripes));
      return Span{span.first >> bits, span.last >> bits};
    };
    return {along(cells.rows, level.rows, least_row_bits),
            along(cells.columns, level.columns, least_column_bits)};
  }
};

__device__ __forceinline__ uint32_t group_of_map(const Problem& problem, int2 map) {
  return (static_cast<uint32_t>(map.x) * problem.level_count + map.y) % kMapGroups;
}

template <class Real>
__global__ void __launch_bounds__(kNoteThreads)
    mark_regions(const __grid_constant__ Problem problem, const Stripes stripes,
                 const Notes notes) {
  let_next_kernel_start();
  const int64_t words = words_of_a_mark(problem);
  for_each_item<kNoteThreads>(words * kWarpSize, [&](int64_t index) {
    uint64_t rows = 0, columns = 0;
    uint32_t group = 0;
    if (index < problem.regions) {
      const auto [map, reach] = take_note<Real>(problem, notes, index);
      if (map.x >= 0) {
        const auto bits_of = [](Span span) { return (2ULL << span.last) - (1ULL << span.first); };
        const Reach own = stripes.of(problem.levels[map.y], reach);
        rows = bits_of(own.rows), columns = bits_of(own.columns);
        group = 1U << group_of_map(problem, map);
      }
    }
    const uint64_t marks[] = {rows, rows >> 32, columns, columns >> 32, group};
    static_assert(sizeof marks / sizeof *marks * kWarpSize == kMarks);
    uint32_t* word = notes.marks() + index % kWarpSize * words + index / kWarpSize;
#pragma unroll
    for (const uint64_t bits : marks) {
      *word = warp_transposed(static_cast<uint32_t>(bits));
      word += kWarpSize * words;
    }
  });
}

// Of 32 regions, each one that reaches a tile, and perhaps some near it or in another map.
__device__ __forceinline__ uint32_t marked_regions(const Problem& problem, const Notes& notes,
                                                   Stripes stripes, int2 map, Reach tile,
                                                   int32_t word) {
  const int64_t words = words_of_a_mark(problem);
  if (word >= words) return 0;
  const auto marked = [&](int mark) { return notes.marks()[mark * words + word]; };
  const Reach own = stripes.of(problem.levels[map.y], tile);
  return marked(own.rows.first) & marked(kStripes + own.columns.first) &
         marked(2 * kStripes + group_of_map(problem, map));
}

}  // namespace cull::roi_align
