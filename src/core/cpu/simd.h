// Include before Highway. Sets Highway up to work from its headers alone, without libhwy, and with
// the same few targets whatever -march says.
#pragma once

#include "core/cpu/device.h"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "cullkit needs exact arithmetic, but a fast-math flag came after its own -fno-fast-math"
#endif

#define HWY_IS_DEBUG_BUILD 0
#define HWY_DISABLE_PCLMUL_AES

#ifdef __x86_64__
// -march would make one of these the baseline. Those past AVX3, which have lower bits, add nothing
// that the kernels use, and the other two could change the order of a sum.
#define HWY_DISABLED_TARGETS ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3)
// Targets below the baseline are null, and no CpuDevice has such an `isa`.
#define CULL_FOR_ISA(isa, function)                          \
  ((isa) == ::cull::Isa::kAvx512 ? HWY_CHOOSE_AVX3(function) \
   : (isa) == ::cull::Isa::kAvx2 ? HWY_CHOOSE_AVX2(function) \
                                 : &HWY_STATIC_DISPATCH(function))
#else
#ifdef __aarch64__
// The kernels use NEON, since with SVE the order of a sum would follow the processor's vector
// length. The compiler still uses SVE for plain loops.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
// Turns off Highway's target pragmas, which would overrule -march and so prevent inlining.
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif
#define HWY_COMPILE_ONLY_STATIC
#define CULL_FOR_ISA(isa, function) (&HWY_STATIC_DISPATCH(function))
#endif
