#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_average(const Problem& problem, const Launch& on) {
  with_float_type(problem.dtype, [&]<class T>(T) { Forward<Sum, T>::run(problem, on); });
}

}  // namespace cull::pool
