// Runs of a head's values as plain arrays. Compiled once for each SIMD target.
#if defined(CULL_DETECT_CPU_VALUES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_DETECT_CPU_VALUES_INL_H
#undef CULL_DETECT_CPU_VALUES_INL_H
#else
#define CULL_DETECT_CPU_VALUES_INL_H
#endif

#include "core/cpu/runs-inl.h"
#include "detect/head.h"

HWY_BEFORE_NAMESPACE();
namespace cull::detect::HWY_NAMESPACE {

using simd::HWY_NAMESPACE::for_each_not_under;
using simd::HWY_NAMESPACE::peak_of;

// The values as a plain array, which is `spare` if they have to be converted or gathered.
template <class Real>
HWY_INLINE const Real* dense(const Part& part, const char* first, int64_t step, int64_t count,
                             std::vector<Real>& spare) {
  if (part.scale == 0) return simd::HWY_NAMESPACE::dense(first, part.dtype, step, count, spare);
  spare.resize(count);
  Real* const HWY_RESTRICT values = spare.data();
  // With its top bit flipped, an int8 reads as a uint8 that is 128 more.
  const int flip = part.dtype == Dtype::kInt8 ? 128 : 0;
  const Part own = part;  // a copy, which the stores cannot alias
  for (int64_t i = 0; i < count; ++i) {
    values[i] = own.dequantised((static_cast<uint8_t>(first[i * step]) ^ flip) - flip);
  }
  return values;
}

}  // namespace cull::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
