// Pooling on the CPU, with threads across lines of windows.
#include "core/cpu/simd.h"
#include "pool/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pool/cpu/forward.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): once for each target

#include "pool/cpu/poolers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cull::pool::HWY_NAMESPACE {
namespace {

template <class Pooler>
std::unique_ptr<LineWalk> make(const Problem& problem, const Tiling& tiling) {
  return std::make_unique<Pooler>(problem, tiling);
}

// Calls body with an integer that a maximum reads such elements as.
template <class Body>
void with_maximum_bits(Dtype dtype, const Body& body) {
  with_bits_of(dtype, [&]<class Bits>(Bits) {
    body(std::conditional_t<sizeof(Bits) == 1, Bits, std::make_signed_t<Bits>>{});
  });
}

MakePooler choose_pooler(const Problem& problem) {
  MakePooler chosen = nullptr;
  if (problem.average) {
    with_host_float_or<>(problem.dtype, [&]<class T>(T) { chosen = make<AveragePooler<T>>; });
  } else {
    with_maximum_bits(problem.dtype, [&]<class Bits>(Bits) {
      using Key = std::conditional_t<sizeof(Bits) == 8, int64_t, int32_t>;
      chosen = problem.indices ? make<ArgMaxPooler<Bits, Key>> : make<MaxPooler<Bits>>;
    });
  }
  return chosen;
}

#if HWY_TARGET == HWY_STATIC_TARGET
// Planes whose ranks need 64 bits are rare, so one target serves them.
MakePooler choose_pooler_of_huge_planes(const Problem& problem) {
  MakePooler chosen = nullptr;
  with_maximum_bits(problem.dtype,
                    [&]<class Bits>(Bits) { chosen = make<ArgMaxPooler<Bits, int64_t>>; });
  return chosen;
}
#endif

}  // namespace
}  // namespace cull::pool::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cull::pool {

namespace {

// Many channels make a line by themselves, so a wide window over one row does best as a tall one.
// Sums keep the order of the axes that they were given.
Problem with_long_lines(const Problem& given) {
  constexpr int64_t kManyChannels = 32, kWide = 16;
  // A maximum costs least on the way down.
  const bool has_long_rows = !given.average && given.axes[kWidth].input() > kWide;
  if (!given.channels_last) return has_long_rows ? given : with_whole_axes_joined(given);
  Problem problem = given.average ? given : with_whole_axes_joined(given);
  const auto& [depth, height, width] = problem.axes;
  if (problem.channels < kManyChannels || sums_last_channel_apart(problem) ||
      width.kernel <= kWide || (width.stride() < width.kernel / 2 && width.output() > 1) ||
      !depth.is_whole() || !height.is_whole() || depth.input() * height.input() > 1) {
    return given;
  }
  const auto turn = [](auto& entries) { std::swap(entries[kHeight], entries[kWidth]); };
  turn(problem.axes);
  turn(problem.numbering.step);
  for (Operand* operand : {&problem.full, &problem.pooled, &problem.indices}) turn(operand->stride);
  return problem;
}

}  // namespace

void run_cpu(const Device& device, const Pooling& pooling) {
  const Problem problem = with_long_lines(pooling);
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const auto choose = problem.indices && problem.full_plane() >= 1 << 30
                          ? &HWY_STATIC_DISPATCH(choose_pooler_of_huge_planes)
                          : CULL_FOR_ISA(cpu.isa(), choose_pooler);
  const MakePooler make = choose(problem);
  const Tiling tiling(cpu, problem);
  cpu.parallel_for(tiling.tasks, useful_threads(problem),
                   [&](int64_t first, int64_t end) { make(problem, tiling)->run(first, end); });
}

}  // namespace cull::pool
#endif
