// Serves the backward pass of small jobs, and of many bins to a cell, where a cell's long chain of
// loads would set the time. As in tiles.cuh, a block owns a tile of some channels. But its threads
// gather all the rows of bins that reach the tile at once, into shared memory, and only then does
// each cell add its terms in their order.
//
// A few regions leave most of a large map empty. Then another kernel clears the map meanwhile, and
// the blocks share only the tiles that a region reaches.
#pragma once

#include "core/cuda/early.cuh"
#include "core/cuda/floats.cuh"
#include "core/cuda/search.cuh"
#include "roi_align/cuda/marks.cuh"
#include "roi_align/cuda/ruler.cuh"
#include "roi_align/cuda/stage_plan.cuh"

namespace cull::roi_align {

// Every function is for the whole block.
template <class T>
class StagedTiles {
  using Real = RealOf<T>;
  using Quad = StagedQuad<Real>;

 public:
  __device__ StagedTiles(const Problem& problem, const StagePlan& plan, const Notes& notes,
                         char* shared)
      : problem_(problem), plan_(plan), notes_(notes), shared_(plan, shared) {}

  __device__ __forceinline__ void run() {
    prefetch_gradients();
    if (plan_.has_notes) {
      await_earlier_kernels();
    } else if (threadIdx.x < problem_.regions) {
      enrol(problem_.region<Real>(threadIdx.x), threadIdx.x);
    }
    uint32_t tiles = plan_.ends[problem_.level_count - 1], reached = 0, reached_before = 0;
    quad_bits_ = plan_.quad_bits;
    if (plan_.is_cleared) {
      reached = mark_reached();
      const auto [before, total] = block_sums(__popc(reached));
      reached_before = before, tiles = total;
      while (quad_bits_ > 0 && tiles * slabs(quad_bits_ - 1) <= gridDim.x) --quad_bits_;
    }
    // Neighbouring blocks have neighbouring tiles, whose stores share lines.
#pragma unroll 1
    for (uint32_t task = blockIdx.x; task < tiles * slabs(quad_bits_); task += gridDim.x) {
      uint32_t tile = task % tiles;
      if (plan_.is_cleared) tile = nth_reached(tile, reached, reached_before);
      go_to(tile, task / tiles);
      fill();
    }
    await_earlier_kernels();
  }

 private:
  // They arrive while the regions are read.
  __device__ __forceinline__ void prefetch_gradients() const {
    const uint32_t line = threadIdx.x * gridDim.x + blockIdx.x;
    if (line < plan_.prefetched_lines)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(problem_.bins.data + line * kLineBytes));
  }

  [[nodiscard]] __device__ uint32_t slabs(int quad_bits) const {
    return (problem_.channels - 1) / kStagedChannels + (1 << quad_bits) >> quad_bits;
  }

  [[nodiscard]] __device__ uint32_t tiles_across(int32_t level) const {
    return (problem_.levels[level].columns - 1 >> plan_.column_bits) + 1;
  }
  [[nodiscard]] __device__ uint32_t tiles_down(int32_t level) const {
    return (problem_.levels[level].rows - 1 >> plan_.row_bits) + 1;
  }
  [[nodiscard]] __device__ uint32_t first_tile(int32_t level) const {
    return level > 0 ? plan_.ends[level - 1] : 0;
  }

  __device__ __forceinline__ void enrol(const Region<Real>& region, int32_t index) const {
    Visitor<Real>& own = shared_.visitors[threadIdx.x];
    own.axes[0] = region.y, own.axes[1] = region.x;
    own.rulers[0] = Ruler(region.y, problem_.bin_rows);
    own.rulers[1] = Ruler(region.x, problem_.bin_columns);
    own.index = index;
    own.image = region.y.samples > 0 && region.x.samples > 0 ? region.image : -1;
    own.level = static_cast<uint16_t>(region.level);
  }

