#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_argmax(const Problem& problem, const Launch& on) {
  with_any_type(problem.dtype, [&]<class T>(T) { Forward<ArgMax, T>::run(problem, on); });
}

}  // namespace cull::pool
