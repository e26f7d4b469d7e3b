// The backward pass of max pooling into channels-first planes up to some hundreds across. A team in
// a warp holds a band of rows in shared memory, and adds each window's gradient at its index: one
// read of a window, however large. Windows that overlap take turns, so the order is fixed.
#pragma once

#include <optional>

#include "core/cuda/warp.cuh"
#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

struct Bands {
  int count;
  Divisor in_plane, channels;
  int rows;
  int log_team;         // of the lanes that share a band
  int windows_in_step;  // one a lane, in row-major order
  int turns;            // lanes this far apart have windows that do not meet
};

// Adds a step's gradients. A window that does not count wants turn -1.
template <class T>
__device__ __forceinline__ void add_in_turns(RealOf<T>* sums, int place, T gradient,
                                             int wanted_turn, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    if (turn == wanted_turn) sums[place] += static_cast<RealOf<T>>(gradient);
    __syncwarp();
  }
}

template <class T>
__global__ void __launch_bounds__(kBlockSize)
    scatter_in_bands(const __grid_constant__ Slab slab, const __grid_constant__ Bands bands) {
  extern __shared__ uint4 band_storage[];
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  const int team = 1 << bands.log_team;
  const int lane = threadIdx.x & (team - 1);
  const int in_block = threadIdx.x >> bands.log_team;
  const int band = blockIdx.x * (kBlockSize >> bands.log_team) + in_block;
  int item = lesser(band, bands.count - 1);
  const int top = take_digit(item, bands.in_plane) * bands.rows;
  const int channel = take_digit(item, bands.channels);
  const int rows = lesser(bands.rows, height.input() - top);
  const int size = band < bands.count ? rows * width.input() : 0;
  auto* const sums =
      reinterpret_cast<RealOf<T>*>(band_storage) + in_block * bands.rows * width.input();
  for (int i = lane; i < size; i += team) sums[i] = 0;
  __syncwarp();

  const Range<int> reaching = height.reaching_evenly(top, top + rows - 1);
  const int end = reaching.end * width.output();
  const auto first_index =
      static_cast<uint32_t>(slab.first_index(item, channel) + top * width.input());
  char* const gradient_plane = slab.pooled.at(item, channel);
  char* const index_plane = slab.indices.at(item, channel);
  const int own_turn = lane < bands.windows_in_step ? lane % bands.turns : -1;
  // The teams of a warp synchronise together, so all go on until the last has finished.
  for (int first = reaching.first * width.output(); __any_sync(kAllLanes, first < end);
       first += kScatterStepsInFlight * bands.windows_in_step) {
    T gradients[kScatterStepsInFlight];
    uint32_t indices[kScatterStepsInFlight];
#pragma unroll
    for (int i = 0; i < kScatterStepsInFlight; ++i) {
      const int window = lesser(first + i * bands.windows_in_step + lane, end - 1);
      gradients[i] = load_aligned<T>(advance(gradient_plane, window, slab.pooled.stride[kWidth]));
      indices[i] =
          load_aligned<uint32_t>(advance(index_plane, window, slab.indices.stride[kWidth]));
    }
#pragma unroll
    for (int i = 0; i < kScatterStepsInFlight; ++i) {
      const int place = static_cast<int>(indices[i] - first_index);
      const bool counts = first + i * bands.windows_in_step + lane < end && is_below(place, size);
      add_in_turns(sums, place, gradients[i], counts ? own_turn : -1, bands.turns);
    }
  }

  char* const target = slab.full.at(item, channel, 0, top);
#pragma unroll 4
  for (int i = lane; i < size; i += team) {
    store_aligned(advance(target, i, slab.full.stride[kWidth]), static_cast<T>(sums[i]));
  }
}

// A band cut into runs of columns.
struct Pieces {
  Divisor in_band;
  int columns;
  Divisor windows_in_step;
  Divisor steps_in_row;  // the most that hold a window of the piece
};

