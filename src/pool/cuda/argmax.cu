#include "pool/cuda/forward.cuh"

namespace cull::pool {

void launch_argmax(const Problem& problem, const Launch& on) {
  with_float_or<int8_t, uint8_t>(problem.dtype,
                                 [&]<class T>(T) { Forward<ArgMax, T>::run(problem, on); });
}

}  // namespace cull::pool
