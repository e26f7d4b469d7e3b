// Max unpooling on the GPU. So that the last of repeated indices wins, every input first claims its
// place in a table with an atomic maximum. Each output then fetches the value that holds the claim.
// Dense planes have their tables in shared memory, unless their indices prove too scattered.
#include "core/cuda/early.cuh"
#include "core/cuda/memory.cuh"
#include "pool/cuda/grid.cuh"
#include "pool/cuda/slabs.cuh"
#include "pool/cuda/unpool_tiles.cuh"

namespace cull::pool {
namespace {

using Claim = uint32_t;  // one more than the claimant's number, or 0

// The steps through a dense tensor, in the problem's layout.
struct Order {
  int64_t batch_step, channel_step, position_step;

  template <class Int>
  static Order of(const ProblemOf<Int>& problem, int64_t plane) {
    return {problem.channels * plane, problem.channels_last ? 1 : plane,
            problem.channels_last ? problem.channels : 1};
  }

  [[nodiscard]] __device__ int64_t number(int64_t item, int64_t channel, int64_t position) const {
    return item * batch_step + channel * channel_step + position * position_step;
  }
};

// Whether an element's number in that order is its place in memory.
bool is_dense(const Slab& slab, const Operand& operand, Plane plane) {
  const Order order =
      Order::of(slab, plane == Plane::kFull ? slab.full_plane() : slab.pooled_plane());
  const int bytes = size_of(slab.dtype);
  return (slab.batch == 1 || operand.batch_stride == order.batch_step * bytes) &&
         (slab.channels == 1 || operand.channel_stride == order.channel_step * bytes) &&
         slab.is_linear(operand.stride, order.position_step * bytes, plane);
}

// The claims of a problem's planes, laid out as its output is.
struct Claims {
  Claim* table;
  const int* wanted;  // if given, the kernels do nothing while *wanted is 0
  Order of_output, of_claimants;

  // Waits for the kernels before. Gives false if this one has nothing to do.
  [[nodiscard]] __device__ bool start() const {
    let_next_kernel_start();
    await_earlier_kernels();
    return wanted == nullptr || *wanted != 0;
  }

  template <class Int>
  [[nodiscard]] __device__ Claim& at(Int item, Int channel, int64_t position) const {
    return table[of_output.number(item, channel, position)];
  }
};

__global__ void __launch_bounds__(kBlockSize) clear_claims(const Claims claims, int64_t count) {
  if (!claims.start()) return;
  constexpr int kInVector = kVectorBytes / sizeof(Claim);
  const int64_t vectors = count / kInVector;
  for (int64_t i = thread_number(); i < vectors; i += gridDim.x * kBlockSize) {
    reinterpret_cast<uint4*>(claims.table)[i] = {};
  }
  if (thread_number() < count % kInVector) claims.table[count - 1 - thread_number()] = 0;
}

template <class Int>
__global__ void __launch_bounds__(kBlockSize)
    claim_places(const __grid_constant__ ProblemOf<Int> problem,
                 const __grid_constant__ Grid<Int> grid, const Claims claims) {
  if (!claims.start()) return;
  for_each_place(grid, [&](const Place<Int>& at) {
    const int64_t index = problem.read_index(address_of(problem.indices, at));
    if (index < 0 || index >= problem.full_plane()) return;
    const Int position =
        (at.slice * problem.axes[kHeight].output() + at.row) * problem.axes[kWidth].output() +
        at.column;
    const int64_t number = claims.of_claimants.number(at.item, at.channel, position);
    atomicMax(&claims.at(at.item, at.channel, index), static_cast<Claim>(number) + 1);
  });
}

// A claimant's number is its place in `source`.
template <class Bits>
__global__ void __launch_bounds__(kBlockSize)
    fetch_claimed_densely(const Bits* source, Bits* target, int count, const Claims claims) {
  if (!claims.start()) return;
  constexpr uint32_t kInBlock = kUnpooledInFlight * kBlockSize;
  for (uint32_t first = blockIdx.x * kInBlock + threadIdx.x; first < count;
       first += gridDim.x * kInBlock) {
    Claim claimed[kUnpooledInFlight];
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i) {
      claimed[i] = claims.table[lesser<uint32_t>(first + i * kBlockSize, count - 1)];
    }
    Bits values[kUnpooledInFlight];
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i)
      values[i] = claimed[i] == 0 ? 0 : source[claimed[i] - 1];
#pragma unroll
    for (int i = 0; i < kUnpooledInFlight; ++i) {
      if (first + i * kBlockSize < count) target[first + i * kBlockSize] = values[i];
    }
  }
}

