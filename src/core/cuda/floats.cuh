// Loads and stores of floats whose type a kernel is compiled for. They round as core/half.h does.
#pragma once

#include "core/cuda/access.cuh"
#include "core/dtype.h"

namespace cull {

__device__ __forceinline__ float widen(__half value) { return __half2float(value); }
__device__ __forceinline__ float widen(__nv_bfloat16 value) { return __bfloat162float(value); }
__device__ __forceinline__ float widen(float value) { return value; }
__device__ __forceinline__ double widen(double value) { return value; }

template <class T>
__device__ __forceinline__ T narrow(RealOf<T> value) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half_rn(value);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __float2bfloat16_rn(value);
  } else {
    return value;
  }
}

// The most elements that one instruction moves.
template <class T>
inline constexpr int kPacketSize = kVectorBytes / sizeof(T);

template <class T>
using Packet = Pack<T, kPacketSize<T>>;

// For memory that no thread writes.
template <class T>
__device__ __forceinline__ T read(const char* address) {
  return __ldg(reinterpret_cast<const T*>(address));
}

template <class T>
__device__ __forceinline__ Packet<T> read_packet(const char* address) {
  return bit_cast<Packet<T>>(read<uint4>(address));
}

// Whether a tensor's elements along that axis can be moved as packets of that many bytes.
template <class View>
bool has_packets(const View& view, int axis, int64_t size, int64_t packet_bytes = kVectorBytes) {
  const int64_t bytes = size_of(view.dtype);
  auto offsets = reinterpret_cast<intptr_t>(view.data) | size * bytes;
  for (const int64_t& stride : view.stride) offsets |= &stride == &view.stride[axis] ? 0 : stride;
  return view.stride[axis] == bytes && offsets % packet_bytes == 0;
}

template <class Body>
void with_float_type(Dtype dtype, const Body& body) {
  with_type<float, __half, __nv_bfloat16, double>(dtype, body);
}

}  // namespace cull
