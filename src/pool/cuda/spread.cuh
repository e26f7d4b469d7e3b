// The backward pass of global pooling into a dense tensor. Planes may be small and odd, so a thread
// fills a vector of the whole tensor.
#pragma once

#include "pool/cuda/gradients.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// From the fastest, the tensor's axes are the inner channels, a plane's positions, and the rest.
struct Spread {
  char *full, *pooled;
  int total;
  Divisor inner, length;
  int inner_stride, outer_stride, last_outer;  // in `pooled`
  float divisor;
  double reciprocal_divisor;
  char* indices;
  int index_stride;
  uint32_t first_index, index_step;

  template <class Real>
  [[nodiscard]] __device__ __forceinline__ Real weight() const {
    return sizeof(Real) == 8 ? reciprocal_divisor : reciprocal(divisor);
  }

  template <class T, int kCount>
  __device__ __forceinline__ void write(int first, const Pack<T, kCount>& vector) const {
    T* const target = reinterpret_cast<T*>(full) + first;
    if (first + kCount <= total) return store_aligned(reinterpret_cast<char*>(target), vector);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (first + i < total) target[i] = vector.element[i];
    }
  }
};

// For channels-first planes, of which a vector holds parts of at most two.
template <bool kAverage, class T>
__global__ void __launch_bounds__(kBlockSize)
    spread_over_planes(const __grid_constant__ Spread spread) {
  constexpr int kCount = kVectorBytes / sizeof(T);
  const int length = spread.length.value();
  const int first = thread_number() * kCount;
  if (first >= spread.total) return;
  int plane = first;
  const int position = take_digit(plane, spread.length);

  T values[2];
  int places[2];  // of the maxima in the vector
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int channel = lesser(plane + i, spread.last_outer);
    values[i] = load_aligned<T>(advance(spread.pooled, channel, spread.outer_stride));
    if constexpr (kAverage) {
      values[i] = static_cast<T>(static_cast<RealOf<T>>(values[i]) * spread.weight<RealOf<T>>());
    } else {
      const uint32_t index =
          load_aligned<uint32_t>(advance(spread.indices, channel, spread.index_stride));
      places[i] = index - spread.first_index - channel * spread.index_step + i * length - position;
    }
  }
  Pack<T, kCount> vector;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const bool second = i >= length - position;
    const bool gets = kAverage || i == (second ? places[1] : places[0]);
    vector.element[i] = !gets ? static_cast<T>(0.0F) : second ? values[1] : values[0];
  }
  spread.write(first, vector);
}

// For averages in channels-last, or of planes shorter than a vector.
template <class T>
__global__ void __launch_bounds__(kBlockSize)
    spread_by_elements(const __grid_constant__ Spread spread) {
  using Real = RealOf<T>;
  constexpr int kCount = kVectorBytes / sizeof(T);
  const int first = thread_number() * kCount;
  if (first >= spread.total) return;
  Pack<T, kCount> vector;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    int place = lesser(first + i, spread.total - 1);
    const int inner = take_digit(place, spread.inner);
    const int outer = spread.length.divide(place);
    vector.element[i] = load_aligned<T>(
        spread.pooled + (outer * spread.outer_stride + inner * spread.inner_stride));
  }
#pragma unroll
  for (T& share : vector.element) {
    share = static_cast<T>(fma(static_cast<Real>(share), spread.weight<Real>(), Real{0}));
  }
  spread.write(first, vector);
}

inline bool fills_vectors(const Slab& slab) {
  return !slab.channels_last && slab.full_plane() * size_of(slab.dtype) >= kVectorBytes;
}

// For channels-first, the slab's whole axes must have been joined.
inline bool can_spread(const Slab& slab) {
  const Operand &full = slab.full, &pooled = slab.pooled;
  const int64_t bytes = size_of(slab.dtype);
  const int64_t plane = slab.full_plane() * bytes;
  const bool dense = slab.channels_last
                         ? full.channel_stride == bytes &&
                               slab.is_linear(full.stride, slab.channels * bytes, Plane::kFull) &&
                               (slab.batch == 1 || full.batch_stride == slab.channels * plane) &&
                               std::ranges::all_of(slab.axes, &Axis<int>::is_whole)
                         : slab.has_whole_planes() && full.channel_stride == plane;
  const int64_t reach = (slab.batch - 1) * std::abs(pooled.batch_stride) +
                        (slab.channels - 1) * std::abs(pooled.channel_stride);
  return dense && reinterpret_cast<uintptr_t>(full.data) % kVectorBytes == 0 &&
         (!slab.average || slab.divisor != 0) &&
         (fills_vectors(slab) || (slab.average && reach <= INT32_MAX));
}

template <bool kAverage, class T>
void launch_spread(const Slab& slab, cudaStream_t stream) {
  const bool last = slab.channels_last;
  const Spread spread{.full = slab.full.data,
                      .pooled = slab.pooled.data,
                      .total = static_cast<int>(slab.full_plane() * slab.batch * slab.channels),
                      .inner = Divisor(last ? slab.channels : 1),
                      .length = Divisor(slab.full_plane()),
                      .inner_stride = static_cast<int>(slab.pooled.channel_stride),
                      .outer_stride = static_cast<int>(last ? slab.pooled.batch_stride
                                                            : slab.pooled.channel_stride),
                      .last_outer = (last ? slab.batch : slab.channels) - 1,
                      .divisor = static_cast<float>(slab.divisor),
                      .reciprocal_divisor = kAverage ? 1 / slab.divisor : 0,
                      .indices = slab.indices.data,
                      .index_stride = static_cast<int>(slab.indices.channel_stride),
                      .first_index = static_cast<uint32_t>(slab.numbering.origin),
                      .index_step = static_cast<uint32_t>(slab.numbering.channel_step)};
  launch(fills_vectors(slab) ? spread_over_planes<kAverage, T> : spread_by_elements<T>,
         ceil_div(spread.total * sizeof(T), kVectorBytes * kBlockSize), kBlockSize, 0, stream,
         spread);
}

}  // namespace cull::pool
