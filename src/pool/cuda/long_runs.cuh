// Global averages of planes that each step through memory by one stride. The teams, and so the
// sums, are those of large_windows.cuh, but a thread takes one channel and counts in 32 bits. That
// gives more threads, which start sooner.
#pragma once

#include <bit>

#include "core/cuda/early.cuh"
#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

struct Runs {
  struct Planes {
    char* data;
    int64_t batch_stride, channel_stride;
  } source, target;
  int count;
  Divisor channels;
  int length;
  int stride;
  int log_members, log_parts;
  int log_planes;      // of a block
  bool planes_inmost;  // among a block's threads
  double divisor;
};

// With several parts, it writes each part's sum, for a second launch to add.
template <class Source, class T>
__global__ void __launch_bounds__(kWideBlockSize, 1)
    average_runs(const __grid_constant__ Runs runs) {
  using Real = RealOf<T>;
  __shared__ Real sums[kWideBlockSize];
  let_next_kernel_start();
  const int member_shift = runs.planes_inmost ? runs.log_planes : 0;
  const int plane_shift = runs.planes_inmost ? 0 : runs.log_members;
  const int member = threadIdx.x >> member_shift & ((1 << runs.log_members) - 1);
  const int part = blockIdx.x & ((1 << runs.log_parts) - 1);
  int item = (blockIdx.x >> runs.log_parts << runs.log_planes) +
             (threadIdx.x >> plane_shift & ((1 << runs.log_planes) - 1));
  const bool busy = item < runs.count;
  const int channel = take_digit(item, runs.channels);
  const auto plane_in = [&](const Runs::Planes& planes) {
    return planes.data + item * planes.batch_stride + channel * planes.channel_stride;
  };
  const int first = (part << runs.log_members) + member;
  const int log_step = runs.log_members + runs.log_parts;
  const int jump = runs.stride << log_step;
  char* address = advance(plane_in(runs.source), first, runs.stride);
  await_earlier_kernels();

  Real sum = 0;
#pragma unroll 1
  for (int left = busy ? ((runs.length - 1 - first) >> log_step) + 1 : 0; left > 0;
       left -= kRunLoadsInFlight) {
    Source loaded[kRunLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kRunLoadsInFlight; ++i) {
      loaded[i] = i < left ? load_aligned<Source>(advance(address, i, jump)) : Source{};
    }
    address = advance(address, kRunLoadsInFlight, jump);
#pragma unroll
    for (const Source& tap : loaded) sum += static_cast<Real>(tap);
  }
#pragma unroll 1
  for (int half = (1 << runs.log_members) / 2; half > 0; half /= 2) {
    if (member >= half && member < 2 * half) sums[threadIdx.x] = sum;
    __syncthreads();
    if (member < half) sum += sums[threadIdx.x + (half << member_shift)];
  }
  if (!busy || member != 0) return;
  if (runs.log_parts > 0) {
    reinterpret_cast<Real*>(plane_in(runs.target))[part] = sum;
  } else {
    store_aligned(plane_in(runs.target), static_cast<T>(sum / static_cast<Real>(runs.divisor)));
  }
}

// The problem's whole axes must have been joined.
inline bool has_long_runs(const Problem& problem) {
  return problem.average && problem.divisor != 0 && problem.pooled_plane() == 1 &&
         problem.axes[kWidth].is_whole() && problem.full_plane() == problem.axes[kWidth].input() &&
         problem.batch * problem.channels <= kMaxSlab && fits_slabs(problem) &&
         problem.full_plane() * std::abs(problem.full.stride[kWidth]) <= INT32_MAX;
}

template <class T>
void launch_long_runs(const CudaDevice& gpu, const Problem& problem, int log_members, int log_parts,
                      void* parts, cudaStream_t stream) {
  using Real = RealOf<T>;
  constexpr int kLogBlock = std::countr_zero<uint32_t>(kBlockSize);
  constexpr int kLogWideBlock = std::countr_zero<uint32_t>(kWideBlockSize);
  // Channels lie side by side for a cache line, or down to a sector if that leaves too few blocks.
  const int64_t row_bytes = problem.batch * problem.channels * sizeof(T) << log_parts;
  const int log_side_by_side = std::countr_zero<uint64_t>(
      std::clamp<uint64_t>(std::bit_floor<uint64_t>(row_bytes / gpu.multiprocessors()), 32, 128) /
      sizeof(T));
  const auto planes_of = [](const Operand& operand) {
    return Runs::Planes{operand.data, operand.batch_stride, operand.channel_stride};
  };
  const int64_t part_bytes = sizeof(Real) << log_parts;
  const Runs::Planes of_parts{static_cast<char*>(parts), problem.channels * part_bytes, part_bytes};
  const int log_planes = kLogBlock - log_members;
  Runs runs{
      .source = planes_of(problem.full),
      .target = log_parts > 0 ? of_parts : planes_of(problem.pooled),
      .count = static_cast<int>(problem.batch * problem.channels),
      .channels = Divisor(problem.channels),
      .length = static_cast<int>(problem.full_plane()),
      .stride = static_cast<int>(problem.full.stride[kWidth]),
      .log_members = log_members,
      .log_parts = log_parts,
      .log_planes = problem.channels_last
                        ? std::clamp(std::min<int>(log_side_by_side,
                                                   std::bit_width<uint64_t>(problem.channels - 1)),
                                     log_planes, kLogWideBlock - log_members)
                        : log_planes,
      .planes_inmost = problem.channels_last,
      .divisor = problem.divisor};
  const auto blocks = [&] { return ceil_div(runs.count, 1 << runs.log_planes) << runs.log_parts; };
  launch(average_runs<T, T>, blocks(), 1 << (runs.log_planes + log_members), 0, stream, runs);
  if (log_parts == 0) return;

  runs.source = of_parts;
  runs.target = planes_of(problem.pooled);
  runs.length = 1 << log_parts;
  runs.stride = sizeof(Real);
  runs.log_parts = 0;
  runs.log_planes = log_planes;
  runs.planes_inmost = false;
  launch_early(gpu, average_runs<Real, T>, blocks(), kBlockSize, 0, stream, runs);
}

}  // namespace cull::pool
