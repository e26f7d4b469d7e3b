#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_max(const Problem& problem, const Launch& on) {
  with_float_or<int8_t, uint8_t>(problem.dtype,
                                 [&]<class T>(T) { Forward<Max, T>::run(problem, on); });
}

}  // namespace cull::pool
