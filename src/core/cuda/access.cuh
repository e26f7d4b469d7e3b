// Loads and stores of several elements at once.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/portable.h"

namespace cull {

inline constexpr int kVectorBytes = 16;

template <class T, int kCount>
struct Pack {
  T element[kCount];
};

// The widest type in which that many bytes can be moved.
template <size_t kBytes>
using LoadUnit = std::conditional_t<
    kBytes % 16 == 0, uint4,
    std::conditional_t<kBytes % 8 == 0, uint2,
                       std::conditional_t<kBytes % 4 == 0, uint32_t,
                                          std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

template <class Value>
using LoadUnits = Pack<LoadUnit<sizeof(Value)>, sizeof(Value) / sizeof(LoadUnit<sizeof(Value)>)>;

template <class Value>
__device__ __forceinline__ Value load_aligned(const char* address) {
  return bit_cast<Value>(*reinterpret_cast<const LoadUnits<Value>*>(address));
}

template <class Value>
__device__ __forceinline__ void store_aligned(char* address, const Value& value) {
  *reinterpret_cast<LoadUnits<Value>*>(address) = bit_cast<LoadUnits<Value>>(value);
}

}  // namespace cull
