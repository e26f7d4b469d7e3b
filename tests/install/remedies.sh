#!/usr/bin/env bash
# Starts from the versions that Ubuntu 22.04 has, and follows the remedy in each refusal until CMake
# is content. CMake 3.22 and g++ 11 are real; Highway 0.16 and nvcc 11.5 only give their versions.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset CUDACXX CUDAARCHS
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 CC=gcc-11 CXX=g++-11 CUDAHOSTCXX=g++-11

python3 -m venv user
user/bin/pip install --target old-cmake 'cmake==3.22.*'
mkdir -p system/usr/{bin,include/hwy}
printf '#define HWY_MAJOR 0\n#define HWY_MINOR 16\n#define HWY_PATCH 0\n' >system/usr/include/hwy/highway.h
printf '#!/bin/sh\necho "Cuda compilation tools, release 11.5, V11.5.119"\n' >system/usr/bin/nvcc
chmod +x system/usr/bin/nvcc
PATH=$work/user/bin:$work/old-cmake/cmake/data/bin:$work/system/usr/bin:/usr/bin:/bin

configure() {
  hash -r
  cmake -S "$root" -B build -DCULLKIT_TESTS=OFF -DCMAKE_FIND_ROOT_PATH="$work/system" \
    -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER >log 2>&1
}

for cause in 'CMake 3.25 or later, not 3.22' 'Highway 1.0.3 or later' 'nvcc is 11.5'; do
  ! configure || { echo "Expected a refusal for: $cause" && exit 1; }
  tr -s '\n ' ' ' <log | grep -oF "$cause" || { cat log && exit 1; }
  # A remedy's commands are the lines that CMake indents further.
  grep -E '^    (python3|export) ' log | tee remedy
  source ./remedy
done
configure || { cat log && exit 1; }
grep 'cullkit: CUDA 13.2' log
make -C build src/core/cuda/write.cu.o src/sort/cpu/sort.cpp.o
