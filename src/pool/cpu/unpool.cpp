// Max unpooling and its backward pass on the CPU, with threads across bundles of channels.
#include "pool/cpu/block.h"
#include "pool/cpu/pairs.h"

namespace cull::pool {

void run_cpu(const Device& device, const Unpooling& problem) {
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const Bundles bundles = bundles_of_pairs(cpu, problem);
  const bool cleared = clear_ahead(cpu, problem, bundles);
  const Pairs pairs(problem);
  cpu.parallel_for(bundles.count(), useful_threads(problem), [&](int64_t first, int64_t end) {
    for (; first < end; ++first) {
      const Bundle bundle = bundles[first];
      if (!cleared) Block(problem, bundle).clear();
      with_bits_of(problem.dtype, [&]<class Bits>(Bits) {
        pairs.for_each<Bits, Bits>(bundle, [](Bits value, Bits& place) { place = value; });
      });
    }
  });
}

void run_cpu(const Device& device, const UnpoolingBackward& problem) {
  const auto& cpu = static_cast<const CpuDevice&>(device);
  const Bundles bundles = bundles_of_pairs(cpu, problem);
  const Pairs pairs(problem);
  cpu.parallel_for(bundles.count(), useful_threads(problem), [&](int64_t first, int64_t end) {
    for (; first < end; ++first) {
      const Bundle bundle = bundles[first];
      with_bits_of(problem.dtype, [&]<class Bits>(Bits) {
        pairs.for_each<Bits, Bits>(bundle, [](Bits& gradient, Bits place) { gradient = place; });
      });
    }
  });
}

}  // namespace cull::pool
