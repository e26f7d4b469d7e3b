#!/usr/bin/env bash
# Cross-compiles what the docs tell JetPack 6's users to run, with its g++ 11 and CUDA 12.6 and with
# no system headers, and runs the result's CPU back end under QEMU. It links CUDA 12.9's runtime, as
# no package has 12.6's static one for Arm. Needs g++-11-aarch64-linux-gnu and qemu-user-static.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

export CC=aarch64-linux-gnu-gcc-11 CXX=aarch64-linux-gnu-g++-11 CUDAHOSTCXX=aarch64-linux-gnu-g++-11
export CUDAFLAGS="-target-dir x86_64-linux -L$root/.toolchain/runtime-aarch64/nvidia/cuda_runtime/lib"
export CMAKE_ARGS="-DCMAKE_SYSTEM_NAME=Linux
  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
python3 -m venv user
user/bin/pip install --quiet pip==22.0.2  # Ubuntu 22.04's
CUDACXX=$root/.toolchain/cuda-12.6/bin/nvcc CUDAARCHS=87 user/bin/pip wheel --quiet --log log "$root" ||
  { tail -n 80 log && exit 1; }
! grep -i 'collecting nvidia' log || exit 1
grep -o 'cullkit: CUDA 12.6, code for sm_87, PTX for sm_87' log

unzip -qj cullkit-*.whl cullkit/libcullkit.so.1
$CC "$root/examples/detect.c" -I "$root/include" -idirafter "$root/.toolchain/conda/include" \
  libcullkit.so.1 -o detect
LD_LIBRARY_PATH=$work qemu-aarch64-static -cpu cortex-a76 detect | grep 'class 17, score 0.60'
