// A thread works on several channels at once, its lanes, so that they share its arithmetic on
// windows. They are packed into one vector in memory, or else read one by one.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "pool/pool.h"

namespace cull::pool {

inline constexpr int kBlockSize = 256;
inline constexpr int kVectorBytes = 16;

template <class T, int kCount>
struct Pack {
  T lane[kCount];
};

// The widest type in which that many bytes can be moved.
template <size_t kBytes>
using Word = std::conditional_t<
    kBytes % 16 == 0, uint4,
    std::conditional_t<kBytes % 8 == 0, uint2,
                       std::conditional_t<kBytes % 4 == 0, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <class Value>
using Words = Pack<Word<sizeof(Value)>, sizeof(Value) / sizeof(Word<sizeof(Value)>)>;

template <class Value>
__device__ __forceinline__ Value load_aligned(const char* address) {
  return bit_cast<Value>(*reinterpret_cast<const Words<Value>*>(address));
}

template <class Value>
__device__ __forceinline__ void store_aligned(char* address, const Value& value) {
  *reinterpret_cast<Words<Value>*>(address) = bit_cast<Words<Value>>(value);
}

// For a stride that fits an int. The compiler would make three instructions of this one, and keep
// the products in registers.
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

// One lane counts as packed.
template <int kLanes, bool kPacked, class Int = int>
class Lanes {
 public:
  static constexpr int kCount = kLanes;
  static constexpr bool kArePacked = kPacked;

  __device__ Lanes(Int first_channel, Int channels)
      : last_(lesser<Int>(channels - first_channel, kLanes) - 1) {}

  // Lanes past the last channel repeat it.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ Pack<T, kLanes> load(const Operand& operand,
                                                                char* address) const {
    if constexpr (kPacked) {
      return load_aligned<Pack<T, kLanes>>(address);
    } else {
      Pack<T, kLanes> pack;
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        pack.lane[i] = load_aligned<T>(lane_at(operand, address, i));
      }
      return pack;
    }
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, char* address,
                                        const Pack<T, kLanes>& pack) const {
    if constexpr (kPacked) {
      store_aligned(address, pack);
    } else {
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        if (i <= last_) store_aligned(lane_at(operand, address, i), pack.lane[i]);
      }
    }
  }

 private:
  __device__ __forceinline__ char* lane_at(const Operand& operand, char* address, int lane) const {
    return lane == 0 ? address : advance(address, lesser<Int>(lane, last_), operand.channel_stride);
  }

  Int last_;
};

// Whether every tensor holds each run of that many channels as an aligned vector.
template <class Int>
bool can_pack(const ProblemOf<Int>& problem, int lanes) {
  const auto packs = [lanes](const Operand& operand, int element_bytes) {
    const uint64_t all_steps = reinterpret_cast<uintptr_t>(operand.data) | operand.batch_stride |
                               operand.stride[kDepth] | operand.stride[kHeight] |
                               operand.stride[kWidth];
    return operand.channel_stride == element_bytes &&
           all_steps % std::min(kVectorBytes, lanes * element_bytes) == 0;
  };
  const int bytes = size_of(problem.dtype);
  return problem.channels % lanes == 0 && packs(problem.full, bytes) &&
         packs(problem.pooled, bytes) &&
         (!problem.indices || packs(problem.indices, problem.int64_indices ? 8 : 4));
}

// Calls body with a value of the type. Body must take every float type.
template <class Body>
void with_float_type(Dtype dtype, const Body& body) {
  switch (dtype) {
    case Dtype::kFloat16: return body(__half{});
    case Dtype::kBfloat16: return body(__nv_bfloat16{});
    case Dtype::kFloat32: return body(float{});
    default: return body(double{});
  }
}

template <class Body>
void with_any_type(Dtype dtype, const Body& body) {
  if (dtype == Dtype::kInt8) return body(int8_t{});
  if (dtype == Dtype::kUint8) return body(uint8_t{});
  with_float_type(dtype, body);
}

// What sums are kept in.
template <class T>
using RealOf = std::conditional_t<sizeof(T) == 8, double, float>;

// How many lanes of sums or indices suit a thread.
template <class T>
inline constexpr int kWideLanes = kVectorBytes / sizeof(RealOf<T>);

}  // namespace cull::pool
