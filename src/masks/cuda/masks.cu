// Masks of any size. Most of the output is zeros, so a block first clears its band, while its box
// is on its way. Where the two meet, it computes the cells under those pixels in shared memory, and
// writes only the pixels that are set. Labels are cleared by an earlier kernel, and take the least
// mask by an atomic, whose order does not matter.
#include "core/cuda/device.cuh"
#include "core/cuda/floats.cuh"
#include "core/cuda/warp.cuh"
#include "core/divisor.h"
#include "masks/cuda/clear.cuh"

namespace cull::masks {
namespace {

struct Bands {
  int32_t rows;  // of each
  Divisor in_mask, masks;

  [[nodiscard]] __device__ Band own(const Problem& problem) const {
    auto rest = static_cast<int32_t>(blockIdx.x);
    const int32_t first_row = take_digit(rest, in_mask) * rows;
    const int32_t mask = take_digit(rest, masks);
    return {rest, mask, first_row, min(first_row + rows, problem.rows)};
  }
};

// The cells that some pixels of an axis read, in slots: all from the first to the last, or where
// that would be more, the two of each pixel.
struct Window {
  int32_t first, end;  // pixels
  int32_t first_cell, slots;
  bool skips;

  __device__ Window(const Axis& axis, int32_t first, int32_t end) : first(first), end(end) {
    const Between near = axis.locate(first);
    const Between far = axis.locate(end - 1);
    first_cell = min(near.low, far.low);
    const int32_t cells = max(near.high, far.high) - first_cell + 1;
    skips = cells > 2 * (end - first);
    slots = min(cells, 2 * (end - first));
  }

  [[nodiscard]] __device__ int32_t cell(const Axis& axis, int32_t slot) const {
    if (!skips) return first_cell + slot;
    const Between between = axis.locate(first + slot / 2);
    return slot % 2 == 0 ? between.low : between.high;
  }

