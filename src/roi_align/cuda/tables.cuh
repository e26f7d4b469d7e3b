// The taps of a block's group of regions, in shared memory, where all of its channels read them.
#pragma once

#include <algorithm>

#include "core/cuda/floats.cuh"
#include "core/divisor.h"
#include "roi_align/cuda/members.cuh"
#include "roi_align/cuda/offsets.cuh"

namespace cull::roi_align {

struct alignas(8) Tap {
  uint32_t at;  // a row's offset in bytes, or what the kernel made of a column
  float weight;
};

struct alignas(8) BinTaps {
  int32_t start, count;
};

// A bin's taps are padded to a multiple of this, with its last, so that loads need no condition.
inline constexpr int kTapsAtOnce = 4;

// A bin's taps start at a slot that needs no count of the others'. With fixed sampling each bin has
// the same room. Adaptive samples are at most a cell apart, so a bin's slots follow its cells.
struct TableShape {
  // Neighbouring bins share two cells, or a few more where float32 is coarse. Starts are even, and
  // there is the padding.
  static constexpr int32_t kSpareSlots = 10;
  static constexpr int64_t kBeyondAnyCard = 1 << 20;

  int32_t members = 0;                                   // of a group
  int32_t row_slots = 0, slots = 0, skipping_slots = 0;  // of a member
  int32_t bin_slots;                                     // with fixed sampling
  Divisor bins;                                          // of a member, on both axes

  explicit TableShape(const Problem& problem)
      : bin_slots(static_cast<int32_t>(ceil_div(problem.samples, kTapsAtOnce / 2)) * kTapsAtOnce),
        bins(problem.bin_rows + problem.bin_columns) {
    const auto room = [&](int64_t count, int32_t Level::* side) {
      int64_t cells = 0;
      for (const Level& level : problem.levels) cells = std::max<int64_t>(cells, level.*side);
      const int64_t adaptive = (cells / 2 * 2 + kSpareSlots * count) * (problem.is_max ? 2 : 1);
      const int64_t wanted = problem.samples > 0 ? count * bin_slots : adaptive;
      return static_cast<int32_t>(std::min(wanted, kBeyondAnyCard));
    };
    row_slots = room(problem.bin_rows, &Level::rows);
    slots = row_slots + room(problem.bin_columns, &Level::columns);
    skipping_slots = std::min(slots, 2 * problem.samples * std::min(problem.bin_columns, 1 << 14));
  }

  [[nodiscard]] int64_t member_bytes() const {
    return sizeof(Source) + slots * sizeof(Tap) + bins.value() * sizeof(BinTaps) +
           skipping_slots * sizeof(uint32_t);
  }
};

class Tables {
 public:
  __device__ Tables(const TableShape& shape, void* memory)
      : sources_(static_cast<Source*>(memory)),
        taps_(reinterpret_cast<Tap*>(sources_ + shape.members)),
        bins_(reinterpret_cast<BinTaps*>(taps_ + shape.members * shape.slots)),
        columns_(reinterpret_cast<uint32_t*>(bins_ + shape.members * shape.bins.value())),
        shape_(shape) {}

