// Global pooling of planes that each are one run of memory, by a team within a warp. Planes of
// whole vectors are read directly. Other small planes, such as 7 x 7, are first copied to shared
// memory many at a time, so that every read is still a vector.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <bit>

#include "core/cuda/warp.cuh"
#include "pool/cuda/results.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// Gives the copy, which is as far past a vector's boundary as the source.
template <class T>
__device__ __forceinline__ const char* stage(const char* source, int bytes) {
  __shared__ uint4 vectors[kStagedBytes / kVectorBytes + 1];
  const int skew = reinterpret_cast<uintptr_t>(source) % kVectorBytes;
  char* const copy = reinterpret_cast<char*>(vectors) + skew;
  const int head = lesser(bytes, -skew & (kVectorBytes - 1));
  const int tail = bytes - (bytes - head) % kVectorBytes;
#pragma unroll 1
  for (int at = head + threadIdx.x * kVectorBytes; at < tail; at += kBlockSize * kVectorBytes) {
    __pipeline_memcpy_async(copy + at, source + at, kVectorBytes);
  }
  __pipeline_commit();
  const int ragged = threadIdx.x * sizeof(T);
  const int at = ragged < head ? ragged : tail + ragged - head;
  if (at < bytes) store_aligned(copy + at, load_aligned<T>(source + at));
  __pipeline_wait_prior(0);
  __syncthreads();
  return copy;
}

template <WindowReduction Reduction>
__device__ __forceinline__ Reduction from_other_lane(const Reduction& own, int distance) {
  Pack<uint32_t, (sizeof(Reduction) + 3) / 4> words{};
  memcpy(&words, &own, sizeof own);
#pragma unroll
  for (uint32_t& word : words.element) word = __shfl_down_sync(kAllLanes, word, distance);
  Reduction theirs;
  memcpy(&theirs, &words, sizeof theirs);
  return theirs;
}

// In shared memory, a member takes a stretch. An odd length keeps members in different banks.
template <WindowReduction Reduction>
__device__ __forceinline__ Reduction reduce_stretch(const char* plane, int length, int log_team,
                                                    int member) {
  using T = typename Reduction::Element;
  const int stretch = (((length - 1) >> log_team) + 1) | 1;
  const int end = lesser((member + 1) * stretch, length);
  Reduction reduced = Reduction::before(member * stretch);
#pragma unroll 8
  for (int position = member * stretch; position < end; ++position) {
    reduced.append(Reduction::of({reinterpret_cast<const T*>(plane)[position]}, position));
  }
  return reduced;
}

// In global memory, members take turns with the vectors.
template <WindowReduction Reduction>
__device__ __forceinline__ Reduction reduce_vectors(const char* plane, int length, int log_team,
                                                    int member) {
  using T = typename Reduction::Element;
  constexpr int kInVector = kVectorBytes / sizeof(T);

  const int step = kInVector << log_team;
  Reduction reduced = Reduction::before(member * kInVector);
  for (int first = member * kInVector; first < length; first += kVectorsInFlight * step) {
    Pack<T, kInVector> vectors[kVectorsInFlight];
#pragma unroll
    for (int j = 0; j < kVectorsInFlight; ++j) {
      const size_t position = lesser(first + j * step, length - kInVector);
      vectors[j] = load_aligned<Pack<T, kInVector>>(plane + position * sizeof(T));
    }
#pragma unroll
    for (int j = 0; j < kVectorsInFlight; ++j) {
      Reduction extended = reduced;
#pragma unroll
      for (int i = 0; i < kInVector; ++i) {
        extended.append(Reduction::of({vectors[j].element[i]}, first + j * step + i));
      }
      reduced = first + j * step < length ? extended : reduced;
    }
  }
  return reduced;
}

template <WindowReduction Reduction, bool kStaged>
__global__ void __launch_bounds__(kBlockSize)
    pool_whole_planes(const __grid_constant__ Slab slab, int log_team) {
  using T = typename Reduction::Element;
  const int length = slab.axes[kWidth].input();
  const int team = 1 << log_team;
  const int member = threadIdx.x & (team - 1);
  const int first_plane = blockIdx.x * (kBlockSize >> log_team);
  const int planes = lesser(kBlockSize >> log_team, slab.channels - first_plane);
  const int plane = threadIdx.x >> log_team;

  const char* source = slab.full.at(0, first_plane);
  if constexpr (kStaged) source = stage<T>(source, planes * length * sizeof(T));
  source += lesser(plane, planes - 1) * slab.full.channel_stride;
  Reduction reduced = kStaged ? reduce_stretch<Reduction>(source, length, log_team, member)
                              : reduce_vectors<Reduction>(source, length, log_team, member);
  for (int distance = team / 2; distance > 0; distance /= 2) {
    reduced.merge(from_other_lane(reduced, distance));
  }
  if (member != 0 || plane >= planes) return;
  write_result(slab, ChannelGroup<1, true>(0, 1), Place<int>{.channel = first_plane + plane},
               reduced);
}

enum class WholePlanes { kNo, kDirect, kStaged };

// The problem's whole axes must have been joined.
inline WholePlanes how_to_read_planes(const Problem& problem) {
  const Operand& full = problem.full;
  const int64_t bytes = problem.full_plane() * size_of(problem.dtype);
  if (!problem.has_whole_planes()) return WholePlanes::kNo;
  if ((reinterpret_cast<uintptr_t>(full.data) | full.channel_stride | bytes) % kVectorBytes == 0) {
    return WholePlanes::kDirect;
  }
  return full.channel_stride == bytes && bytes * (kBlockSize / kWarpSize) <= kStagedBytes
             ? WholePlanes::kStaged
             : WholePlanes::kNo;
}

template <WindowReduction Reduction>
void launch_whole_planes(const Slab& slab, WholePlanes how, cudaStream_t stream) {
  const bool staged = how == WholePlanes::kStaged;
  const int64_t bytes_per_thread =
      staged ? kStagedBytes / kBlockSize : kVectorsInFlight * kVectorBytes;
  const uint64_t wanted = ceil_div(slab.full_plane() * size_of(slab.dtype), bytes_per_thread);
  const int log_team = std::bit_width(std::min<uint64_t>(wanted, kWarpSize) - 1);
  launch(staged ? pool_whole_planes<Reduction, true> : pool_whole_planes<Reduction, false>,
         ceil_div(slab.channels, kBlockSize >> log_team), kBlockSize, 0, stream, slab, log_team);
}

}  // namespace cull::pool
