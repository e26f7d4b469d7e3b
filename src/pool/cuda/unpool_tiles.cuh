// Max unpooling of small dense planes, with the claims in shared memory. A block takes several
// planes, or a tile of one, for which it still reads all of the plane's indices.
#pragma once

#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

struct Tiles {
  static constexpr int kMostClaims = 8192;
  static constexpr int kMostPerPlane = 8;

  Divisor inputs;     // of a plane
  Divisor per_plane;  // tiles
  int planes;         // of a block
  int length;
};

template <class Bits>
__global__ void __launch_bounds__(kBlockSize, 4)
    unpool_tiles(const __grid_constant__ Slab slab, const __grid_constant__ Tiles tiles) {
  constexpr int kLoadsInFlight = 8;
  __shared__ int claims[Tiles::kMostClaims];
  const int plane_size = static_cast<int>(slab.full_plane());
  int first_plane = blockIdx.x;
  const int begin = take_digit(first_plane, tiles.per_plane) * tiles.length;
  first_plane *= tiles.planes;
  const int planes = lesser(tiles.planes, slab.channels - first_plane);
  const int outputs = lesser(tiles.length, planes * plane_size - begin);
  const int inputs = planes * tiles.inputs.value();
  for (int i = threadIdx.x; i < outputs; i += kBlockSize) claims[i] = -1;
  __syncthreads();

  const auto claim = [&]<class Index>(const Index* indices) {
    for (int first = threadIdx.x; first < inputs; first += kLoadsInFlight * kBlockSize) {
      Index loaded[kLoadsInFlight];
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
        loaded[j] = indices[lesser(first + j * kBlockSize, inputs - 1)];
      }
#pragma unroll
      for (int j = 0; j < kLoadsInFlight; ++j) {
        const int input = first + j * kBlockSize;
        const uint32_t place =
            tiles.inputs.divide(input) * plane_size + static_cast<uint32_t>(loaded[j]) - begin;
        if ((input < inputs) & (loaded[j] < plane_size) & (place < outputs)) {
          atomicMax(&claims[place], input);
        }
      }
    }
  };
  const char* const indices = slab.indices.at(0, first_plane);
  slab.int64_indices ? claim(reinterpret_cast<const uint64_t*>(indices))
                     : claim(reinterpret_cast<const uint32_t*>(indices));
  __syncthreads();

  const Bits* const source = reinterpret_cast<const Bits*>(slab.pooled.at(0, first_plane));
  Bits* const target = reinterpret_cast<Bits*>(slab.full.at(0, first_plane)) + begin;
  for (int first = threadIdx.x; first < outputs; first += kLoadsInFlight * kBlockSize) {
    Bits values[kLoadsInFlight];
#pragma unroll
    for (int j = 0; j < kLoadsInFlight; ++j) {
      const int winner = claims[lesser(first + j * kBlockSize, outputs - 1)];
      values[j] = winner < 0 ? 0 : source[winner];
    }
#pragma unroll
    for (int j = 0; j < kLoadsInFlight; ++j) {
      if (first + j * kBlockSize < outputs) target[first + j * kBlockSize] = values[j];
    }
  }
}

inline bool has_small_dense_planes(const Problem& problem) {
  const auto is_dense = [&](const Operand& operand, int64_t step, bool pooled) {
    for (int axis = kWidth; axis >= 0; --axis) {
      const int64_t size = pooled ? problem.axes[axis].output() : problem.axes[axis].input();
      if (size > 1 && operand.stride[axis] != step) return false;
      step *= size;
    }
    return problem.channels == 1 || operand.channel_stride == step;
  };
  const int bytes = size_of(problem.dtype);
  return problem.batch == 1 &&
         std::max(problem.full_plane(), problem.pooled_plane()) <=
             Tiles::kMostClaims * Tiles::kMostPerPlane &&
         is_dense(problem.full, bytes, false) && is_dense(problem.pooled, bytes, true) &&
         is_dense(problem.indices, problem.int64_indices ? 8 : 4, true);
}

template <class Bits>
void launch_unpool_tiles(const Slab& slab, cudaStream_t stream) {
  const int64_t per_plane = ceil_div(slab.full_plane(), Tiles::kMostClaims);
  const int64_t planes =
      std::max<int64_t>(Tiles::kMostClaims / std::max(slab.full_plane(), slab.pooled_plane()), 1);
  const Tiles tiles{Divisor(slab.pooled_plane()), Divisor(per_plane), static_cast<int>(planes),
                    static_cast<int>(ceil_div(planes * slab.full_plane(), per_plane))};
  launch(unpool_tiles<Bits>, ceil_div(slab.channels, planes) * per_plane, kBlockSize, 0, stream,
         slab, tiles);
}

}  // namespace cull::pool
