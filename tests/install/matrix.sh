#!/usr/bin/env bash
# Every check of tuned builds, for x86 and Arm, with one version of Highway. The processor needs
# AVX-512. Needs Debian, with the packages that docs/development.md lists.
# Usage: matrix.sh BUILD_DIR HIGHWAY_INCLUDE_DIR
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
x86=$1/x86 arm=$1/arm
highway=-DHIGHWAY_INCLUDE_DIR=$2
cross=--toolchain=$root/cmake/aarch64-linux-gnu.cmake
fast="-Ofast -ffast-math -funsafe-math-optimizations -ffp-contract=fast -flto"

build_default() {
  cmake -S "$root" -B "$1" --log-level=WARNING -DCULLKIT_CUDA=OFF "$highway" "${@:2}"
  cmake --build "$1" -j "$(nproc)" >/dev/null
}

"$here/baselines.sh" "$2"

build_default "$x86"
"$here/tuned.sh" "$x86" baseline "-march=x86-64-v2 -O2 -mfpmath=387 -fsingle-precision-constant" "$highway"
"$here/tuned.sh" "$x86" avx2 -march=x86-64-v3 "$highway"
"$here/tuned.sh" "$x86" avx512 -march=x86-64-v4 "$highway"
"$here/tuned.sh" "$x86" avx512 "-march=native $fast" "$highway"

# QEMU takes the longest vector length that is on.
build_default "$arm" "$cross"
QEMU_CPUS="max,sve128=on max,sve512=on" \
  "$here/tuned.sh" "$arm" baseline "-march=armv9-a $fast" "$highway" "$cross"
QEMU_CPUS="max,sve256=on" \
  "$here/tuned.sh" "$arm" baseline "-mcpu=neoverse-v1 -msve-vector-bits=256" "$highway" "$cross"
