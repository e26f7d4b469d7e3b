// The backward pass of max pooling where many windows share an input. A block holds the sums of a
// brick of inputs in shared memory, and stages the windows that reach it, some rows at a time. Each
// window marks its row at its index. One thread for each marked input then searches only those
// rows, in order.
#pragma once

#include "core/cuda/bits.cuh"
#include "core/cuda/warp.cuh"
#include "pool/cuda/brick_plan.cuh"
#include "pool/cuda/gradients.cuh"

namespace cull::pool {

template <class Real>
struct alignas(2 * sizeof(Real)) StagedWindow {
  Real gradient;
  int cell;  // -1 if the index is not in the brick
};

template <class Real>
struct BrickMemory {
  static constexpr int kStaged = kBrickPasses<Real> * kBlockSize;

  StagedWindow<Real> staged[kStaged];
  int2 rows_ahead[kMostStagedRows];  // where each lies among the indices and the gradients
  uint16_t marked[kStaged];          // cells, in any order
  int marked_so_far;
  // Each cell's sum follows, and then each cell's marks: a bit for each run of staged rows.
};

// Keeps a value in a register. The compiler would rather work it out anew in each branch, which
// here doubles the instructions. Call from the whole warp.
__device__ __forceinline__ uint32_t kept(uint32_t value) {
  return __shfl_xor_sync(kAllLanes, value, blockIdx.y);  // 0, unknown to the compiler
}

template <class T>
__device__ __forceinline__ T* kept(T* in_shared_memory) {
  return static_cast<T*>(
      __cvta_shared_to_generic(kept(__cvta_generic_to_shared(in_shared_memory))));
}

template <int kCount, class Real>
__device__ __forceinline__ void add_staged(Real& sum, const StagedWindow<Real>* staged, int cell) {
  StagedWindow<Real> windows[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) windows[i] = staged[i];
#pragma unroll
  for (const StagedWindow<Real>& window : windows) {
    if (window.cell == cell) sum += window.gradient;
  }
}

// `staged` is where the search begins in the first row. Runs are marked from the highest bit down,
// which is found in one instruction, and a run ahead.
template <class Real>
__device__ __forceinline__ void add_marked_rows(Real& sum, const Bricks& bricks,
                                                const StagedWindow<Real>* staged, int cell,
                                                uint32_t marks) {
  const auto for_each_row = [&](const auto& add_row) {
    int run = leading_zeros(marks);
#pragma unroll 1
    do {
      const StagedWindow<Real>* first = staged + run * (bricks.line << bricks.log_run);
      marks ^= kFirstRowMark >> run;
      run = leading_zeros(marks);
      int left = 1 << bricks.log_run;
#pragma unroll 1
      do {
        add_row(first);
        first += bricks.line;
      } while (--left > 0);
    } while (marks != 0);
  };
  if (bricks.searched == kSearchStep) {
    for_each_row([&](auto* first) { add_staged<kSearchStep>(sum, first, cell); });
  } else if (bricks.searched == 2 * kSearchStep) {
    for_each_row([&](auto* first) { add_staged<2 * kSearchStep>(sum, first, cell); });
  } else {
    for_each_row([&](auto* first) {
      add_staged<3 * kSearchStep>(sum, first, cell);
#pragma unroll 1
      for (int i = 3 * kSearchStep; i < bricks.searched; i += kSearchStep) {
        add_staged<kSearchStep>(sum, first + i, cell);
      }
    });
  }
}

template <class T>
__global__ void __launch_bounds__(kBlockSize, resident_blocks(kBrickResidentBlocks))
    scatter_in_bricks(const __grid_constant__ Slab slab, const __grid_constant__ Bricks bricks) {
  using Real = RealOf<T>;
  constexpr int kPasses = kBrickPasses<Real>;
  extern __shared__ uint4 brick_storage[];
  auto& shared = *reinterpret_cast<BrickMemory<Real>*>(brick_storage);
  auto* const sums = reinterpret_cast<Real*>(&shared + 1);
  auto* const marks = reinterpret_cast<uint32_t*>(sums + bricks.cells.size());

  Place<int> corner = bricks.all.place(blockIdx.x);
  corner.slice *= bricks.size[kDepth];
  corner.row *= bricks.size[kHeight];
  corner.column *= bricks.size[kWidth];
  const int first[] = {corner.slice, corner.row, corner.column};
  int size[kSpatialAxes];
  Range<int> reaching[kSpatialAxes];
#pragma unroll
  for (int i = 0; i < kSpatialAxes; ++i) {
    size[i] = lesser(bricks.size[i], slab.axes[i].input() - first[i]);
    reaching[i] = slab.axes[i].reaching(first[i], first[i] + size[i] - 1);
  }
  const int rows_in_slice = reaching[kHeight].end - reaching[kHeight].first;
  const int rows = (reaching[kDepth].end - reaching[kDepth].first) * greater(rows_in_slice, 0);

  int channel = threadIdx.x;
  const int inner_channel = take_digit(channel, bricks.inner_channels);
  const int column = take_digit(channel, bricks.across);
  const int own_row = kept(take_digit(channel, bricks.rows_in_pass));
  const bool has_slots = channel < bricks.outer_channels;
  channel += inner_channel;
  const Place<int> own{corner.item, corner.channel + channel, reaching[kDepth].first,
                       reaching[kHeight].first, reaching[kWidth].first + column};
  const bool has_windows =
      has_slots && own.channel < slab.channels && own.column < reaching[kWidth].end;
  char* const first_index = address_of(slab.indices, own);
  char* const first_gradient = address_of(slab.pooled, own);
  const uint32_t corner_index =
      kept(static_cast<uint32_t>(slab.first_index(own.item, own.channel)) +
           slab.position(corner.slice, corner.row, corner.column));
  const int pass = bricks.rows_in_pass.value();

  const int own_rows = kept(has_windows ? bricks.staged_rows : 0);
  uint32_t indices[kPasses];
  T gradients[kPasses] = {};
  // The block's last threads do this, as they are the least likely to search.
  const auto locate_from = [&](int first_row) {
    const int own_place = kBlockSize - 1 - threadIdx.x;
    if (own_place >= lesser(bricks.staged_rows, rows - first_row)) return;
    const uint32_t number = first_row + own_place;
    const uint32_t slice = number / rows_in_slice, row = number % rows_in_slice;
    const auto offset_in = [&](const Operand& operand) {
      return static_cast<int>(slice * operand.stride[kDepth] + row * operand.stride[kHeight]);
    };
    shared.rows_ahead[own_place] = {offset_in(slab.indices), offset_in(slab.pooled)};
  };
  const auto load_from = [&](int first_row) {
    const int end = lesser(own_rows, rows - first_row);
#pragma unroll
    for (int i = 0; i < kPasses; ++i) {
      const int row = own_row + i * pass;
      indices[i] = corner_index - 1;
      if (row < end) {
        const int2 offsets = shared.rows_ahead[row];
        indices[i] = load_aligned<uint32_t>(first_index + offsets.x);
        gradients[i] = load_aligned<T>(first_gradient + offsets.y);
      }
    }
  };
#pragma unroll 1
  for (int i = threadIdx.x; i < bricks.cells.size(); i += kBlockSize) sums[i] = 0, marks[i] = 0;
  if (threadIdx.x == 0) shared.marked_so_far = 0;

  // A thread without windows writes to a spare slot, which saves a branch.
  const int slots_in_pass = kept(has_slots ? pass * bricks.line : 0);
  auto* const slots = kept(
      shared.staged + (has_slots ? own_row * bricks.line + channel * bricks.across.value() + column
                                 : (kPasses - 1) * pass * bricks.line + threadIdx.x));
  const bool follows = kept(column > 0 && threadIdx.x % kWarpSize >= bricks.inner_channels.value());
  const int first_cell = kept(channel * bricks.channel_step);
  int marked_before = 0;
  // A round stages the rows that the one before it loaded.
#pragma unroll 1
  for (int first_row = -bricks.staged_rows;; first_row += bricks.staged_rows) {
    locate_from(first_row + bricks.staged_rows);
    __syncthreads();
    if (first_row >= rows) break;
    if (first_row >= 0) {
      uint32_t earlier_marks[kPasses];
#pragma unroll
      for (int i = 0; i < kPasses; ++i) {
        earlier_marks[i] = 1;
        int z = lesser<uint32_t>(indices[i] - corner_index, INT32_MAX);
        const int x = take_digit(z, slab.axes[kWidth].by_input);
        const int y = take_digit(z, slab.axes[kHeight].by_input);
        const bool inside = (z < size[kDepth]) & (y < size[kHeight]) & (x < size[kWidth]);
        const int cell = inside ? first_cell + bricks.cell_of(0, z, y, x) : -1;
        slots[i * slots_in_pass] = {static_cast<Real>(gradients[i]), cell};
        // Neighbours often have one index, and their atomics would take turns.
        const int before = __shfl_up_sync(kAllLanes, cell, bricks.inner_channels.value());
        if (inside & !(follows & (before == cell))) {
          earlier_marks[i] =
              atomicOr(&marks[cell], kFirstRowMark >> ((own_row + i * pass) >> bricks.log_run));
        }
      }
      uint32_t first_to_mark = 0;  // a bit for each pass
#pragma unroll
      for (int i = 0; i < kPasses; ++i) first_to_mark |= earlier_marks[i] == 0 ? 1U << i : 0;
      if (first_to_mark != 0) {
        int at = atomicAdd(&shared.marked_so_far, __popc(first_to_mark)) - marked_before;
#pragma unroll 1
        for (; first_to_mark != 0; first_to_mark &= first_to_mark - 1) {
          shared.marked[at++] = slots[(__ffs(first_to_mark) - 1) * slots_in_pass].cell;
        }
      }
    }
    if (first_row + bricks.staged_rows < rows) load_from(first_row + bricks.staged_rows);
    __syncthreads();

    const int marked = shared.marked_so_far - marked_before;
    marked_before += marked;
#pragma unroll 1
    for (int i = threadIdx.x; i < marked; i += kBlockSize) {
      const int cell = shared.marked[i];
      const Place<int> in_brick = bricks.cells.place(cell);
      const int x = corner.column + in_brick.column;
      const int across = bricks.across.value();
      const int from = lesser(slab.axes[kWidth].reaching(x, x).first - reaching[kWidth].first,
                              across - bricks.searched);
      Real sum = sums[cell];
      add_marked_rows(sum, bricks, shared.staged + in_brick.channel * across + from, cell,
                      marks[cell]);
      sums[cell] = sum;
      marks[cell] = 0;
    }
  }

  char* const origin = address_of(slab.full, corner);
  const int channels = slab.channels - corner.channel;
#pragma unroll 1
  for (int i = threadIdx.x; i < bricks.stacks.size(); i += kBlockSize) {
    Place<int> at = bricks.stacks.place(i);
    at.row *= kStackRows;
    if ((at.channel >= channels) | (at.slice >= size[kDepth]) | (at.column >= size[kWidth]))
      continue;
    const auto step = [&](int count, int64_t stride) {
      return count * static_cast<uint32_t>(stride);
    };
    const int offset =
        step(at.channel, slab.full.channel_stride) + step(at.slice, slab.full.stride[kDepth]) +
        step(at.row, slab.full.stride[kHeight]) + step(at.column, slab.full.stride[kWidth]);
    char* address = origin + offset;
    const Real* sum = sums + bricks.cell_of(at.channel, at.slice, at.row, at.column);
#pragma unroll
    for (int row = 0; row < kStackRows; ++row) {
      if (row < size[kHeight] - at.row) store_aligned(address, static_cast<T>(*sum));
      address += slab.full.stride[kHeight];
      sum += bricks.step[kHeight];
    }
  }
}

// Gives false if the slab has no plan.
template <class T>
bool try_bricks(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  using Real = RealOf<T>;
  constexpr size_t kCellBytes = sizeof(Real) + sizeof(uint32_t);
  const size_t room = std::min<size_t>(gpu.shared_bytes_per_block(), kBrickBytes);
  const std::optional<Bricks> bricks =
      plan_bricks(slab, (room - sizeof(BrickMemory<Real>)) / kCellBytes, kBrickPasses<Real>,
                  gpu.multiprocessors());
  if (!bricks) return false;
  const size_t bytes = sizeof(BrickMemory<Real>) + bricks->cells.size() * kCellBytes;
  gpu.allow_shared_bytes(scatter_in_bricks<T>, bytes);
  launch(scatter_in_bricks<T>, bricks->all.size(), kBlockSize, bytes, stream, slab, *bricks);
  return true;
}

}  // namespace cull::pool