  [[nodiscard]] __device__ Between slots_of(const Axis& axis, int32_t pixel) const {
    const Between between = axis.locate(pixel);
    const int32_t low = skips ? 2 * (pixel - first) : between.low - first_cell;
    return {low, skips ? low + 1 : between.high - first_cell, between.share};
  }
};

// The longest window from `first` on with at most that many slots. It ends at `end`, or at a
// multiple of kStep.
template <int kStep>
__device__ __forceinline__ Window fitting(const Axis& axis, int32_t first, int32_t end,
                                          int32_t most) {
#pragma unroll 1
  while (true) {
    const Window window(axis, first, end);
    if (window.slots <= most) return window;
    end = max((first + end) / 2 / kStep, first / kStep + 1) * kStep;
  }
}

template <class T, bool kPacked>
__device__ __forceinline__ float mix(const Problem& problem, const char* cell,
                                     const float* weights) {
  float sum = 0;
  if constexpr (kPacked) {
#pragma unroll 4
    for (int channel = 0; channel < problem.channels; channel += kPacketSize<T>) {
      const auto packet = read_packet<T>(cell + channel * sizeof(T));
      for (int i = 0; i < kPacketSize<T>; ++i) {
        sum += weights[channel + i] * static_cast<float>(widen(packet.element[i]));
      }
    }
  } else {
    const auto add = [&]<int kCount>(int channel) {
      T values[kCount];
      for (T& value : values) {
        value = read<T>(cell);
        cell += problem.source.stride[1];
      }
      for (int i = 0; i < kCount; ++i)
        sum += weights[channel + i] * static_cast<float>(widen(values[i]));
    };
    int channel = 0;
#pragma unroll 1
    for (; channel + kLoadsInFlight <= problem.channels; channel += kLoadsInFlight) {
      add.template operator()<kLoadsInFlight>(channel);
    }
#pragma unroll 4
    for (; channel < problem.channels; ++channel) add.template operator()<1>(channel);
  }
  return sum;
}

struct alignas(8) RowBlend {
  uint32_t starts;  // of its two rows of cells, in 16 bits each
  float share;
};

// A warp walks down 32 columns, and blends a row of cells across only when it first comes to it.
template <int kFormat>
__device__ __forceinline__ void set_pixels(const Problem& problem, const Band& band, const Axis& x,
                                           const Window& columns, const Window& rows,
                                           const float* cells, const RowBlend* row_blends) {
  const int lane = threadIdx.x % kWarpSize;
  const int first_strip = columns.first / kWarpSize;
  const int strips = (columns.end - 1) / kWarpSize - first_strip + 1;
  const int height = rows.end - rows.first;
  int strip = threadIdx.x / kWarpSize;
#pragma unroll 1
  for (int first_row = 0; first_row < height; first_row += kRowsOfAWarp, strip -= strips) {
#pragma unroll 1
    for (; strip < strips; strip += kThreads / kWarpSize) {
      const int column = (first_strip + strip) * kWarpSize + lane;
      const bool is_inside = column >= columns.first && column < columns.end;
      const Between across = columns.slots_of(x, is_inside ? column : columns.first);
      const auto line = [&](int start) {
        return blend(cells[start + across.low], cells[start + across.high], across.share);
      };
      const int place = kFormat == CULL_MASKS_BITS ? column / 8 : column;
      char* out = problem.out(band.image, band.mask, rows.first + first_row, place).address;
      const float threshold = is_inside ? problem.threshold : INFINITY;
      const RowBlend* down = row_blends + first_row;
      const RowBlend* const end = row_blends + min(first_row + kRowsOfAWarp, height);
      float upper = 0, lower = 0;
#pragma unroll 1
      for (uint32_t held = ~0U; down < end; ++down) {
        const RowBlend own = *down;
        if (own.starts != held) {
          held = own.starts;
          upper = line(held & 0xffff);
          lower = line(held >> 16);
        }
        const bool is_set = blend(upper, lower, own.share) > threshold;
        if constexpr (kFormat == CULL_MASKS_BITS) {
          const auto byte =
              static_cast<uint8_t>(__brev(__ballot_sync(kAllLanes, is_set) >> lane) >> 24);
          if (lane % 8 == 0 && byte != 0) *reinterpret_cast<uint8_t*>(out) = byte;
        } else if constexpr (kFormat == CULL_MASKS_LABELS) {
          if (is_set) atomicMin(reinterpret_cast<uint32_t*>(out), band.mask);
        } else {
          if (is_set) *out = 1;
        }
        out += problem.out.stride[2];
      }
    }
  }
}

// T is void for pasting.
template <class T, bool kPacked>
__global__ void __launch_bounds__(kThreads, resident_blocks(kBlocksInFlight))
    paint_bands(const __grid_constant__ Problem problem, const Bands bands) {
  extern __shared__ __align__(16) float weights[];
  __shared__ float numbers[kNumbers];
  __shared__ float cells[kMostCells];
  __shared__ RowBlend row_blends[kMostBandRows];
  const Band band = bands.own(problem);
  if (problem.format != CULL_MASKS_LABELS) clear<int8_t>(problem, band, 0);
  if (threadIdx.x < kNumbers)
    numbers[threadIdx.x] = problem.number(band.image, band.mask, threadIdx.x);
  if constexpr (!std::is_void_v<T>) {
#pragma unroll 1
    for (int i = (threadIdx.x + kThreads - kWarpSize) % kThreads; i < problem.channels;
         i += kThreads) {
      weights[i] = problem.coefficients.real<float>(band.image, band.mask, i);
    }
  }
  __syncthreads();
  const Axis y = problem.axis(numbers, 1);
  const int32_t end_row = min(y.end, band.end_row);
  if (max(y.first, band.first_row) >= end_row) return;
  const Axis x = problem.axis(numbers, 0);

#pragma unroll 1
  for (int32_t first_column = x.first; first_column < x.end;) {
    const Window columns = fitting<kWarpSize>(x, first_column, x.end, kMostCells / 8);
    first_column = columns.end;
#pragma unroll 1
    for (int32_t first_row = max(y.first, band.first_row); first_row < end_row;) {
      const Window rows = fitting<1>(y, first_row, end_row, kMostCells / columns.slots);
      first_row = rows.end;
      if (const int row = kThreads - 1 - threadIdx.x; row < rows.end - rows.first) {
        const Between down = rows.slots_of(y, rows.first + row);
        row_blends[row] = {static_cast<uint32_t>((down.low | down.high << 16) * columns.slots),
                           down.share};
      }
#pragma unroll 1
      for (int slot = threadIdx.x; slot < rows.slots * columns.slots; slot += kThreads) {
        const int32_t row = rows.cell(y, slot / columns.slots);
        const int32_t column = columns.cell(x, slot % columns.slots);
        if constexpr (std::is_void_v<T>) {
          cells[slot] = problem.bordered_cell(band.image, band.mask, row, column);
        } else {
          cells[slot] =
              mix<T, kPacked>(problem, problem.source(band.image, 0, row, column).address, weights);
        }
      }
      __syncthreads();
      if (problem.format == CULL_MASKS_DENSE) {
        set_pixels<CULL_MASKS_DENSE>(problem, band, x, columns, rows, cells, row_blends);
      } else if (problem.format == CULL_MASKS_BITS) {
        set_pixels<CULL_MASKS_BITS>(problem, band, x, columns, rows, cells, row_blends);
      } else {
        set_pixels<CULL_MASKS_LABELS>(problem, band, x, columns, rows, cells, row_blends);
      }
      __syncthreads();
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    clear_labels(const __grid_constant__ Problem problem, const Bands bands) {
  clear<int32_t>(problem, bands.own(problem), -1);
}

Bands cut_bands(const Problem& problem, int32_t masks, int32_t rows) {
  return {rows, Divisor(ceil_div(problem.rows, rows)), Divisor(masks)};
}

}  // namespace

void run_cuda(const Device& device, const Problem& problem, Workspace /*workspace*/, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const DeviceScope scope(gpu);
  const auto run = [&](auto kernel, const Bands& bands, size_t shared_bytes) {
    launch(kernel, int64_t{problem.images} * bands.masks.value() * bands.in_mask.value(), kThreads,
           shared_bytes, static_cast<cudaStream_t>(stream), problem, bands);
  };
  if (problem.format == CULL_MASKS_LABELS) {
    run(clear_labels,
        cut_bands(problem, 1, static_cast<int32_t>(ceil_div(4 * kThreads, problem.columns))), 0);
    if (problem.masks == 0) return;
  }
  const Tuning& tuning = gpu.tuning(kTunings);
  const int64_t all_rows = int64_t{problem.images} * problem.masks * problem.rows;
  const bool is_short = problem.columns > tuning.widest_tall_band ||
                        all_rows < gpu.multiprocessors() * tuning.least_rows_for_tall_bands;
  const Bands bands = cut_bands(problem, problem.masks, is_short ? kRowsOfAWarp : kMostBandRows);
  if (problem.pasted) return run(paint_bands<void, false>, bands, 0);
  with_float_type(problem.source.dtype, [&]<class T>(T) {
    auto kernel = paint_bands<T, false>;
    if constexpr (sizeof(T) < 8) {
      if (has_packets(problem.source, 1, problem.channels)) kernel = paint_bands<T, true>;
    }
    // The compiler reads the weights four at a time, the last ones too.
    run(kernel, bands, ceil_div(problem.channels, 4) * sizeof(float4));
  });
}

}  // namespace cull::masks
