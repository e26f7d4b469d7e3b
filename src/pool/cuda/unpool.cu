// Max unpooling on the GPU. So that the last of repeated indices wins, every input first claims its
// place in a table with an atomic maximum. Each output then fetches the value that holds the claim.
#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"
#include "pool/cuda/unpool_tiles.cuh"

namespace cull::pool {
namespace {

using Claim = uint32_t;  // one more than the claimant's position, or 0

// The claims of a problem's planes, laid out as its output is.
struct Claims {
  Claim* table;
  int64_t batch_step, channel_step, position_step;

  template <class Int>
  Claims(Claim* table, const ProblemOf<Int>& problem)
      : table(table),
        batch_step(problem.channels * problem.full_plane()),
        channel_step(problem.channels_last ? 1 : problem.full_plane()),
        position_step(problem.channels_last ? problem.channels : 1) {}

  template <class Int>
  [[nodiscard]] __device__ Claim& at(Int item, Int channel, int64_t position) const {
    return table[item * batch_step + channel * channel_step + position * position_step];
  }
};

template <class Int>
__global__ void __launch_bounds__(kBlockSize)
    claim_places(const __grid_constant__ ProblemOf<Int> problem,
                 const __grid_constant__ Grid<Int> grid, const Claims claims) {
  for_each_place(grid, [&](const Place<Int>& at) {
    const int64_t index = problem.read_index(address_of(problem.indices, at));
    if (index < 0 || index >= problem.full_plane()) return;
    const Int position =
        (at.slice * problem.axes[kHeight].output() + at.row) * problem.axes[kWidth].output() +
        at.column;
    atomicMax(&claims.at(at.item, at.channel, index), static_cast<Claim>(position) + 1);
  });
}

constexpr int kRowsOfThread = 8;

template <class Bits, class Int>
__global__ void __launch_bounds__(kBlockSize)
    fetch_claimed(const __grid_constant__ ProblemOf<Int> problem,
                  const __grid_constant__ Grid<Int> grid, const Claims claims) {
  for_each_place(grid, [&](Place<Int> at) {
    at.row *= kRowsOfThread;
    const Int rows = problem.axes[kHeight].input() - at.row;
    Claim claimed[kRowsOfThread];
#pragma unroll
    for (int i = 0; i < kRowsOfThread; ++i) {
      const Int position = problem.position(at.slice, at.row + i, at.column);
      claimed[i] = i < rows ? claims.at(at.item, at.channel, position) : 0;
    }
    Bits values[kRowsOfThread];
#pragma unroll
    for (int i = 0; i < kRowsOfThread; ++i) {
      Place<Int> from{at.item, at.channel, static_cast<Int>(claimed[i] - 1)};
      from.column = take_digit(from.slice, problem.axes[kWidth].by_output);
      from.row = take_digit(from.slice, problem.axes[kHeight].by_output);
      values[i] = claimed[i] == 0 ? 0 : load_aligned<Bits>(address_of(problem.pooled, from));
    }
#pragma unroll
    for (int i = 0; i < kRowsOfThread; ++i, ++at.row) {
      if (i < rows) store_aligned(address_of(problem.full, at), values[i]);
    }
  });
}

template <class Bits, class Int>
__global__ void __launch_bounds__(kBlockSize)
    fetch_at_indices(const __grid_constant__ ProblemOf<Int> problem,
                     const __grid_constant__ Grid<Int> grid) {
  for_each_place(grid, [&](const Place<Int>& at) {
    const int64_t index = problem.read_index(address_of(problem.indices, at));
    Bits value = 0;
    if (index >= 0 && index < problem.full_plane()) {
      value = load_aligned<Bits>(problem.full.at(at.item, at.channel) +
                                 problem.weigh(static_cast<Int>(index), problem.full.stride));
    }
    store_aligned(address_of(problem.pooled, at), value);
  });
}

// Calls body with each part of the problem, and a value as wide as its elements.
template <class Body>
void for_each_part(const Problem& problem, const Body& body) {
  with_bits_of(problem.dtype, [&](auto bits) {
    if (!fits_slabs(problem)) return body(problem, bits);
    for_each_slab(problem, [&](const Slab& slab) { body(slab, bits); });
  });
}

template <class Int>
Grid<Int> pooled_grid(const ProblemOf<Int>& problem) {
  return {problem, 1, problem.axes[kDepth].output(), problem.axes[kHeight].output(),
          problem.axes[kWidth].output()};
}

template <class Kernel, class Int, class... Rest>
void launch_over(Kernel kernel, const ProblemOf<Int>& problem, const Grid<Int>& grid, void* stream,
                 const Rest&... rest) {
  launch(kernel, strided_blocks(ceil_div(grid.size(), kBlockSize)), kBlockSize, 0,
         static_cast<cudaStream_t>(stream), problem, grid, rest...);
}

template <class Int>
int64_t count_claims(const ProblemOf<Int>& problem) {
  return problem.full_plane() * problem.batch * problem.channels;
}

}  // namespace

size_t unpool_cuda_workspace_size(const Problem& problem) {
  Carver carver;
  carver.take<Claim>(count_claims(problem));
  return carver.bytes();
}

void unpool_cuda(const Device& device, const Problem& problem, Workspace workspace, void* stream) {
  const DeviceScope scope(device);
  const Scratch scratch(static_cast<const CudaDevice&>(device), workspace,
                        unpool_cuda_workspace_size(problem), static_cast<cudaStream_t>(stream));
  if (has_small_dense_planes(problem)) {
    return with_bits_of(problem.dtype, [&]<class Bits>(Bits) {
      for_each_slab(problem, [&](const Slab& slab) {
        launch_unpool_tiles<Bits>(slab, static_cast<cudaStream_t>(stream));
      });
    });
  }
  Claim* const table = Carver(scratch.data()).take<Claim>(count_claims(problem));
  for_each_part(problem, [&]<class Int, class Bits>(const ProblemOf<Int>& part, Bits) {
    check_cuda(cudaMemsetAsync(table, 0, count_claims(part) * sizeof(Claim),
                               static_cast<cudaStream_t>(stream)),
               "clearing a workspace");
    const Claims claims(table, part);
    launch_over(claim_places<Int>, part, pooled_grid(part), stream, claims);
    const Grid<Int> full(part, 1, part.axes[kDepth].input(),
                         ceil_div(part.axes[kHeight].input(), kRowsOfThread),
                         part.axes[kWidth].input());
    launch_over(fetch_claimed<Bits, Int>, part, full, stream, claims);
  });
}

void unpool_backward_cuda(const Device& device, const Problem& problem, void* stream) {
  const DeviceScope scope(device);
  for_each_part(problem, [&]<class Int, class Bits>(const ProblemOf<Int>& part, Bits) {
    launch_over(fetch_at_indices<Bits, Int>, part, pooled_grid(part), stream);
  });
}

}  // namespace cull::pool