// A team takes only those of its band's steps that reach its piece, so the order stays the band's.
template <class T>
__global__ void __launch_bounds__(kBlockSize)
    scatter_in_pieces(const __grid_constant__ Slab slab, const __grid_constant__ Bands bands,
                      const __grid_constant__ Pieces pieces) {
  extern __shared__ uint4 band_storage[];
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  const int team = 1 << bands.log_team;
  const int lane = threadIdx.x & (team - 1);
  const int in_block = threadIdx.x >> bands.log_team;
  int item = blockIdx.x * (kBlockSize >> bands.log_team) + in_block;
  const int left = take_digit(item, pieces.in_band) * pieces.columns;
  const bool busy = item < bands.count;
  item = lesser(item, bands.count - 1);
  const int top = take_digit(item, bands.in_plane) * bands.rows;
  const int channel = take_digit(item, bands.channels);
  const int rows = lesser(bands.rows, height.input() - top);
  const int columns = lesser(pieces.columns, width.input() - left);
  auto* const sums =
      reinterpret_cast<RealOf<T>*>(band_storage) + in_block * bands.rows * pieces.columns;
  for (int i = lane; i < rows * columns; i += team) sums[i] = 0;
  __syncwarp();

  const Range<int> down = height.reaching_evenly(top, top + rows - 1);
  const Range<int> across = width.reaching_evenly(left, left + columns - 1);
  const int steps =
      busy ? (down.end - down.first) * static_cast<int>(pieces.steps_in_row.value()) : 0;
  const auto first_index =
      static_cast<uint32_t>(slab.first_index(item, channel) + top * width.input() + left);
  char* const first_gradient = slab.pooled.at(item, channel, 0, down.first);
  char* const first_window_index = slab.indices.at(item, channel, 0, down.first);
  const int own_turn = lane < bands.windows_in_step ? lane % bands.turns : -1;
  for (int first = 0; __any_sync(kAllLanes, first < steps); first += kPieceStepsInFlight) {
    T gradients[kPieceStepsInFlight] = {};
    uint32_t indices[kPieceStepsInFlight];
#pragma unroll
    for (int i = 0; i < kPieceStepsInFlight; ++i) {
      int row = first + i;
      const int step = take_digit(row, pieces.steps_in_row);
      const int begin = row * width.output() + across.first;
      const int window =
          (pieces.windows_in_step.divide(begin) + step) * bands.windows_in_step + lane;
      indices[i] = first_index - 1;
      if ((first + i < steps) & (window >= begin) & (window - begin < across.end - across.first)) {
        gradients[i] = load_aligned<T>(advance(first_gradient, window, slab.pooled.stride[kWidth]));
        indices[i] = load_aligned<uint32_t>(
            advance(first_window_index, window, slab.indices.stride[kWidth]));
      }
    }
#pragma unroll
    for (int i = 0; i < kPieceStepsInFlight; ++i) {
      if (!__any_sync(kAllLanes, first + i < steps)) break;
      int row = lesser<uint32_t>(indices[i] - first_index, INT32_MAX);
      const int column = take_digit(row, width.by_input);
      const bool counts = (row < rows) & (column < columns);
      add_in_turns(sums, counts ? row * columns + column : 0, gradients[i], counts ? own_turn : -1,
                   bands.turns);
    }
  }

  if (!busy) return;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
    char* const target = slab.full.at(item, channel, 0, top + row, left);
#pragma unroll 1
    for (int i = lane; i < columns; i += team) {
      store_aligned(advance(target, i, slab.full.stride[kWidth]),
                    static_cast<T>(sums[row * columns + i]));
    }
  }
}

// Whether each tensor, and the indices' numbering, steps through a flat plane by one stride.
inline bool has_flat_linear_planes(const Slab& slab) {
  return slab.axes[kDepth].input() == 1 && slab.axes[kDepth].output() == 1 &&
         slab.is_linear(slab.numbering.step, 1, Plane::kFull) && slab.has_linear_planes() &&
         slab.is_linear(slab.pooled.stride, slab.pooled.stride[kWidth], Plane::kPooled) &&
         slab.is_linear(slab.indices.stride, slab.indices.stride[kWidth], Plane::kPooled);
}

