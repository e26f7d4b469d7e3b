// Serves the backward pass of large jobs. A block owns a tile of some channels of one map, so
// nothing is added by atomics. It finds the regions that reach the tile, in their order, and tables
// their weights there. A thread keeps a column of the tile in registers. For each row of bins it
// gathers the gradients across and spreads their sum down.
#pragma once

#include "core/cuda/floats.cuh"
#include "roi_align/cuda/notes.cuh"
#include "roi_align/cuda/offsets.cuh"
#include "roi_align/cuda/tuning.cuh"

namespace cull::roi_align {

inline constexpr int kTileChannels = 4;  // of a thread

struct TilePlan {
  int64_t ends[CULL_MAX_LEVELS];  // of each level's tiles, for all images
  int64_t tasks;                  // a tile and a slab each
  int64_t row_step, column_step;  // of the bins' gradients, in elements
  int32_t slabs, slab_channels;
  int32_t batch;  // regions that are tabled at once
  int32_t weights_of_region;
  uint32_t element_bytes[kTileChannels];  // a factor for each address: see at_offset
  bool stores_packets;
};

// How a block's threads share a tile. Without kTabled, weights are worked out where they are used.
template <int kColumnCount, bool kHasTables = true>
struct TileShape {
  static constexpr int kColumns = kColumnCount;
  static constexpr bool kTabled = kHasTables;
  // For one region, the bins that have a tap in each column, and then in any row.
  static constexpr int kRanges = kColumns + 1;
  using BinRanges = Pack<Span, kRanges>;
};

using ByColumn = TileShape<kTileColumns>;
using ByWideColumn = TileShape<kWideTileColumns>;
using Untabled = TileShape<kWideTileColumns, false>;

// One task, for a whole block.
template <class T, class Shape>
class Tile {
  static constexpr int kColumns = Shape::kColumns;
  static constexpr bool kTabled = Shape::kTabled;
  using BinRanges = typename Shape::BinRanges;
  using Real = RealOf<T>;
  using RowWeights = Pack<Real, kTileRows>;

 public:
  __device__ Tile(const Problem& problem, const TilePlan& plan, const Notes& notes, int64_t task,
                  char* shared)
      : problem_(problem),
        plan_(plan),
        notes_(notes),
        weights_(reinterpret_cast<Real*>(shared)),
        ranges_(reinterpret_cast<BinRanges*>(weights_ + plan.batch * plan.weights_of_region)),
        listed_(reinterpret_cast<uint16_t*>(ranges_ + plan.batch)) {
    channel_ = static_cast<int32_t>(task % plan.slabs) * plan.slab_channels;
    const int32_t own_channel = threadIdx.x / kColumns * kTileChannels;
    channels_left_ = problem.channels - channel_ - own_channel;
    if (channels_left_ > 0) channel_ += own_channel;
    int64_t tile = task / plan.slabs;
#pragma unroll 1
    while (tile >= plan.ends[level_]) ++level_;
    if (level_ > 0) tile -= plan.ends[level_ - 1];
    const int32_t across = (problem.levels[level_].columns - 1) / kColumns + 1;
    const int32_t down = (problem.levels[level_].rows - 1) / kTileRows + 1;
    first_column_ = static_cast<int32_t>(tile % across) * kColumns;
    first_row_ = static_cast<int32_t>(tile / across % down) * kTileRows;
    image_ = static_cast<int32_t>(tile / across / down);
  }

  __device__ __forceinline__ void fill() {
    const Reach cells{{first_row_, first_row_ + kTileRows - 1},
                      {first_column_, first_column_ + kColumns - 1}};
#pragma unroll 1
    for (int64_t first = 0; first < problem_.regions; first += blockDim.x * kScannedByAThread) {
      const int total = list_regions(problem_, notes_, {image_, level_}, cells, first, listed_);
#pragma unroll 1
      for (int done = 0; done < total; done += plan_.batch) {
        const int count = min(plan_.batch, total - done);
        table(first, listed_ + done, count, cells);
#pragma unroll 1
        for (int number = 0; number < (channels_left_ > 0 ? count : 0); ++number)
          add(number, first + listed_[done + number]);
        __syncthreads();
      }
    }
    store();
  }

 private:
  static __device__ int own_column() { return threadIdx.x % kColumns; }

