// Pooling on the CPU, with threads across lines of windows.
#include "core/cpu/simd.h"
#include "pool/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/forward.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "pool/cpu/line_pooler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

template <class Pooler>
std::unique_ptr<LineWalk> make(const Problem& problem, const Tiling& tiling) {
  return std::make_unique<Pooler>(problem, tiling);
}

MakePooler choose_pooler(const Problem& problem) {
  MakePooler chosen = nullptr;
  if (problem.average) {
    with_host_float_or<>(problem.dtype,
                         [&]<class T>(T) { chosen = make<ValuePooler<SumFold<T>>>; });
  } else {
    with_host_float_or<int8_t, uint8_t>(problem.dtype, [&]<class T>(T) {
      chosen =
          problem.indices ? make<ArgMaxPooler<T, sizeof(T) == 8>> : make<ValuePooler<MaxFold<T>>>;
    });
  }
  return chosen;
}

#if HWY_TARGET == HWY_STATIC_TARGET
// 128-bit states do not vectorise, so one target serves planes of 2^32 elements or more.
MakePooler choose_pooler_of_huge_planes(const Problem& problem) {
  MakePooler chosen = nullptr;
  with_host_float_or<int8_t, uint8_t>(problem.dtype,
                                      [&]<class T>(T) { chosen = make<ArgMaxPooler<T, true>>; });
  return chosen;
}
#endif

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

void run_cpu(const Device& device, const Pooling& pooling) {
  const Problem problem =
      pooling.channels_last ? Problem(pooling) : with_whole_axes_joined(pooling);
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto choose = problem.indices && problem.full_plane() > UINT32_MAX
                          ? &HWY_STATIC_DISPATCH(choose_pooler_of_huge_planes)
                          : CULL_FOR_ISA(cpu.isa(), choose_pooler);
  const MakePooler make = choose(problem);
  const Tiling tiling(problem);
  cpu.parallel_for(tiling.tasks, useful_threads(problem),
                   [&](int64_t first, int64_t end) { make(problem, tiling)->run(first, end); });
}

}  // namespace cull::pool
#endif
