// Vectors of floats in the type that they are computed in. Compiled once for each SIMD target.
#if defined(CULL_CORE_CPU_REALS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_CORE_CPU_REALS_INL_H
#undef CULL_CORE_CPU_REALS_INL_H
#else
#define CULL_CORE_CPU_REALS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "core/cpu/floats.h"

HWY_BEFORE_NAMESPACE();
namespace cull::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::CappedTag<Real, 32 / sizeof(Real)>;

template <class Real>
using Vector = hn::Vec<Tag<Real>>;

template <class Real>
inline constexpr int64_t kLanes = hn::MaxLanes(Tag<Real>());

// These two are calls, since a copy at every use would take longer to compile than it saves.
HWY_NOINLINE inline Vector<float> widen_halves(const uint16_t* halves) {
  float values[kLanes<float>];
  for (int64_t i = 0; i < kLanes<float>; ++i) values[i] = widen_half(halves[i]);
  return hn::LoadU(Tag<float>(), values);
}

HWY_NOINLINE inline void store_halves(Vector<float> run, uint16_t* halves) {
  float values[kLanes<float>];
  hn::StoreU(run, Tag<float>(), values);
  for (int64_t i = 0; i < kLanes<float>; ++i) halves[i] = narrow_to_half(values[i]);
}

// A vector of neighbouring elements.
template <class T>
HWY_INLINE Vector<RealOf<T>> load_reals(const char* first) {
  const Tag<RealOf<T>> tag;
  const auto* const halves = reinterpret_cast<const uint16_t*>(first);
  if constexpr (std::is_floating_point_v<T>) {
    return hn::LoadU(tag, reinterpret_cast<const T*>(first));
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    const hn::RebindToUnsigned<decltype(tag)> words;
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, decltype(tag)>(), halves);
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(words, bits)));
  } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return Vector<float>{
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves)))};
#else
    return widen_halves(halves);
#endif
  }
}

template <class T>
HWY_INLINE void store_reals(Vector<RealOf<T>> run, char* first) {
  const Tag<RealOf<T>> tag;
  auto* const halves = reinterpret_cast<uint16_t*>(first);
  if constexpr (std::is_floating_point_v<T>) {
    hn::StoreU(run, tag, reinterpret_cast<T*>(first));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  } else if constexpr (std::is_same_v<T, Half>) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves),
                     _mm256_cvtps_ph(run.raw, _MM_FROUND_TO_NEAREST_INT));
#endif
  } else if constexpr (std::is_same_v<T, Bfloat>) {
    // As narrow_to_bfloat does. With the sign carried down, the packing does not saturate.
    const hn::RebindToSigned<decltype(tag)> words;
    const auto bits = hn::BitCast(words, run);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), odd));
    const auto is_number = hn::RebindMask(words, hn::Eq(run, run));
    const hn::Rebind<int16_t, decltype(tag)> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElse(is_number, rounded, hn::Set(words, 0x7fc0))),
               narrow, reinterpret_cast<int16_t*>(halves));
  } else {
    store_halves(run, halves);
  }
}

// Fills `count` neighbouring elements from make(i), the vector that starts at i. The last vector
// overlaps the one before it.
template <class T, class Make>
HWY_INLINE void write_reals(char* first, int64_t count, const Make& make) {
  constexpr int64_t kCount = kLanes<RealOf<T>>;
  T few[kCount];
  char* const target = count < kCount ? reinterpret_cast<char*>(few) : first;
  const int64_t last = std::max<int64_t>(count - kCount, 0);
  for (int64_t i = 0; i < last; i += kCount) store_reals<T>(make(i), target + i * sizeof(T));
  store_reals<T>(make(last), target + last * sizeof(T));
  if (count < kCount) std::memcpy(first, few, count * sizeof(T));
}

}  // namespace cull::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