// A claimant's number is its position in its plane.
template <class Bits, class Int>
__global__ void __launch_bounds__(kBlockSize)
    fetch_claimed(const __grid_constant__ ProblemOf<Int> problem,
                  const __grid_constant__ Grid<Int> grid, const Claims claims) {
  if (!claims.start()) return;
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
void unpool_by_table(const CudaDevice& device, const ProblemOf<Int>& part, Claim* table,
                     const int* wanted, cudaStream_t stream) {
  const int64_t standby = device.tuning(kTunings).standby_blocks * device.multiprocessors();
  const auto blocks_for = [&](int64_t items, bool few) {
    const int64_t blocks = strided_blocks(ceil_div(items, kBlockSize));
    return few ? std::min(blocks, standby) : blocks;
  };
  const bool on_call = wanted != nullptr;
  bool dense = false;
  if constexpr (std::is_same_v<ProblemOf<Int>, Slab>) {
    dense = is_dense(part, part.full, Plane::kFull) && is_dense(part, part.pooled, Plane::kPooled);
  }
  const Claims claims{table, wanted, Order::of(part, part.full_plane()),
                      dense ? Order::of(part, part.pooled_plane()) : Order{0, 0, 1}};
  const int64_t count = count_claims(part);
  const Grid<Int> pooled = pooled_grid(part);
  launch(clear_claims, blocks_for(ceil_div(count * sizeof(Claim), kVectorBytes), true), kBlockSize,
         0, stream, claims, count);
  launch_early(device, claim_places<Int>, blocks_for(pooled.size(), on_call), kBlockSize, 0, stream,
               part, pooled, claims);
  if (dense) {
    return launch_early(device, fetch_claimed_densely<Bits>,
                        blocks_for(ceil_div(count, kUnpooledInFlight), on_call), kBlockSize, 0,
                        stream, reinterpret_cast<const Bits*>(part.pooled.data),
                        reinterpret_cast<Bits*>(part.full.data), static_cast<int>(count), claims);
  }
  const Grid<Int> full(part, 1, part.axes[kDepth].input(),
                       ceil_div(part.axes[kHeight].input(), kUnpooledInFlight),
                       part.axes[kWidth].input());
  launch_early(device, fetch_claimed<Bits, Int>, blocks_for(full.size(), on_call), kBlockSize, 0,
               stream, part, full, claims);
}

}  // namespace

size_t cuda_workspace_size(const Device& device, const Unpooling& problem) {
  return measure<Memory>(device, problem);
}

void run_cuda(const Device& device, const Unpooling& problem, Workspace workspace, void* stream) {
  const auto& gpu = static_cast<const CudaDevice&>(device);
  const Tuning& tuning = gpu.tuning(kTunings);
  const TileInputs inputs = inputs_for_tiles(problem, tuning);
  with_memory<Memory>(device, problem, workspace, stream, [&](const Memory& memory, auto queue) {
    for_each_part(problem, [&]<class Int, class Bits>(const ProblemOf<Int>& part, Bits) {
      const int* wanted = nullptr;
      if constexpr (std::is_same_v<ProblemOf<Int>, Slab>) {
        if (inputs != TileInputs::kNone) {
          const bool large = has_large_planes(part, tuning),
                     strided = inputs == TileInputs::kStrided;
          if (large && !strided && try_wide_tiles<Bits>(gpu, part, queue)) return;
          (strided ? launch_unpool_tiles<Bits, true>
                   : launch_unpool_tiles<Bits, false>)(gpu, part, memory.gave_up,
                                                       reinterpret_cast<Stretch*>(memory.table),
                                                       queue);
          if (!large) return;
          wanted = memory.gave_up;
        }
      }
      unpool_by_table<Bits>(gpu, part, memory.table, wanted, queue);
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
