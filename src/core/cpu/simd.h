// Include before Highway. Sets Highway up to work from its headers alone, without libhwy.
#pragma once

#include "core/cpu/device.h"

#define HWY_IS_DEBUG_BUILD 0
#define HWY_DISABLE_PCLMUL_AES

#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_BASELINE_TARGETS))
#define CULL_FOR_ISA(isa, function)                          \
  ((isa) == ::cull::Isa::kAvx512 ? HWY_CHOOSE_AVX3(function) \
   : (isa) == ::cull::Isa::kAvx2 ? HWY_CHOOSE_AVX2(function) \
                                 : &HWY_STATIC_DISPATCH(function))
#else
#define HWY_COMPILE_ONLY_STATIC
#define CULL_FOR_ISA(isa, function) (&HWY_STATIC_DISPATCH(function))
#endif