  // A region's table has each row of bins' weights for the tile's rows, and then each column's.
  __device__ __forceinline__ void table(int64_t first, const uint16_t* listed, int count,
                                        Reach cells) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < count * Shape::kRanges; i += blockDim.x) {
      reinterpret_cast<Span*>(ranges_)[i] = {INT32_MAX, -1};
    }
    __syncthreads();
    const int32_t bins = problem_.bin_rows + problem_.bin_columns;
#pragma unroll 1
    for (int i = threadIdx.x; i < count * bins; i += blockDim.x) {
      const int number = i / bins;
      const bool is_row = i % bins < problem_.bin_rows;
      const int32_t bin = i % bins - (is_row ? 0 : problem_.bin_rows);
      const Axis<Real> axis = notes_.axis<Real>(first + listed[number], is_row ? 0 : 1);
      const Span side = is_row ? cells.rows : cells.columns;
      if (!axis.span(bin, bin).meets(side)) continue;
      Real* const own = weights_ + number * plan_.weights_of_region + bin * side.size() +
                        (is_row ? 0 : problem_.bin_rows * kTileRows);
#pragma unroll 1
      for (int k = 0; kTabled && k < side.size(); k += kPacketSize<Real>)
        *reinterpret_cast<int4*>(own + k) = {};
      axis.for_each_tap(bin, false, [&](int32_t cell, Real weight) {
        if (!side.meets({cell, cell})) return;
        const uint32_t place = cell - side.first;
        if constexpr (kTabled) own[place] = weight;
        Span& range = ranges_[number].element[is_row ? kColumns : place];
        atomicMin(&range.first, bin);
        atomicMax(&range.last, bin);
      });
    }
    __syncthreads();
  }

  __device__ __forceinline__ Real column_weight(const Real* table, int64_t index,
                                                int32_t bin) const {
    Real weight = 0;
    if constexpr (kTabled) {
      weight = table[problem_.bin_rows * kTileRows + own_column() + bin * kColumns];
    } else {
      notes_.axis<Real>(index, 1).for_each_tap(bin, false, [&](int32_t cell, Real found) {
        if (cell == first_column_ + own_column()) weight = found;
      });
    }
    return weight;
  }

  __device__ __forceinline__ RowWeights row_weights(const Real* table, int64_t index,
                                                    int32_t bin) const {
    RowWeights weights{};
    if constexpr (kTabled) {
      weights = load_aligned<RowWeights>(reinterpret_cast<const char*>(table + bin * kTileRows));
    } else {
      notes_.axis<Real>(index, 0).for_each_tap(bin, false, [&](int32_t cell, Real found) {
        for (int k = 0; k < kTileRows; ++k)
          weights.element[k] = cell == first_row_ + k ? found : weights.element[k];
      });
    }
    return weights;
  }

  // A weight of 0 adds nothing, even of a gradient that is not finite.
  __device__ __forceinline__ void add(int number, int64_t index) {
    using Offset = std::conditional_t<kTabled, uint32_t, int64_t>;
    const Span across = ranges_[number].element[own_column()];
    const Span down = ranges_[number].element[kColumns];
    if (across.last < 0) return;
    const Real* const table = weights_ + number * plan_.weights_of_region;
    char* planes[kTileChannels] = {problem_.bins(index, channel_).address};
    for (int i = 1; i < kTileChannels; ++i)
      planes[i] = planes[i - 1] + (i < channels_left_ ? problem_.bins.stride[1] : 0);
    for (char*& plane : planes) plane = finished(plane);
#pragma unroll 1
    for (int32_t row = down.first; row <= down.last; ++row) {
      Real gathered[kTileChannels] = {};
#pragma unroll 1
      for (int32_t column = across.first; column <= across.last; ++column) {
        const Offset offset = row * static_cast<Offset>(plan_.row_step) +
                              column * static_cast<Offset>(plan_.column_step);
        T values[kTileChannels];
        for (int i = 0; i < kTileChannels; ++i) {
          values[i] = read<T>(kTabled ? at_offset(planes[i], offset, plan_.element_bytes[i])
                                      : planes[i] + offset * int64_t{sizeof(T)});
        }
        const Real weight = column_weight(table, index, column);
        for (int i = 0; i < kTileChannels; ++i) {
          const Real term = weight * widen(values[i]);
          if (weight != 0) gathered[i] += term;
        }
      }
      const RowWeights weights = row_weights(table, index, row);
#pragma unroll
      for (int k = 0; k < kTileRows; ++k) {
        if (weights.element[k] == 0) continue;
        for (int i = 0; i < kTileChannels; ++i) sums_[k][i] += weights.element[k] * gathered[i];
      }
    }
  }

  __device__ __forceinline__ void store() const {
    const Level& level = problem_.levels[level_];
    if (channels_left_ <= 0 || first_column_ + own_column() >= level.columns) return;
    char* out = level.map(image_, channel_, first_row_, first_column_ + own_column()).address;
#pragma unroll
    for (int k = 0; k < kTileRows; ++k, out += level.map.stride[2]) {
      if (first_row_ + k >= level.rows) break;
      Pack<T, kTileChannels> cell;
      for (int i = 0; i < kTileChannels; ++i) cell.element[i] = narrow<T>(sums_[k][i]);
      if (plan_.stores_packets) {
        store_aligned(out, cell);
        continue;
      }
      for (int i = 0; i < kTileChannels; ++i) {
        if (i < channels_left_)
          *reinterpret_cast<T*>(out + i * level.map.stride[1]) = cell.element[i];
      }
    }
  }

  const Problem& problem_;
  const TilePlan& plan_;
  const Notes& notes_;
  Real* weights_;
  BinRanges* ranges_;
  uint16_t* listed_;
  int32_t level_ = 0, image_, first_row_, first_column_;
  int32_t channel_, channels_left_;  // from the thread's first
  Real sums_[kTileRows][kTileChannels] = {};
};

template <class T, class Shape>
__global__ void __launch_bounds__(kTileThreads,
                                  sizeof(T) == 8 || !Shape::kTabled ? 1 : kTileBlocksInFlight)
    gather_tiles(const __grid_constant__ Problem problem, const __grid_constant__ TilePlan plan,
                 const __grid_constant__ Notes notes) {
  extern __shared__ __align__(16) char shared[];
#pragma unroll 1
  for (int64_t task = blockIdx.x; task < plan.tasks; task += gridDim.x) {
    Tile<T, Shape>(problem, plan, notes, task, shared).fill();
  }
}

}  // namespace cull::roi_align
