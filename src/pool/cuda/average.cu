#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_average(const Problem& problem, const Launch& on) {
  with_float_or<>(problem.dtype, [&]<class T>(T) { Forward<Sum, T>::run(problem, on); });
}

}  // namespace cull::pool
