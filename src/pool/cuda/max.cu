#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_max(const Problem& problem, const Launch& on) {
  with_any_type(problem.dtype, [&]<class T>(T) { Forward<Max, T>::run(problem, on); });
}

}  // namespace cull::pool
