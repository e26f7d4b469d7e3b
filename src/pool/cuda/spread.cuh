// The backward pass of global pooling into dense channels-first planes. Planes may be small and
// odd, so a thread fills a vector of the whole tensor, which holds parts of at most two planes.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

template <bool kAverage, class T>
__global__ void __launch_bounds__(kBlockSize)
    spread_over_planes(const __grid_constant__ Slab slab) {
  constexpr int kCount = kVectorBytes / sizeof(T);
  const int length = slab.axes[kWidth].input();
  const int64_t first = int64_t{thread_number()} * kCount;
  const int total = slab.channels * length;
  if (first >= total) return;
  int plane = static_cast<int>(first);
  const int position = take_digit(plane, slab.axes[kWidth].by_input);

  T values[2];
  int places[2];  // of the maxima in the vector
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int channel = lesser(plane + i, slab.channels - 1);
    values[i] = load_aligned<T>(advance(slab.pooled.data, channel, slab.pooled.channel_stride));
    if constexpr (kAverage) {
      values[i] = static_cast<T>(static_cast<RealOf<T>>(values[i]) *
                                 reciprocal(static_cast<RealOf<T>>(slab.divisor)));
    } else {
      const uint32_t index =
          load_aligned<uint32_t>(advance(slab.indices.data, channel, slab.indices.channel_stride));
      places[i] =
          index - static_cast<uint32_t>(slab.first_index(0, channel)) + i * length - position;
    }
  }
  Pack<T, kCount> vector;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const bool second = i >= length - position;
    const bool gets = kAverage || i == (second ? places[1] : places[0]);
    vector.element[i] = !gets ? static_cast<T>(0.0F) : second ? values[1] : values[0];
  }
  T* const target = reinterpret_cast<T*>(slab.full.data) + first;
  if (first + kCount <= total) return store_aligned(reinterpret_cast<char*>(target), vector);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i < total) target[i] = vector.element[i];
  }
}

// The slab's whole axes must have been joined.
inline bool can_spread(const Slab& slab) {
  const int64_t bytes = slab.full_plane() * size_of(slab.dtype);
  return slab.has_whole_planes() && slab.full.channel_stride == bytes && bytes >= kVectorBytes &&
         reinterpret_cast<uintptr_t>(slab.full.data) % kVectorBytes == 0 &&
         (!slab.average || slab.divisor != 0);
}

template <bool kAverage, class T>
void launch_spread(const Slab& slab, cudaStream_t stream) {
  const int64_t bytes = slab.channels * slab.full.channel_stride;
  launch(spread_over_planes<kAverage, T>, ceil_div(bytes, kVectorBytes * kBlockSize), kBlockSize, 0,
         stream, slab);
}

}  // namespace cull::pool
