// NVIDIA's GPU architectures, each as ten times its compute capability.
#pragma once

namespace cull {

inline constexpr int kOldestArchitecture = 75;

// Machine code also runs on the later cards of its major version, but for Orin, which needs its
// own.
constexpr bool code_runs_on(int code, int card) {
  constexpr int kOrin = 87;
  return code == card || (code / 10 == card / 10 && code < card && card != kOrin);
}

}  // namespace cull