  // Gives each thread a bit for each of 32 tiles.
  __device__ __forceinline__ uint32_t mark_reached() const {
    auto* const words = reinterpret_cast<uint32_t*>(shared_.gathered);
    words[threadIdx.x] = 0;
    __syncthreads();
    const Visitor<Real>& own = shared_.visitors[threadIdx.x];
    if (threadIdx.x < problem_.regions && own.image >= 0) {
      const Span rows = own.axes[0].span(0, problem_.bin_rows - 1);
      const Span columns = own.axes[1].span(0, problem_.bin_columns - 1);
      const int32_t last_row = columns.size() > 0 ? rows.last >> plan_.row_bits : -1;
#pragma unroll 1
      for (int32_t row = rows.first >> plan_.row_bits; row <= last_row; ++row) {
        const uint32_t start = first_tile(own.level) +
                               (own.image * tiles_down(own.level) + row) * tiles_across(own.level);
        const uint32_t last = start + (columns.last >> plan_.column_bits);
#pragma unroll 1
        for (uint32_t tile = start + (columns.first >> plan_.column_bits); tile <= last;
             tile = (tile | 31) + 1) {
          atomicOr(&words[tile / 32], ~0U >> (31 - min(last - tile, 31U)) << tile % 32);
        }
      }
    }
    __syncthreads();
    return words[threadIdx.x];
  }

  __device__ __forceinline__ uint32_t nth_reached(uint32_t n, uint32_t reached,
                                                  uint32_t before) const {
    __shared__ uint32_t found;
    if (n - before < __popc(reached)) found = threadIdx.x * 32 + __fns(reached, 0, n - before + 1);
    __syncthreads();
    return found;
  }

  __device__ __forceinline__ void go_to(uint32_t tile, uint32_t slab) {
    level_ = 0;
#pragma unroll 1
    while (tile >= plan_.ends[level_]) ++level_;
    tile -= first_tile(level_);
    const uint32_t across = tiles_across(level_), down = tiles_down(level_);
    const int32_t column = tile % across << plan_.column_bits;
    const int32_t row = tile / across % down << plan_.row_bits;
    image_ = tile / across / down;
    channel_ = slab * kStagedChannels << quad_bits_;
    cells_ = {{row, row + (1 << plan_.row_bits) - 1},
              {column, column + (1 << plan_.column_bits) - 1}};
    has_sums_ = false;
  }

  __device__ __forceinline__ void fill() {
#pragma unroll 1
    for (int32_t word = 0; word < words_of_a_mark(problem_); word += kStageThreads) {
      const int count = plan_.has_notes ? count_marked(word) : problem_.regions;
#pragma unroll 1
      for (int done = 0; done < count; done += plan_.visitors) {
        const bool has_region = threadIdx.x < min(count - done, plan_.visitors);
        if (plan_.has_notes) __syncthreads();
        if (plan_.has_notes && has_region) enrol_marked(word, done + threadIdx.x);
        add_visitors(has_region ? find_bins() : 0);
      }
    }
    await_earlier_kernels();
    store();
  }

  // Takes a word of marks for each thread.
  __device__ __forceinline__ int count_marked(int32_t first_word) const {
    const uint32_t bits = marked_regions(problem_, notes_, plan_.stripes(), {image_, level_},
                                         cells_, first_word + threadIdx.x);
    const auto [before, total] = block_sums(__popc(bits));
    shared_.marked[threadIdx.x] = bits;
    shared_.marked_ends[threadIdx.x] = before + __popc(bits);
    return total;
  }

  __device__ __forceinline__ void enrol_marked(int32_t first_word, int number) const {
    const int word =
        count_under<kStageThreads>(shared_.marked_ends, static_cast<uint16_t>(number + 1));
    const int bit = __fns(shared_.marked[word], kWarpSize - 1, number - shared_.marked_ends[word]);
    const int32_t index = (first_word + word) * kWarpSize + bit;
    const int2 map = notes_.maps[index];
    enrol({map.x, map.y, notes_.axis<Real>(index, 0), notes_.axis<Real>(index, 1)}, index);
  }

