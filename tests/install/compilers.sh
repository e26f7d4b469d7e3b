#!/usr/bin/env bash
# Builds the whole library with the oldest and the newest compilers, for one architecture, and runs
# ./dev's C tests against each. With a GPU, those include its tests. Needs g++-11,
# clang-14 and clang-19.
# Usage: compilers.sh BUILD_DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tests=$1 builds=$root/build/compilers
architecture=$(sed -n 's/^CMAKE_CUDA_ARCHITECTURES:[A-Z]*=//p' "$tests/CMakeCache.txt")

# Takes a name, the C and C++ compilers, and nvcc.
build_and_test() {
  CC=$2 CXX=$3 CUDAHOSTCXX=$3 CUDACXX=$4 cmake -S "$root" -B "$builds/$1" -G Ninja --fresh \
    -DCULLKIT_TESTS=OFF -DCMAKE_CUDA_ARCHITECTURES="$architecture" | grep -E 'CXX compiler id|cullkit: '
  cmake --build "$builds/$1" -- --quiet
  python "$root/tests/gpu/barriers.py" "$builds/$1/libcullkit.so.1"
  LD_LIBRARY_PATH=$builds/$1 ctest --test-dir "$tests" --output-on-failure -j "$(nproc)" \
    -E installed_prefix >"$builds/log" || { cat "$builds/log" && exit 1; }
  grep 'tests passed' "$builds/log"
}

pip install --quiet --disable-pip-version-check --no-warn-conflicts --upgrade --target "$builds/nvidia" \
  'cuda-toolkit[nvcc,cccl,cuobjdump]==13.*' nvidia-cuda-nvdisasm
newest=$builds/nvidia/nvidia/cu13/bin
PATH=$PATH:$newest
build_and_test oldest gcc-11 g++-11 "$root/.toolchain/cuda-12.4/bin/nvcc"
build_and_test old-clang clang-14 clang++-14 "$root/.toolchain/cuda-12.6/bin/nvcc"
build_and_test newest clang-19 clang++-19 "$newest/nvcc"
