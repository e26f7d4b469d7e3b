// Serves channels-last maps with many channels. A thread folds one bin of 8 channels, and 8 threads
// read whole cache lines. A block takes a slab of channels through neighbouring regions, which
// share the first-level cache, and turns each result in shared memory if the output needs it.
#pragma once

#include "roi_align/cuda/tables.cuh"
#include "roi_align/cuda/tuning.cuh"

namespace cull::roi_align {

inline constexpr int kOwnChannels = 8;
inline constexpr int kSlabChannels = kLanesOfABin * kOwnChannels;

// A block has a group of regions, a run of slabs, and a run of pieces of their bins.
struct PacketPlan {
  TableShape tables;
  Divisor bin_columns, piece_bins, piece_runs, groups;
  int32_t pieces_in_run, slabs_in_run;
  bool stores_packets;
};

// Two halves, so that one barrier is enough for each piece. An odd pitch spreads the banks.
CULL_HOST_DEVICE int turning_elements(int piece_bins) {
  return 2 * kSlabChannels * (piece_bins | 1);
}

// How far the i-th of a thread's channels is from its first.
template <class T>
__device__ __forceinline__ constexpr int own_channel(int i) {
  return i / kPacketSize<T> * kPacketSize<T> * kLanesOfABin + i % kPacketSize<T>;
}

// Leaves the packet unspecified if it is not wanted. Unlike a condition in C++, this never becomes
// a branch, and the compiler keeps such loads together.
__device__ __forceinline__ uint4 read_if(bool wanted, const char* address) {
  uint4 bits;
  asm("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4]; }"
      : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
      : "l"(address), "r"(static_cast<uint32_t>(wanted)));
  return bits;
}

// `left` channels exist from the first on. Without kAligned they are loaded one at a time.
template <class T, bool kAligned>
__device__ __forceinline__ Pack<T, kOwnChannels> read_channels(bool wanted, const char* first,
                                                               int left) {
  using Unit = std::conditional_t<kAligned, uint4, T>;
  constexpr int kInUnit = sizeof(Unit) / sizeof(T);
  Pack<Unit, kOwnChannels / kInUnit> units;
#pragma unroll
  for (int i = 0; i < kOwnChannels; i += kInUnit) {
    const bool exists = i == 0 || own_channel<T>(i) < left;
    if constexpr (kAligned) {
      units.element[i / kInUnit] = read_if(wanted && exists, first + own_channel<T>(i) * sizeof(T));
    } else {
      units.element[i] = read<T>(first + (exists ? own_channel<T>(i) * sizeof(T) : 0));
    }
  }
  return bit_cast<Pack<T, kOwnChannels>>(units);
}

template <class T, bool kIsMax, bool kAligned>
__global__ void __launch_bounds__(kMostBinsAtOnce* kLanesOfABin,
                                  kAligned ? kPacketBlocksInFlight : 1)
    align_in_packets(const __grid_constant__ Problem problem,
                     const __grid_constant__ PacketPlan plan, const Members members) {
  using Fold = Reduction<kIsMax>;
  extern __shared__ __align__(16) float4 shared[];
  const auto piece_bins = static_cast<int32_t>(plan.piece_bins.value());
  const int pitch = piece_bins | 1;
  T* const turning = reinterpret_cast<T*>(shared);
  const Tables tables(plan.tables, turning + turning_elements(piece_bins));
  auto rest = static_cast<int32_t>(blockIdx.x);
  const int32_t first_bin = take_digit(rest, plan.piece_runs) * plan.pieces_in_run * piece_bins;
  const int32_t group = take_digit(rest, plan.groups);
  const int32_t first_channel = rest * plan.slabs_in_run * kSlabChannels;
  const int count = tables.build<kIsMax>(
      problem, members, group, [](uint32_t offset, uint32_t /*place*/) { return offset; });
  const int32_t end_bin =
      min(first_bin + plan.pieces_in_run * piece_bins, problem.bin_rows * problem.bin_columns);
  const int32_t channels = min(plan.slabs_in_run * kSlabChannels, problem.channels - first_channel);

  const int lane_channel = threadIdx.x % kLanesOfABin * kPacketSize<T>;
  const int own_bin = threadIdx.x / kLanesOfABin;
  int32_t stored_channel = threadIdx.x;
  const int32_t stored_bin = take_digit(stored_channel, plan.piece_bins);
  const auto step = [&](int axis) { return static_cast<uint32_t>(problem.bins.stride[axis]); };
  int half = 0;
#pragma unroll 1
  for (int32_t piece = first_bin; piece < end_bin; piece += piece_bins) {
    const int bins = min(piece_bins, end_bin - piece);
    int32_t row = piece + own_bin;
    const int32_t column = take_digit(row, plan.bin_columns);
    int32_t out_row = piece + (plan.stores_packets ? own_bin : stored_bin);
    const int32_t out_column = take_digit(out_row, plan.bin_columns);
    const uint32_t out_offset = out_row * step(2) + out_column * step(3);
#pragma unroll 1
    for (int32_t slab = 0; slab < channels; slab += kSlabChannels) {
      const uint32_t channel = first_channel + slab + lane_channel;
      const int left = own_bin < bins ? channels - slab - lane_channel : 0;
      const int left_to_store =
          stored_bin < bins && stored_channel < kLanesOfABin ? channels - slab - stored_channel : 0;
#pragma unroll 1
      for (int number = 0; number < count; ++number) {
        const Source source = tables.source(number);
        if (left > 0) {
          const BinTaps down = tables.bins(number)[row];
          const BinTaps across = tables.bins(number)[problem.bin_rows + column];
          char* const plane = finished(at_offset(source.image, channel, sizeof(T)));
          float sums[kOwnChannels];
          start_folds<kIsMax>(sums, across.count);
#pragma unroll 1
          for (int slot = across.start; slot < across.start + across.count; ++slot) {
            const Tap tap = tables.taps()[slot];
            char* const top = finished(plane + tap.at);
            float values[kOwnChannels];
            fold_down<kIsMax>(tables, down, values, [&](bool wanted, uint32_t at) {
              return read_channels<T, kAligned>(wanted, top + at, left);
            });
            for (int i = 0; i < kOwnChannels; ++i)
              sums[i] = Fold::add(sums[i], tap.weight, values[i]);
          }
          if (plan.stores_packets) {
            for (int first = 0; first < kOwnChannels && own_channel<T>(first) < left;
                 first += kPacketSize<T>) {
              Packet<T> packet;
              for (int i = 0; i < kPacketSize<T>; ++i)
                packet.element[i] = narrow<T>(sums[first + i]);
              char* const out =
                  at_offset(source.out + out_offset, channel + own_channel<T>(first), sizeof(T));
              __stcs(reinterpret_cast<uint4*>(out), bit_cast<uint4>(packet));
            }
          } else {
            T* const own = turning + half + lane_channel * pitch + own_bin;
            for (int i = 0; i < kOwnChannels; ++i)
              own[own_channel<T>(i) * pitch] = narrow<T>(sums[i]);
          }
        }
        if (plan.stores_packets) continue;
        __syncthreads();
        char* const out = finished(
            at_offset(source.out + out_offset, first_channel + slab + stored_channel, step(1)));
        const T* const own = turning + half + stored_channel * pitch + stored_bin;
        for (int i = 0; i < kSlabChannels; i += kLanesOfABin) {
          if (i < left_to_store)
            __stcs(reinterpret_cast<T*>(at_offset(out, i, step(1))), own[i * pitch]);
        }
        half ^= kSlabChannels * pitch;
      }
    }
  }
}

}  // namespace cull::roi_align
