// Pooling on the CPU, with threads across lines of windows.
#include "core/cpu/simd.h"
#include "pool/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/forward.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "pool/cpu/forward-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

template <class Fold>
void fold_lines(const CpuDevice& cpu, const Problem& problem) {
  const Tiling tiling(problem);
  cpu.parallel_for(tiling.tasks, useful_threads(problem), [&](int64_t first, int64_t end) {
    LinePooler<Fold>(problem, tiling).run(first, end);
  });
}

template <class T>
void find_maxima(const CpuDevice& cpu, const Problem& problem) {
  if (!problem.indices) return fold_lines<MaxFold<T>>(cpu, problem);
  if (problem.full_plane() > UINT32_MAX) return fold_lines<ArgMaxFold<T, true>>(cpu, problem);
  fold_lines<ArgMaxFold<T, sizeof(T) == 8>>(cpu, problem);
}

void pool_lines(const CpuDevice& cpu, const Problem& problem) {
  if (problem.dtype == Dtype::kInt8) return find_maxima<int8_t>(cpu, problem);
  if (problem.dtype == Dtype::kUint8) return find_maxima<uint8_t>(cpu, problem);
  with_host_float(problem.dtype, [&]<class T>(T) {
    problem.average ? fold_lines<SumFold<T>>(cpu, problem) : find_maxima<T>(cpu, problem);
  });
}

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

void run_cpu(const Device& device, const Pooling& pooling) {
  const Problem& problem = pooling;
  const auto& cpu = static_cast<const CpuDevice&>(device);
  CULL_FOR_ISA(cpu.isa(), pool_lines)
  (cpu, problem.channels_last ? problem : with_whole_axes_joined(problem));
}

}  // namespace cull::pool
#endif
