// A thread works on a group of channels at once, so that they share its arithmetic on windows. The
// group is packed into one vector in memory, or else is read one channel at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/cuda/access.cuh"
#include "pool/cuda/tuning.cuh"
#include "pool/pool.h"

namespace cull::pool {

// The stride must fit an int. From C++ the compiler would make three instructions, and keep the
// products in registers.
__device__ __forceinline__ char* advance(char* address, int steps, int64_t stride) {
#ifdef __CUDA_ARCH__
  asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(steps), "r"(static_cast<int>(stride)));
  __builtin_assume(__isGlobal(address));
  return address;
#else
  return address + steps * stride;
#endif
}

__device__ __forceinline__ char* advance(char* address, int64_t steps, int64_t stride) {
  return address + steps * stride;
}

// A group of one channel counts as packed.
template <int kChannels, bool kPacked, class Int = int>
class ChannelGroup {
 public:
  static constexpr int kCount = kChannels;
  static constexpr bool kIsPacked = kPacked;

  __device__ ChannelGroup(Int first_channel, Int channels)
      : last_(lesser<Int>(channels - first_channel, kChannels) - 1) {}

  // A group that reaches past the last channel repeats that channel.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ Pack<T, kChannels> load(const Operand& operand,
                                                                   char* address) const {
    if constexpr (kPacked) {
      return load_aligned<Pack<T, kChannels>>(address);
    } else {
      Pack<T, kChannels> pack;
#pragma unroll
      for (int i = 0; i < kChannels; ++i) {
        pack.element[i] = load_aligned<T>(channel_at(operand, address, i));
      }
      return pack;
    }
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, char* address,
                                        const Pack<T, kChannels>& pack) const {
    if constexpr (kPacked) {
      store_aligned(address, pack);
    } else {
#pragma unroll
      for (int i = 0; i < kChannels; ++i) {
        if (i <= last_) store_aligned(channel_at(operand, address, i), pack.element[i]);
      }
    }
  }

 private:
  __device__ __forceinline__ char* channel_at(const Operand& operand, char* address,
                                              int channel) const {
    return channel == 0 ? address
                        : advance(address, lesser<Int>(channel, last_), operand.channel_stride);
  }

  Int last_;
};

// Whether every tensor holds each run of that many channels as an aligned vector.
template <class Int>
bool can_pack(const ProblemOf<Int>& problem, int channels) {
  const auto packs = [channels](const Operand& operand, int element_bytes) {
    const uint64_t all_steps = reinterpret_cast<uintptr_t>(operand.data) | operand.batch_stride |
                               operand.stride[kDepth] | operand.stride[kHeight] |
                               operand.stride[kWidth];
    return operand.channel_stride == element_bytes &&
           all_steps % std::min(kVectorBytes, channels * element_bytes) == 0;
  };
  const int bytes = size_of(problem.dtype);
  return problem.channels % channels == 0 && packs(problem.full, bytes) &&
         packs(problem.pooled, bytes) &&
         (!problem.indices || packs(problem.indices, problem.int64_indices ? 8 : 4));
}

// Calls body with a value of the dtype's type: a float, or one of the Others.
template <class... Others, class Body>
void with_float_or(Dtype dtype, const Body& body) {
  with_type<__half, __nv_bfloat16, float, double, Others...>(dtype, body);
}

// How many channels of sums or indices suit a thread.
template <class T>
inline constexpr int kWideChannels = kVectorBytes / sizeof(RealOf<T>);

}  // namespace cull::pool
