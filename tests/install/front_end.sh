#!/usr/bin/env bash
# Compiles all the CUDA sources with another nvcc, but stops before it makes device code.
# Usage: front_end.sh NVCC [CMAKE_OPTION ...]
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CUDACXX=$1 cmake -S "$(dirname "$0")/../.." -B "$work" -G Ninja -DCULLKIT_TESTS=OFF \
  -DCMAKE_CUDA_ARCHITECTURES=80-virtual -DCMAKE_CUDA_FLAGS_RELEASE="-DNDEBUG -fdevice-syntax-only" \
  -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${@:2}" | grep 'cullkit: CUDA'
ninja -C "$work" -t targets all | grep -o '^CMakeFiles.*/cuda/.*\.o' | xargs ninja -C "$work" --quiet
