// Searches in a run of numbers. Compiled once for each SIMD target.
#if defined(CULL_CORE_CPU_RUNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CULL_CORE_CPU_RUNS_INL_H
#undef CULL_CORE_CPU_RUNS_INL_H
#else
#define CULL_CORE_CPU_RUNS_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <vector>

#include "core/cpu/mask_bits-inl.h"
#include "core/view.h"

HWY_BEFORE_NAMESPACE();
namespace cull::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
HWY_NOINLINE const Real* widened(const char* first, Dtype dtype, int64_t step, int64_t count,
                                 std::vector<Real>& spare) {
  spare.resize(count);
  Real* const HWY_RESTRICT values = spare.data();
  const auto* const HWY_RESTRICT halves = reinterpret_cast<const uint16_t*>(first);
  if (dtype == Dtype::kFloat16 && step == sizeof(uint16_t)) {
    for (int64_t i = 0; i < count; ++i) values[i] = widen_half(halves[i]);
  } else if (dtype == Dtype::kBfloat16 && step == sizeof(uint16_t)) {
    for (int64_t i = 0; i < count; ++i) values[i] = widen_bfloat(halves[i]);
  } else if (dtype == dtype_of(Real{})) {
    for (int64_t i = 0; i < count; ++i)
      values[i] = *reinterpret_cast<const Real*>(first + i * step);
  } else {
    const View run{const_cast<char*>(first), {step}, dtype};
    for (int64_t i = 0; i < count; ++i) values[i] = run.real<Real>(i);
  }
  return values;
}

// The floats as a plain array, which is `spare` if they have to be widened or gathered.
template <class Real>
HWY_INLINE const Real* dense(const char* first, Dtype dtype, int64_t step, int64_t count,
                             std::vector<Real>& spare) {
  if (dtype == dtype_of(Real{}) && (step == sizeof(Real) || count == 1)) {
    return reinterpret_cast<const Real*>(first);
  }
  return widened(first, dtype, step, count, spare);
}

// The highest that is not NaN, or else the type's lowest.
template <class T>
HWY_INLINE T peak_of(const T* values, int64_t count) {
  using Limits = std::numeric_limits<T>;
  T peak = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  int64_t i = 0;
  // Highway's emulated MaxOfLanes gives the lowest finite value for -infinity.
  if constexpr (Limits::has_infinity && HWY_TARGET != HWY_EMU128) {
    const hn::CappedTag<T, 8> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    const auto raised = [&](auto peaks, int64_t at) HWY_ATTR {
      const auto next = hn::LoadU(tag, values + at);
      return hn::IfThenElse(hn::Gt(next, peaks), next, peaks);
    };
    if (count >= lanes) {
      auto even = hn::Set(tag, peak);
      auto odd = raised(even, count - lanes);
      for (; i + 2 * lanes <= count; i += 2 * lanes) {
        even = raised(even, i), odd = raised(odd, i + lanes);
      }
      if (i + lanes <= count) even = raised(even, i);
      return hn::GetLane(hn::MaxOfLanes(tag, hn::Max(even, odd)));
    }
  }
  for (; i < count; ++i) peak = greater(values[i], peak);
  return peak;
}

// Calls visit(i) in order for each value that is not under `floor`, NaNs too. The visits may raise
// the floor, which takes effect within 64 values.
template <class Real, class Visit>
HWY_INLINE void for_each_not_under(const Real* values, int64_t count, const Real& floor,
                                   const Visit& visit) {
  const hn::CappedTag<Real, 16> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  for (int64_t first = 0; first < count; first += 64) {
    const int64_t size = lesser<int64_t>(count - first, 64);
    const auto floors = hn::Set(tag, floor);
    uint64_t under = 0;
    int64_t i = 0;
    for (; i + lanes <= size; i += lanes) {
      under |= mask_bits(tag, hn::Lt(hn::LoadU(tag, values + first + i), floors)) << i;
    }
    for (; i < size; ++i) under |= uint64_t{values[first + i] < floor} << i;
    for (uint64_t rest = ~under << (64 - size) >> (64 - size); rest != 0; rest &= rest - 1) {
      visit(first + lowest_bit(rest));
    }
  }
}

}  // namespace cull::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