// Gives no bands if most windows would be read for several bands.
template <class T>
std::optional<Bands> bands_for_team(const Slab& slab, int log_team, const Tuning& tuning) {
  constexpr int kSumsOfThread = (48 << 10) / kBlockSize / sizeof(RealOf<T>);
  const Axis<int>& height = slab.axes[kHeight];
  const Axis<int>& width = slab.axes[kWidth];
  const int team = 1 << log_team;
  const int fitting_rows = kSumsOfThread * team / width.input();
  if (fitting_rows < std::min(height.span(), height.input())) return {};
  // Few planes are cut finer: reading windows again costs less than leaving the GPU idle.
  const int planes = slab.batch * slab.channels;
  const int64_t wanted = std::max(ceil_div(height.input(), fitting_rows),
                                  ceil_div(tuning.enough_scatter_threads / team, planes));
  const auto rows = static_cast<int>(ceil_div(height.input(), wanted));
  const auto in_plane = static_cast<int>(ceil_div(height.input(), rows));
  const auto turns = static_cast<int>(ceil_div(width.span(), width.stride()));
  // A step is a whole row of windows, or too short to come back under its own start.
  const int step =
      width.output() <= team ? width.output() : std::clamp(width.output() - turns + 1, 1, team);
  return Bands{.count = planes * in_plane,
               .in_plane = Divisor(in_plane),
               .channels = Divisor(slab.channels),
               .rows = rows,
               .log_team = log_team,
               .windows_in_step = step,
               .turns = std::min(turns, step)};
}

inline int64_t threads_of(const Bands& bands) { return int64_t{bands.count} << bands.log_team; }

// The cost in turns of one thread. Small teams leave fewer lanes idle, but have room for fewer
// rows.
inline double cost_of(const Slab& slab, const Bands& bands, const Tuning& tuning) {
  const Axis<int>& height = slab.axes[kHeight];
  const int64_t window_rows =
      std::min<int64_t>(height.output(), ceil_div(bands.rows + height.span() - 1, height.stride()));
  const int64_t steps = ceil_div(window_rows * slab.axes[kWidth].output(), bands.windows_in_step);
  const int64_t threads = std::max<int64_t>(threads_of(bands), tuning.enough_scatter_threads);
  return static_cast<double>(threads * steps) * (tuning.turns_to_load + bands.turns);
}

// Whether the planes are too small to keep even the smallest team busy.
inline bool has_tiny_planes(const Slab& slab, const Tuning& tuning) {
  return slab.pooled_plane() <= tuning.tiny_plane_windows ||
         (slab.axes[kHeight].input() < tuning.tiny_plane_rows &&
          slab.full_plane() < tuning.tiny_plane_inputs);
}

template <class T>
std::optional<Bands> bands_of(const Slab& slab, const Tuning& tuning) {
  if (slab.channels_last || slab.axes[kHeight].adaptive || slab.axes[kWidth].adaptive ||
      !has_flat_linear_planes(slab) || has_tiny_planes(slab, tuning)) {
    return {};
  }
  std::optional<Bands> best;
  for (const int log_team : {5, 4, 3}) {
    const std::optional<Bands> bands = bands_for_team<T>(slab, log_team, tuning);
    if (bands && (!best || cost_of(slab, *bands, tuning) < cost_of(slab, *best, tuning)))
      best = bands;
  }
  return best;
}

// Gives no pieces if the bands fill the GPU, or if pieces would save a team few steps.
inline std::optional<Pieces> pieces_of(const Slab& slab, const Bands& bands, const Tuning& tuning) {
  const Axis<int>& width = slab.axes[kWidth];
  const int step = bands.windows_in_step;
  const int64_t wanted = 2 * tuning.enough_scatter_threads / threads_of(bands);
  if (wanted < 2) return {};
  const int64_t columns = std::max<int64_t>(ceil_div(width.input(), wanted),
                                            int64_t{step - bands.turns + 1} * width.stride());
  const int64_t steps = ceil_div(windows_reaching(width, columns) - 1, step) + 1;
  if (3 * steps * step > 2 * width.output()) return {};
  return Pieces{.in_band = Divisor(ceil_div(width.input(), columns)),
                .columns = static_cast<int>(columns),
                .windows_in_step = Divisor(step),
                .steps_in_row = Divisor(steps)};
}

template <class T>
void launch_scatter(const Slab& slab, const Bands& bands, const Tuning& tuning,
                    cudaStream_t stream) {
  const int in_block = kBlockSize >> bands.log_team;
  if (const std::optional<Pieces> pieces = pieces_of(slab, bands, tuning)) {
    return launch(scatter_in_pieces<T>, ceil_div(bands.count * pieces->in_band.value(), in_block),
                  kBlockSize, sizeof(RealOf<T>) * in_block * bands.rows * pieces->columns, stream,
                  slab, bands, *pieces);
  }
  const size_t band_bytes = sizeof(RealOf<T>) * bands.rows * slab.axes[kWidth].input();
  launch(scatter_in_bands<T>, ceil_div(bands.count, in_block), kBlockSize, in_block * band_bytes,
         stream, slab, bands);
}

}  // namespace cull::pool
