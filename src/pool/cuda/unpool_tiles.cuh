// Max unpooling of dense planes, with the claims in shared memory. A block takes several planes, or
// a tile of one. In a small plane the block reads all of the indices. In a large one, a first pass
// finds the stretch of inputs that reaches each tile, which is short if the indices come from
// pooling.
#pragma once

#include "core/cuda/warp.cuh"
#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"

namespace cull::pool {

// A run of a plane's inputs. Both ends are found as maxima, and all zeros is empty.
struct Stretch {
  uint32_t inverse_of_first, end;
};

struct Tiles {
  Divisor inputs;     // of a plane
  Divisor per_plane;  // tiles
  int planes;         // of a block
  Divisor length;

  // For large planes.
  Stretch* stretches;
  int* gave_up;  // set if some stretch is too long, which leaves the output unfinished
};

template <class Index>
__global__ void __launch_bounds__(kBlockSize)
    find_stretches(const __grid_constant__ Slab slab, const __grid_constant__ Tiles tiles,
                   const Divisor blocks_per_plane) {
  int plane = blockIdx.x;
  const int first =
      take_digit(plane, blocks_per_plane) * kUnpooledInFlight * kBlockSize + threadIdx.x;
  const int inputs = tiles.inputs.value();
  const auto* const indices = reinterpret_cast<const Index*>(slab.indices.at(0, plane));
  Index loaded[kUnpooledInFlight];
#pragma unroll
  for (int j = 0; j < kUnpooledInFlight; ++j)
    loaded[j] = indices[lesser(first + j * kBlockSize, inputs - 1)];
  Stretch* const stretches = tiles.stretches + int64_t{plane} * tiles.per_plane.value();
  const uint32_t own_lane = 1U << threadIdx.x % kWarpSize;
#pragma unroll
  for (int j = 0; j < kUnpooledInFlight; ++j) {
    const uint32_t input = first + j * kBlockSize;
    const bool lands = input < inputs && loaded[j] < slab.full_plane();
    const int tile = lands ? static_cast<int>(tiles.length.divide(loaded[j])) : -1;
    const uint32_t alike = __match_any_sync(kAllLanes, tile);
    if (lands && (alike & (own_lane - 1)) == 0)
      atomicMax(&stretches[tile].inverse_of_first, ~input);
    if (lands && alike >> 1 < own_lane) atomicMax(&stretches[tile].end, input + 1);
  }
}

template <class Bits>
__global__ void __launch_bounds__(kBlockSize, kTileResidentBlocks)
    unpool_tiles(const __grid_constant__ Slab slab, const __grid_constant__ Tiles tiles) {
  __shared__ int claims[kMostTileClaims];
  const int plane_size = static_cast<int>(slab.full_plane());
  int first_plane = blockIdx.x;
  const int begin = take_digit(first_plane, tiles.per_plane) * tiles.length.value();
  first_plane *= tiles.planes;
  const int planes = lesser(tiles.planes, slab.channels - first_plane);
  const int outputs = lesser<int>(tiles.length.value(), planes * plane_size - begin);
  int first_input = 0;
  int inputs = planes * tiles.inputs.value();
  if (tiles.stretches != nullptr) {
    const Stretch stretch = tiles.stretches[blockIdx.x];
    inputs = static_cast<int>(stretch.end);
    first_input = inputs == 0 ? 0 : static_cast<int>(~stretch.inverse_of_first);
    if (inputs - first_input > kMostTileInputs) {
      if (threadIdx.x == 0) atomicOr(tiles.gave_up, 1);
      return;
    }
  }
  for (int i = threadIdx.x; i < outputs; i += kBlockSize) claims[i] = -1;
  __syncthreads();

  const auto claim = [&]<class Index>(const Index* indices) {
    for (int first = first_input + threadIdx.x; first < inputs;
         first += kUnpooledInFlight * kBlockSize) {
      Index loaded[kUnpooledInFlight];
#pragma unroll
      for (int j = 0; j < kUnpooledInFlight; ++j) {
        loaded[j] = indices[lesser(first + j * kBlockSize, inputs - 1)];
      }
#pragma unroll
      for (int j = 0; j < kUnpooledInFlight; ++j) {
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
  for (int first = threadIdx.x; first < outputs; first += kUnpooledInFlight * kBlockSize) {
    Bits values[kUnpooledInFlight];
#pragma unroll
    for (int j = 0; j < kUnpooledInFlight; ++j) {
      const int winner = claims[lesser(first + j * kBlockSize, outputs - 1)];
      values[j] = winner < 0 ? 0 : source[winner];
    }
#pragma unroll
    for (int j = 0; j < kUnpooledInFlight; ++j) {
      if (first + j * kBlockSize < outputs) target[first + j * kBlockSize] = values[j];
    }
  }
}

inline bool has_dense_planes(const Problem& problem) {
  const auto is_dense = [&](const Operand& operand, int64_t step, Plane plane) {
    const int64_t size = plane == Plane::kFull ? problem.full_plane() : problem.pooled_plane();
    return problem.is_linear(operand.stride, step, plane) &&
           (problem.channels == 1 || operand.channel_stride == step * size);
  };
  const int bytes = size_of(problem.dtype);
  return problem.batch == 1 &&
         (problem.pooled_plane() <= kMostTileInputs ||
          problem.pooled_plane() <= problem.full_plane()) &&
         is_dense(problem.full, bytes, Plane::kFull) &&
         is_dense(problem.pooled, bytes, Plane::kPooled) &&
         is_dense(problem.indices, problem.int64_indices ? 8 : 4, Plane::kPooled);
}

inline bool has_large_planes(const Slab& slab, const Tuning& tuning) {
  return slab.full_plane() > tuning.small_unpooled_plane;
}

// Large planes need `gave_up`, followed in the same memory by a Stretch for each tile.
template <class Bits>
void launch_unpool_tiles(const Slab& slab, int* gave_up, Stretch* stretches, const Tuning& tuning,
                         cudaStream_t stream) {
  const int64_t per_plane = ceil_div(slab.full_plane(), kMostTileClaims);
  const int64_t planes =
      std::max<int64_t>(kMostTileClaims / std::max(slab.full_plane(), slab.pooled_plane()), 1);
  const int64_t blocks = ceil_div(slab.channels, planes) * per_plane;
  Tiles tiles{Divisor(slab.pooled_plane()),
              Divisor(per_plane),
              static_cast<int>(planes),
              Divisor(ceil_div(planes * slab.full_plane(), per_plane)),
              nullptr,
              gave_up};
  if (has_large_planes(slab, tuning)) {
    tiles.stretches = stretches;
    const size_t bytes =
        reinterpret_cast<char*>(stretches + blocks) - reinterpret_cast<char*>(gave_up);
    check_cuda(cudaMemsetAsync(gave_up, 0, bytes, stream), "clearing a workspace");
    const int64_t blocks_per_plane = ceil_div(slab.pooled_plane(), kUnpooledInFlight * kBlockSize);
    launch(slab.int64_indices ? find_stretches<uint64_t> : find_stretches<uint32_t>,
           slab.channels * blocks_per_plane, kBlockSize, 0, stream, slab, tiles,
           Divisor(blocks_per_plane));
  }
  launch(unpool_tiles<Bits>, blocks, kBlockSize, 0, stream, slab, tiles);
}

}  // namespace cull::pool
