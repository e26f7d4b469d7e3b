// Compiled once for each SIMD target.
#if defined(CULL_CORE_CPU_MASK_BITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_CORE_CPU_MASK_BITS_INL_H
#undef CULL_CORE_CPU_MASK_BITS_INL_H
#else
#define CULL_CORE_CPU_MASK_BITS_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cull::simd::HWY_NAMESPACE {

// A bit for each of up to 16 lanes. Only the bytes that were stored are read, as a wider load
// would stall until the store retires.
template <class Tag, class Mask>
HWY_INLINE uint64_t mask_bits(Tag tag, Mask mask) {
  uint8_t bytes[8];
  const size_t stored = hwy::HWY_NAMESPACE::StoreMaskBits(tag, mask, bytes);
  return stored == 1 ? bytes[0] : bytes[0] | bytes[1] << 8;
}

}  // namespace cull::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