  // Call from a whole block. Gives the number of regions in that group. A column's tap is at
  // code(offset in bytes, place), where the place counts the region's columns, or its slots if it
  // skips columns.
  template <bool kIsMax, class Code>
  __device__ int build(const Problem& problem, const Members& members, int32_t group,
                       const Code& code) const {
    const int count = min(shape_.members, problem.regions - group * shape_.members);
#pragma unroll 1
    for (int i = threadIdx.x; i < count * shape_.bins.value(); i += blockDim.x) {
      int number = i;
      int32_t bin = take_digit(number, shape_.bins);
      const Member member = member_at(problem, members, group * shape_.members + number);
      if (bin == 0) sources_[number] = member.source;
      const bool is_row = bin < problem.bin_rows;
      if (!is_row) bin -= problem.bin_rows;
      const Axis<float> axis = is_row ? member.y : member.x;
      const uint32_t step = is_row ? member.source.row_step : member.source.column_step;
      const bool skips = !is_row && member.source.first_column < 0;
      int32_t start = bin * shape_.bin_slots;
      if (problem.samples == 0) {
        start =
            ((axis.span(bin, bin).first & ~1) + TableShape::kSpareSlots * bin) * (kIsMax ? 2 : 1);
      }
      const int32_t origin = number * shape_.slots + (is_row ? 0 : shape_.row_slots);
      uint32_t* const columns = columns_ + number * shape_.skipping_slots;
      Tap* const taps = taps_ + origin + start;
      // A region that skips columns has a place for each of the most taps that a bin can have.
      const int32_t first_place = 2 * problem.samples * bin;
      int32_t used = 0;
      uint32_t offset = 0, at = 0;
      axis.for_each_tap(bin, kIsMax, [&](int32_t cell, float weight) {
        offset = cell * step;
        if (skips) columns[first_place + used] = offset;
        at = is_row ? offset
                    : code(offset, skips ? first_place + used : cell - member.source.first_column);
        taps[used++] = {at, weight};
      });
      bins_[i] = {origin + start, used};
#pragma unroll 1
      for (int k = used; k % kTapsAtOnce != 0; ++k) taps[k] = {at, 0};
#pragma unroll 1
      for (; skips && used < 2 * problem.samples; ++used) columns[first_place + used] = offset;
    }
    __syncthreads();
    return count;
  }

  [[nodiscard]] __device__ Source source(int number) const { return sources_[number]; }
  [[nodiscard]] __device__ const Tap* taps() const { return taps_; }

  // Its rows of bins, and then its columns.
  [[nodiscard]] __device__ const BinTaps* bins(int number) const {
    return bins_ + number * shape_.bins.value();
  }

  // The offset in bytes of each slot's column, for a region that skips columns.
  [[nodiscard]] __device__ const uint32_t* columns(int number) const {
    return columns_ + number * shape_.skipping_slots;
  }

 private:
  Source* sources_;
  Tap* taps_;
  BinTaps* bins_;
  uint32_t* columns_;
  const TableShape& shape_;
};

__device__ __forceinline__ Pack<Tap, kTapsAtOnce> next_taps(const Tap* taps) {
  return load_aligned<Pack<Tap, kTapsAtOnce>>(reinterpret_cast<const char*>(taps));
}

// Folds from 1 to kTapsAtOnce taps, whose values read(wanted, at) loads before any is used.
template <bool kIsMax, int kCount, class Read>
__device__ __forceinline__ void fold_some(const Pack<Tap, kTapsAtOnce>& taps, int count,
                                          float (&folded)[kCount], const Read& read) {
  decltype(read(true, 0)) values[kTapsAtOnce];
#pragma unroll
  for (int k = 0; k < kTapsAtOnce; ++k) values[k] = read(k < count, taps.element[k].at);
#pragma unroll
  for (int k = 0; k < kTapsAtOnce; ++k) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const float next =
          Reduction<kIsMax>::add(folded[i], taps.element[k].weight, widen(values[k].element[i]));
      folded[i] = k < count ? next : folded[i];
    }
  }
}

template <bool kIsMax, int kCount>
__device__ __forceinline__ void start_folds(float (&folded)[kCount], int taps) {
  for (float& value : folded) value = Reduction<kIsMax>::template start<float>(taps > 0);
}

// Folds a column's cells at a bin's taps.
template <bool kIsMax, int kCount, class Read>
__device__ __forceinline__ void fold_down(const Tables& tables, BinTaps down,
                                          float (&folded)[kCount], const Read& read) {
  start_folds<kIsMax>(folded, down.count);
  const Tap* taps = tables.taps() + down.start;
#pragma unroll 1
  for (; down.count > 0; down.count -= kTapsAtOnce, taps += kTapsAtOnce) {
    fold_some<kIsMax>(next_taps(taps), down.count, folded, read);
  }
}

}  // namespace cull::roi_align
