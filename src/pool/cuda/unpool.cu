// Max unpooling on the GPU. So that the last of repeated indices wins, every input first claims its
// place in a table with an atomic maximum. Each output then fetches the value that holds the claim.
// Dense planes have their tables in shared memory, unless their indices prove too scattered.
#include "core/cuda/memory.cuh"
#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"
#include "pool/cuda/unpool_tiles.cuh"

namespace cull::pool {
namespace {

using Claim = uint32_t;  // one more than the claimant's position, or 0

// The claims of a problem's planes, laid out as its output is.
struct Claims {
  Claim* table;
  const int* wanted;  // if given, the kernels do nothing while *wanted is 0
  int64_t batch_step, channel_step, position_step;

  template <class Int>
  Claims(Claim* table, const int* wanted, const ProblemOf<Int>& problem)
      : table(table),
        wanted(wanted),
        batch_step(problem.channels * problem.full_plane()),
        channel_step(problem.channels_last ? 1 : problem.full_plane()),
        position_step(problem.channels_last ? problem.channels : 1) {}

  [[nodiscard]] __device__ bool idle() const { return wanted != nullptr && *wanted == 0; }

  template <class Int>
  [[nodiscard]] __device__ Claim& at(Int item, Int channel, int64_t position) const {
    return table[item * batch_step + channel * channel_step + position * position_step];
  }
};

__global__ void __launch_bounds__(kBlockSize) clear_claims(const Claims claims, int64_t count) {
  if (claims.idle()) return;
  for (int64_t i = thread_number(); i < count; i += gridDim.x * kBlockSize) claims.table[i] = 0;
}

template <class Int>
__global__ void __launch_bounds__(kBlockSize)
    claim_places(const __grid_constant__ ProblemOf<Int> problem,
                 const __grid_constant__ Grid<Int> grid, const Claims claims) {
  if (claims.idle()) return;
  for_each_place(grid, [&](const Place<Int>& at) {
    const int64_t index = problem.read_index(address_of(problem.indices, at));
    if (index < 0 || index >= problem.full_plane()) return;
    const Int position =
        (at.slice * problem.axes[kHeight].output() + at.row) * problem.axes[kWidth].output() +
        at.column;
    atomicMax(&claims.at(at.item, at.channel, index), static_cast<Claim>(position) + 1);
  });
}

template <class Bits, class Int>
__global__ void __launch_bounds__(kBlockSize)
    fetch_claimed(const __grid_constant__ ProblemOf<Int> problem,
                  const __grid_constant__ Grid<Int> grid, const Claims claims) {
  if (claims.idle()) return;
  for_each_place(grid, [&](Place<Int> at) {
    at.row *= kUnpooledInFlight;
    const Int rows = problem.axes[kHeight].input() - at.row;
    Claim claimed[kUnpooledInFlight];
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i) {
      const Int position = problem.position(at.slice, at.row + i, at.column);
      claimed[i] = i < rows ? claims.at(at.item, at.channel, position) : 0;
    }
    Bits values[kUnpooledInFlight];
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i) {
      Place<Int> from{at.item, at.channel, static_cast<Int>(claimed[i] - 1)};
      from.column = take_digit(from.slice, problem.axes[kWidth].by_output);
      from.row = take_digit(from.slice, problem.axes[kHeight].by_output);
      values[i] = claimed[i] == 0 ? 0 : load_aligned<Bits>(address_of(problem.pooled, from));
    }
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i, ++at.row) {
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

template <class Int>
int64_t count_claims(const ProblemOf<Int>& problem) {
  return problem.full_plane() * problem.batch * problem.channels;
}

struct Memory {
  Memory(const CudaDevice& /*device*/, Carver& carver, const Problem& problem)
      : gave_up(carver.take<int>(problem.empty() ? 0 : 1)),
        table(carver.take<Claim>(count_claims(problem))) {}

  int* gave_up;
  Claim* table;  // holds the tiles' stretches first
};

template <class Bits, class Int>
void unpool_by_table(const CudaDevice& device, const ProblemOf<Int>& part, const Claims& claims,
                     cudaStream_t stream) {
  const int64_t standby = device.tuning(kTunings).standby_blocks * device.multiprocessors();
  const auto blocks_for = [&](int64_t items, bool few) {
    const int64_t blocks = strided_blocks(ceil_div(items, kBlockSize));
    return few ? std::min(blocks, standby) : blocks;
  };
  const bool on_call = claims.wanted != nullptr;
  const Grid<Int> pooled = pooled_grid(part);
  const Grid<Int> full(part, 1, part.axes[kDepth].input(),
                       ceil_div(part.axes[kHeight].input(), kUnpooledInFlight),
                       part.axes[kWidth].input());
  launch(clear_claims, blocks_for(count_claims(part), true), kBlockSize, 0, stream, claims,
         count_claims(part));
  launch(claim_places<Int>, blocks_for(pooled.size(), on_call), kBlockSize, 0, stream, part, pooled,
         claims);
  launch(fetch_claimed<Bits, Int>, blocks_for(full.size(), on_call), kBlockSize, 0, stream, part,
         full, claims);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Unpooling& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const Unpooling& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    for_each_part(problem, [&]<class Int, class Bits>(const ProblemOf<Int>& part, Bits) {
      const int* wanted = nullptr;
      if constexpr (std::is_same_v<ProblemOf<Int>, Slab>) {
        if (has_dense_planes(problem)) {
          launch_unpool_tiles<Bits>(part, memory.gave_up, reinterpret_cast<Stretch*>(memory.table),
                                    gpu.tuning(kTunings), queue);
          if (!has_large_planes(part, gpu.tuning(kTunings))) return;
          wanted = memory.gave_up;
        }
      }
      unpool_by_table<Bits>(gpu, part, Claims(memory.table, wanted, part), queue);
    });
  });
}

void run_cuda(const Device& device, const UnpoolingBackward& problem, Workspace /*workspace*/,
              void* stream) {
  const DeviceScope scope(device);
  for_each_part(problem, [&]<class Int, class Bits>(const ProblemOf<Int>& part, Bits) {
    if constexpr (sizeof(Bits) == 1) {
      refuse_dtype(problem.dtype);  // no gradient has 8 bits
    } else {
      const Grid<Int> grid = pooled_grid(part);
      launch(fetch_at_indices<Bits, Int>, strided_blocks(ceil_div(grid.size(), kBlockSize)),
             kBlockSize, 0, static_cast<cudaStream_t>(stream), part, grid);
    }
  });
}

}  // namespace cull::pool
