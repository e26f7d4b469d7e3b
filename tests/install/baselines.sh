#!/usr/bin/env bash
# Compiles baseline.cpp for each processor that people tune for, which takes far less time than a
# build. It needs g++-aarch64-linux-gnu and clang-19, and runs nothing.
# Usage: baselines.sh HIGHWAY_INCLUDE_DIR [PATTERN of the rows to compile]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

# Naming /usr/include itself would hide a cross compiler's own headers.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ln -s "$(realpath "$1/hwy")" "$work/hwy"

while read -r target command; do
  [[ $command =~ ${2:-.} ]] || continue
  echo "$command"
  $command -std=c++20 -I "$root" -I "$root/src" -I "$root/include" -isystem "$work" -DBASELINE="$target" \
    -S -o /dev/null "$root/tests/install/baseline.cpp"
done <<'TABLE'
PLAIN g++ -march=x86-64-v2
PLAIN g++ -mavx2
HWY_AVX2 g++ -march=x86-64-v3
HWY_AVX2 g++ -march=haswell
HWY_AVX2 g++ -march=znver3
HWY_AVX3 g++ -march=x86-64-v4
HWY_AVX3 g++ -march=skylake-avx512
HWY_AVX3 g++ -march=icelake-server
HWY_AVX3 g++ -march=sapphirerapids
HWY_AVX3 clang++-19 -march=znver4
HWY_BASELINE_NEON aarch64-linux-gnu-g++ -march=armv8-a
HWY_BASELINE_NEON aarch64-linux-gnu-g++ -march=armv8.2-a+sve
HWY_BASELINE_NEON aarch64-linux-gnu-g++ -march=armv9-a
HWY_BASELINE_NEON aarch64-linux-gnu-g++ -march=armv9-a -msve-vector-bits=128
HWY_BASELINE_NEON aarch64-linux-gnu-g++ -mcpu=neoverse-v1 -msve-vector-bits=256
HWY_BASELINE_NEON clang++-19 --target=aarch64-linux-gnu -mcpu=neoverse-v2
TABLE
