// Compiles only if the flags give Highway the static target BASELINE, and code for each ISA above
// it, into which the shared arithmetic can be inlined.
#include "core/cpu/simd.h"
#include "core/portable.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/install/baseline.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "core/cpu/mask_bits-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// NOLINTNEXTLINE(misc-use-internal-linkage): or no code would be generated
int first_positive(const float* values) {
  const hn::ScalableTag<float> tag;
  return lowest_bit(mask_bits(tag, hn::Gt(hn::LoadU(tag, values), hn::Zero(tag))));
}

}  // namespace cull::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
// The targets with higher bits than SSSE3: SSE2, or one without vectors.
#define PLAIN (-2 * HWY_SSSE3)

static_assert((HWY_STATIC_TARGET & (BASELINE)) != 0);
#ifdef __x86_64__
static_assert((HWY_TARGETS & HWY_AVX3) != 0);
static_assert((HWY_TARGETS & HWY_AVX2) != 0 || HWY_STATIC_TARGET == HWY_AVX3);
#endif
#endif
