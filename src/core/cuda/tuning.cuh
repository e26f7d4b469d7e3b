// Each operator's cuda/tuning.cuh has what was found by measuring, in two parts. Constants shape a
// kernel when it is compiled. A table of Tuned rows holds what the host chooses kernels by, with a
// row for each compute capability that has been measured. No value may change a result.
#pragma once

#include <cstddef>
#include <cstdlib>

namespace cull {

// Caps a launch bound for blocks of 256 threads, since sm_75 holds no more than 1024.
constexpr int resident_blocks(int wanted) {
#if __CUDA_ARCH__ == 750
  return wanted < 4 ? wanted : 4;
#else
  return wanted;
#endif
}

template <class Tuning>
struct Tuned {
  int compute_capability;  // 90 for 9.0
  const char* card;        // that the row was measured on
  Tuning tuning;
};

// A card without a row of its own gets the nearest one.
template <class Tuning, size_t kRows>
const Tuning& nearest_tuning(const Tuned<Tuning> (&table)[kRows], int compute_capability) {
  const auto distance = [&](const Tuned<Tuning>& row) {
    return std::abs(row.compute_capability - compute_capability);
  };
  const Tuned<Tuning>* nearest = table;
  for (const Tuned<Tuning>& row : table) {
    if (distance(row) < distance(*nearest)) nearest = &row;
  }
  return nearest->tuning;
}

}  // namespace cull