  // Counts the rows of bins that may reach the tile in the low half, and the columns in the high.
  __device__ __forceinline__ uint32_t find_bins() const {
    Visitor<Real>& own = shared_.visitors[threadIdx.x];
    const Span rows = own.rulers[0].bins_near(cells_.rows, {0, problem_.bin_rows - 1});
    const Span columns = own.rulers[1].bins_near(cells_.columns, {0, problem_.bin_columns - 1});
    if (own.image != image_ || own.level != level_ || rows.size() == 0 || columns.size() == 0)
      return 0;
    own.first_bins[0] = rows.first, own.first_bins[1] = columns.first;
    own.last_column = columns.last;
    return rows.size() | columns.size() << 16;
  }

  // As many visitors as fit the tables are added at a time.
  __device__ __forceinline__ void add_visitors(uint32_t bins) {
    const auto [before, total] = block_sums(bins);
    const int row_end = (before + bins) & 0xffff, column_end = (before + bins) >> 16;
    shared_.starts(0)[threadIdx.x + 1] = row_end;
    shared_.starts(1)[threadIdx.x + 1] = column_end;
    if (threadIdx.x < 2) shared_.starts(threadIdx.x)[0] = 0;
    const int at_once = plan_.staged_quads >> plan_.column_bits >> quad_bits_;
#pragma unroll 1
    for (int first_row = 0, first_column = 0; first_row < (total & 0xffff);) {
      const int end = __syncthreads_count(row_end - first_row <= plan_.slots &&
                                          column_end - first_column <= plan_.slots);
      const int rows = shared_.starts(0)[end] - first_row;
      const int columns = shared_.starts(1)[end] - first_column;
      table(first_row, rows, first_column, columns);
#pragma unroll 1
      for (int slot = 0; slot < rows; slot += at_once) {
        __syncthreads();
        gather(slot, min(at_once, rows - slot), first_column);
        __syncthreads();
        spread(slot, min(at_once, rows - slot));
      }
      first_row += rows, first_column += columns;
    }
  }

  // By slot, for one row or column of the tile.
  [[nodiscard]] __device__ Real* weights_of(int axis, int place) const {
    return shared_.weights + ((axis << plan_.row_bits) + place) * plan_.weight_pitch();
  }

