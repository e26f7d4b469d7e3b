// Max unpooling into dense planes, with the claims in shared memory. A block takes several planes,
// or a tile of one. In a plane of few tiles the block reads all of the indices. In a larger one, a
// first pass finds the stretch of inputs that reaches each tile, which is short if the indices come
// from pooling.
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

// Reads an operand's elements by their number from a plane on. Only a lone plane may be strided.
template <class Element, bool kStrided>
class InputReader {
 public:
  __device__ InputReader(const Slab& slab, const Operand& operand, int plane)
      : slab_(slab), operand_(operand), first_(reinterpret_cast<Element*>(operand.at(0, plane))) {}

  __device__ __forceinline__ Element operator[](int number) const {
    if (!kStrided) return first_[number];
    const int column = take_digit(number, slab_.axes[kWidth].by_output);
    const int row = take_digit(number, slab_.axes[kHeight].by_output);
    return load_aligned<Element>(address_of(operand_, Place<int>{0, 0, number, row, column}));
  }

 private:
  const Slab& slab_;
  const Operand& operand_;
  const Element* first_;
};

template <class Index, bool kStrided>
__global__ void __launch_bounds__(kBlockSize)
    find_stretches(const __grid_constant__ Slab slab, const __grid_constant__ Tiles tiles,
                   const Divisor blocks_per_plane) {
  int plane = blockIdx.x;
  const int first =
      take_digit(plane, blocks_per_plane) * kUnpooledInFlight * kBlockSize + threadIdx.x;
  const int inputs = tiles.inputs.value();
  const InputReader<Index, kStrided> indices(slab, slab.indices, plane);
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

template <class Bits, int kThreads, bool kStrided>
__global__ void __launch_bounds__(kThreads, kTileResidentThreads / kThreads)
    unpool_tiles(const __grid_constant__ Slab slab, const __grid_constant__ Tiles tiles) {
  extern __shared__ int claims[];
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
  for (int i = threadIdx.x; i < outputs; i += kThreads) claims[i] = -1;
  __syncthreads();

  const auto claim = [&]<class Index>(const InputReader<Index, kStrided>& indices) {
    for (int first = first_input + threadIdx.x; first < inputs;
         first += kUnpooledInFlight * kThreads) {
      Index loaded[kUnpooledInFlight];
#pragma unroll
      for (int j = 0; j < kUnpooledInFlight; ++j) {
        loaded[j] = indices[lesser(first + j * kThreads, inputs - 1)];
      }
#pragma unroll
      for (int j = 0; j < kUnpooledInFlight; ++j) {
        const int input = first + j * kThreads;
        const uint32_t place =
            tiles.inputs.divide(input) * plane_size + static_cast<uint32_t>(loaded[j]) - begin;
        if ((input < inputs) & (loaded[j] < plane_size) & (place < outputs)) {
          atomicMax(&claims[place], input);
        }
      }
    }
  };
  slab.int64_indices ? claim(InputReader<uint64_t, kStrided>(slab, slab.indices, first_plane))
                     : claim(InputReader<uint32_t, kStrided>(slab, slab.indices, first_plane));
  __syncthreads();

  const InputReader<Bits, kStrided> source(slab, slab.pooled, first_plane);
  Bits* const target = reinterpret_cast<Bits*>(slab.full.at(0, first_plane)) + begin;
  for (int first = threadIdx.x; first < outputs; first += kUnpooledInFlight * kThreads) {
    Bits values[kUnpooledInFlight];
#pragma unroll
    for (int j = 0; j < kUnpooledInFlight; ++j) {
      const int winner = claims[lesser(first + j * kThreads, outputs - 1)];
      values[j] = winner < 0 ? 0 : source[winner];
    }
#pragma unroll
    for (int j = 0; j < kUnpooledInFlight; ++j) {
      if (first + j * kThreads < outputs) target[first + j * kThreads] = values[j];
    }
  }
}

enum class TileInputs { kNone, kDense, kStrided };

inline TileInputs inputs_for_tiles(const Problem& problem, const Tuning& tuning) {
  const auto is_dense = [&](const Operand& operand, int64_t step, Plane plane) {
    const int64_t size = plane == Plane::kFull ? problem.full_plane() : problem.pooled_plane();
    return problem.is_linear(operand.stride, step, plane) &&
           (problem.channels == 1 || operand.channel_stride == step * size);
  };
  const int bytes = size_of(problem.dtype);
  if (problem.batch != 1 || !is_dense(problem.full, bytes, Plane::kFull) ||
      problem.pooled_plane() > std::max<int64_t>(kMostTileInputs, problem.full_plane())) {
    return TileInputs::kNone;
  }
  if (is_dense(problem.pooled, bytes, Plane::kPooled) &&
      is_dense(problem.indices, problem.int64_indices ? 8 : 4, Plane::kPooled)) {
    const bool suits_table =
        problem.pooled_plane() > tuning.many_tile_indices &&
        problem.full_plane() * problem.channels <= tuning.small_unpooled_output;
    return suits_table ? TileInputs::kNone : TileInputs::kDense;
  }
  return problem.channels == 1 && problem.full_plane() >= tuning.strided_unpooled_plane
             ? TileInputs::kStrided
             : TileInputs::kNone;
}

inline bool has_large_planes(const Slab& slab, const Tuning& tuning) {
  return slab.full_plane() > tuning.small_unpooled_plane;
}

// Large planes need `gave_up`, followed in the same memory by a Stretch for each tile.
template <class Bits, bool kStrided>
void launch_unpool_tiles(const CudaDevice& gpu, const Slab& slab, int* gave_up, Stretch* stretches,
                         cudaStream_t stream) {
  const Tuning& tuning = gpu.tuning(kTunings);
  // A small output has smaller tiles, so that they still fill the GPU.
  const int64_t share = slab.full_plane() * slab.channels / (kLeastTiles * gpu.multiprocessors());
  const int64_t claims = has_large_planes(slab, tuning)
                             ? kMostTileClaims
                             : std::clamp<int64_t>(share, kFewestTileClaims, kMostTileClaims);
  const int64_t per_plane = ceil_div(slab.full_plane(), claims);
  const int64_t planes =
      std::max<int64_t>(claims / std::max(slab.full_plane(), slab.pooled_plane()), 1);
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
    launch(slab.int64_indices ? find_stretches<uint64_t, kStrided>
                              : find_stretches<uint32_t, kStrided>,
           slab.channels * blocks_per_plane, kBlockSize, 0, stream, slab, tiles,
           Divisor(blocks_per_plane));
  }
  launch(unpool_tiles<Bits, kBlockSize, kStrided>, blocks, kBlockSize,
         tiles.length.value() * sizeof(int), stream, slab, tiles);
}

// Tiles as large as a block can hold, each of which reads all of its plane's indices, wherever they
// point. Gives false if a plane needs too many.
template <class Bits>
bool try_wide_tiles(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  const int64_t size = slab.full_plane();
  const int64_t fewest = ceil_div(size, gpu.shared_bytes_per_block() / sizeof(int));
  if (fewest > gpu.tuning(kTunings).most_wide_tiles) return false;
  const int64_t per_plane = std::max(
      fewest, std::min<int64_t>(gpu.multiprocessors() / slab.channels, size / kMostTileClaims));
  const Tiles tiles{.inputs = Divisor(slab.pooled_plane()),
                    .per_plane = Divisor(per_plane),
                    .planes = 1,
                    .length = Divisor(ceil_div(size, per_plane))};
  const auto kernel = unpool_tiles<Bits, kWideBlockSize, false>;
  const size_t bytes = tiles.length.value() * sizeof(int);
  gpu.allow_shared_bytes(kernel, bytes);
  launch(kernel, slab.channels * per_plane, kWideBlockSize, bytes, stream, slab, tiles);
  return true;
}

}  // namespace cull::pool
