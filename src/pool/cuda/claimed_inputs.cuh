// The backward pass of max pooling where few windows are large, so that few inputs are maxima. One
// kernel clears the result. In another, a thread takes a window and tries to claim the input at its
// index. The block then reads all the windows that reach its claimed inputs, some at a time, and
// one thread adds each input's gradients in order.
#pragma once

#include <bit>

#include "core/cuda/bits.cuh"
#include "pool/cuda/indexed_inputs.cuh"

namespace cull::pool {

// The windows that are read for an input: as many along each axis as can reach one.
struct Reach {
  Divisor along[kSpatialAxes];
  int windows;
  int log_longest_batch;
};

// The offsets are in bytes, and those of the index and the gradient are the reach's first.
struct alignas(16) Claim {
  int index_offset, gradient_offset;
  uint32_t index;
  int input_offset;
};

template <class T>
inline constexpr int kLogTerms = std::countr_zero(kClaimTermBytes / sizeof(T));

// An input whose sum is 0 may be claimed again, and is then written again with the same bits.
template <class T>
__device__ __forceinline__ bool try_to_claim(char* cleared_input) {
  using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
  return atomicCAS(reinterpret_cast<Bits*>(cleared_input), Bits{0}, Bits{1}) == 0;
}

// Gives false if the index is outside the plane, or if the window before along some axis has it
// too.
__device__ __forceinline__ bool propose_claim(const Compact& problem, const Reach& reach,
                                              const Spot& window, Claim& claim) {
  const char* const own = problem.indices.data + problem.indices.bytes.to(window);
  claim.index = load_aligned<uint32_t>(own);
  bool repeats = false;
#pragma unroll
  for (int i = 0; i < kSpatialAxes; ++i) {
    const bool follows = window.along[i] > 0;
    const int back = follows ? problem.indices.bytes.along[i] : 0;
    repeats |= follows & (load_aligned<uint32_t>(own - back) == claim.index);
  }
  const Spot input = input_at(problem, window, claim.index);
  if (repeats || !is_in_plane(problem, input)) return false;

  Spot first = window;
#pragma unroll
  for (int i = 0; i < kSpatialAxes; ++i) {
    const Axis<int>& axis = problem.axes[i];
    first.along[i] = lesser<int>(axis.reaching(input.along[i], input.along[i]).first,
                                 axis.output() - reach.along[i].value());
  }
  claim.index_offset = problem.indices.bytes.to(first);
  claim.gradient_offset = problem.pooled.bytes.to(first);
  claim.input_offset = problem.full.bytes.to(input);
  return true;
}

// It starts while clear_gradients runs, which writes no index.
template <class T>
__global__ void __launch_bounds__(kBlockSize, resident_blocks(kClaimResidentBlocks))
    sum_claimed_inputs(int windows, const __grid_constant__ Reach reach,
                       const __grid_constant__ Compact problem) {
  constexpr int kInVector = kVectorBytes / sizeof(T);
  using Vector = Pack<T, kInVector>;
  // A vector between one claim's terms and the next keeps them in different banks.
  __shared__ __align__(kVectorBytes) T terms[(1 << kLogTerms<T>)+kBlockSize * kInVector];
  __shared__ Claim claims[kBlockSize];
  __shared__ int claimed;
  if (threadIdx.x == 0) claimed = 0;
  __syncthreads();
  Claim own;
  const bool proposes =
      thread_number() < windows &&
      propose_claim(problem, reach, problem.spot<Plane::kPooled, true>(thread_number()), own);
  await_earlier_kernels();
  if (proposes && try_to_claim<T>(problem.full.data + own.input_offset)) {
    claims[atomicAdd(&claimed, 1)] = own;
  }
  __syncthreads();
  const int count = claimed;
  if (count == 0) return;

  const int log_batch =
      lesser(reach.log_longest_batch, kLogTerms<T> - bit_width(static_cast<uint32_t>(count - 1)));
  const int batch = 1 << log_batch, pitch = batch + kInVector;
  const int place = threadIdx.x & (batch - 1), claims_in_pass = kBlockSize >> log_batch;
  T sum = 0;
#pragma unroll 1
  for (int done = 0; done < reach.windows; done += batch) {
    const bool in_reach = done + place < reach.windows;
    Spot step{.along = {lesser(done + place, reach.windows - 1)}};
    step.along[kWidth] = take_digit(step.along[kDepth], reach.along[kWidth]);
    step.along[kHeight] = take_digit(step.along[kDepth], reach.along[kHeight]);
    const char* const first_index = problem.indices.data + problem.indices.bytes.to(step);
    const char* const first_gradient = problem.pooled.data + problem.pooled.bytes.to(step);
#pragma unroll 1
    for (int first = threadIdx.x >> log_batch; first < count;
         first += kClaimsInFlight * claims_in_pass) {
      uint32_t differences[kClaimsInFlight];
      T gradients[kClaimsInFlight];
#pragma unroll
      for (int i = 0; i < kClaimsInFlight; ++i) {
        const Claim claim = claims[lesser(first + i * claims_in_pass, count - 1)];
        differences[i] = load_aligned<uint32_t>(first_index + claim.index_offset) ^ claim.index;
        gradients[i] = load_aligned<T>(first_gradient + claim.gradient_offset);
      }
#pragma unroll
      for (int i = 0; i < kClaimsInFlight; ++i) {
        const int number = first + i * claims_in_pass;
        const T term = in_reach & (differences[i] == 0) ? gradients[i] : 0;
        if (number < count) terms[number * pitch + place] = term;
      }
    }
    __syncthreads();
    if (threadIdx.x < count) {
      const auto* const vectors = reinterpret_cast<const Vector*>(terms + threadIdx.x * pitch);
      const int length = lesser(batch, reach.windows - done);
#pragma unroll 4
      for (int i = 0; i * kInVector < length; ++i) {
        const auto vector = load_aligned<Vector>(reinterpret_cast<const char*>(vectors + i));
#pragma unroll
        for (const T term : vector.element) sum += term;
      }
    }
    __syncthreads();
  }
  if (threadIdx.x < count) store_aligned(problem.full.data + claims[threadIdx.x].input_offset, sum);
}

// Gives false if the slab, which must pass has_no_gaps, is not compact.
template <class T>
bool try_claims(const CudaDevice& gpu, const Slab& slab, cudaStream_t stream) {
  const std::optional<Compact> problem = compacted(slab);
  if (!problem) return false;
  const auto along = [&](int axis) { return Divisor(windows_reaching(slab.axes[axis], 1)); };
  const int64_t in_reach = windows_at_input(slab);
  const uint64_t longest_batch =
      std::clamp<int64_t>(in_reach, kVectorBytes / sizeof(T), kBlockSize);
  const Reach reach{.along = {along(kDepth), along(kHeight), along(kWidth)},
                    .windows = static_cast<int>(in_reach),
                    .log_longest_batch = static_cast<int>(std::bit_width(longest_batch - 1))};
  const auto windows = static_cast<int>(problem->planes * slab.pooled_plane());
  launch_clear(gpu, slab, stream);
  launch_early(gpu, sum_claimed_inputs<T>, ceil_div(windows, kBlockSize), kBlockSize, 0, stream,
               windows, reach, *problem);
  return true;
}

}  // namespace cull::pool