  __device__ __forceinline__ void table(int first_row, int rows, int first_column,
                                        int columns) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < rows + columns; i += kStageThreads) {
      const int axis = i >= rows;
      const int slot = i - axis * rows;
      const int number = slot + (axis ? first_column : first_row);
      const uint16_t* const starts = shared_.starts(axis);
      const int own = count_under<kStageThreads>(starts + 1, static_cast<uint16_t>(number + 1));
      const Visitor<Real>& visitor = shared_.visitors[own];
      const int bin = visitor.first_bins[axis] + number - starts[own];
      if (axis == 0) shared_.rows[slot] = {static_cast<uint16_t>(own), static_cast<uint16_t>(bin)};
      const Span side = axis ? cells_.columns : cells_.rows;
#pragma unroll 2
      for (int place = 0; place < side.size(); ++place) weights_of(axis, place)[slot] = 0;
      Axis<Real>(visitor.axes[axis]).for_each_tap(bin, false, [&](int32_t cell, Real weight) {
        if (side.meets({cell, cell})) weights_of(axis, cell - side.first)[slot] = weight;
      });
    }
  }

  // A weight of 0 adds nothing, even of a gradient that is not finite.
  __device__ __forceinline__ void gather(int first_slot, int rows, int first_column) const {
    const int64_t* const strides = problem_.bins.stride;
#pragma unroll 1
    for (int i = threadIdx.x; i < rows << quad_bits_ << plan_.column_bits; i += kStageThreads) {
      const auto [column, channel, slot] = place_of(i);
      const TabledRow own = shared_.rows[first_slot + slot];
      const Visitor<Real>& visitor = shared_.visitors[own.visitor];
      const int32_t cell = cells_.columns.first + column;
      const Span bins =
          visitor.rulers[1].bins_near({cell, cell}, {visitor.first_bins[1], visitor.last_column});
      const Real* const weights = weights_of(1, column) + shared_.starts(1)[own.visitor] -
                                  first_column - visitor.first_bins[1];
      const char* const row = problem_.bins(visitor.index, channel, own.bin).address;
      const int channels = problem_.channels - channel;
      Quad sums{};
#pragma unroll 1
      for (int first = bins.first; first <= bins.last; first += kColumnsInFlight) {
        Real factors[kColumnsInFlight];
        T values[kColumnsInFlight][kStagedChannels];
#pragma unroll
        for (int k = 0; k < kColumnsInFlight; ++k) {
          factors[k] = first + k <= bins.last ? weights[first + k] : 0;
          const char* address = row + (first + k) * strides[3];
          for (int c = 0; c < kStagedChannels; ++c, address += strides[1])
            values[k][c] = factors[k] != 0 && c < channels ? read<T>(address) : T{};
        }
#pragma unroll
        for (int k = 0; k < kColumnsInFlight; ++k) {
          for (int c = 0; c < kStagedChannels; ++c)
            sums.element[c] += factors[k] * widen(values[k][c]);
        }
      }
      shared_.gathered[i] = sums;
    }
  }

  __device__ __forceinline__ void spread(int first_slot, int rows) {
    const int pitch = 1 << quad_bits_ << plan_.column_bits;
#pragma unroll 1
    for (int i = threadIdx.x; i < pitch << plan_.row_bits; i += kStageThreads) {
      const Real* const weights = weights_of(0, place_of(i).row) + first_slot;
      const Quad* const terms = shared_.gathered + (i & (pitch - 1));
      Quad sums = has_sums_ ? shared_.sums[i] : Quad{};
#pragma unroll 4
      for (int slot = 0; slot < rows; ++slot) {
        const Real weight = weights[slot];
        const Quad term = terms[slot * pitch];
        for (int c = 0; c < kStagedChannels; ++c) {
          const Real sum = sums.element[c] + weight * term.element[c];
          sums.element[c] = weight != 0 ? sum : sums.element[c];
        }
      }
      shared_.sums[i] = sums;
    }
    has_sums_ = true;
  }

  __device__ __forceinline__ void store() const {
    const Level& level = problem_.levels[level_];
#pragma unroll 1
    for (int i = threadIdx.x; i < 1 << quad_bits_ << plan_.column_bits << plan_.row_bits;
         i += kStageThreads) {
      auto [column, channel, row] = place_of(i);
      column += cells_.columns.first, row += cells_.rows.first;
      if (channel >= problem_.channels || row >= level.rows || column >= level.columns) continue;
      const Quad sums = has_sums_ ? shared_.sums[i] : Quad{};
      Pack<T, kStagedChannels> cell;
      for (int c = 0; c < kStagedChannels; ++c) cell.element[c] = narrow<T>(sums.element[c]);
      char* const out = level.map(image_, channel, row, column).address;
      if (plan_.stores_packets) {
        store_aligned(out, cell);
        continue;
      }
      for (int c = 0; c < kStagedChannels; ++c) {
        if (c < problem_.channels - channel)
          *reinterpret_cast<T*>(out + c * level.map.stride[1]) = cell.element[c];
      }
    }
  }

  struct Place {
    int column;  // of the tile
    int32_t channel;
    int row;  // of the tile, or of bins
  };

  [[nodiscard]] __device__ Place place_of(int i) const {
    const int quad = i >> plan_.column_bits & ((1 << quad_bits_) - 1);
    return {i & ((1 << plan_.column_bits) - 1), channel_ + quad * kStagedChannels,
            i >> plan_.column_bits >> quad_bits_};
  }

  const Problem& problem_;
  const StagePlan& plan_;
  const Notes& notes_;
  const StageMemory<Real> shared_;
  int quad_bits_;
  int32_t level_, image_, channel_;
  Reach cells_;
  bool has_sums_;
};

template <class T>
__global__ void __launch_bounds__(kStageThreads, resident_blocks(kStageBlocksInFlight<RealOf<T>>))
    gather_in_stages(const __grid_constant__ Problem problem,
                     const __grid_constant__ StagePlan plan, const __grid_constant__ Notes notes) {
  extern __shared__ __align__(16) char shared[];
  StagedTiles<T>(problem, plan, notes, shared).run();
}

}  // namespace cull::roi_align
