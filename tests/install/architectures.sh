#!/usr/bin/env bash
# Checks which GPU architectures a build chooses, with a stand-in for nvidia-smi. It builds nothing.
# Usage: architectures.sh PREFIX, which has the headers and an nvcc of CUDA 13.2
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
prefix=$1 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset CUDAARCHS CUDACXX
cat >"$work/nvidia-smi" <<'SH'
#!/bin/sh
[ -n "$CARDS" ] || { echo "NVIDIA-SMI has failed, as driver 9.0 is not loaded" && exit 9; }
if [ "$1" = --query ]; then echo "CUDA Version    : ${DRIVER:-13.0}"; else printf '%s\n' $CARDS; fi
SH
chmod +x "$work/nvidia-smi"

# Takes a pattern for what CMake says, and its options. One folder spares finding the compilers again.
expect() {
  PATH=$work:$PATH cmake -S "$root" -B "$work/build" -DCMAKE_PREFIX_PATH="$prefix" -DCULLKIT_TESTS=OFF \
    -UCMAKE_CUDA_ARCHITECTURES -DCMAKE_CUDA_FLAGS= -DCULLKIT_LOCAL_GPU=ON "${@:2}" >"$work/log" 2>&1 || true
  tr -s '\n ' ' ' <"$work/log" | grep -oE -- "$1" || { cat "$work/log" && echo "Expected: $1" && exit 1; }
}

portable="13.2, code for sm_75 sm_80 sm_90, PTX for sm_90 --"
CARDS=8.9 expect "13.2, code for sm_89, PTX for sm_89 --"
CARDS="8.6 6.1 12.0 8.6" expect "code for sm_86 sm_120, PTX for sm_86 sm_120 --"
CARDS=15.0 expect "code for sm_121, PTX for sm_121 --"
CARDS=6.1 expect "$portable"
CARDS= expect "$portable"
CARDS=8.9 expect "$portable" -DCULLKIT_LOCAL_GPU=OFF
CARDS=8.7 DRIVER=12.6 expect "driver is for CUDA 12, and cannot run what CUDA 13.2 compiles.* set CUDACXX"
CARDS=8.7 DRIVER=12.6 expect "13.2, PTX for sm_80 --" -DCMAKE_CUDA_ARCHITECTURES=80-virtual
expect "code for sm_75 sm_80 sm_90 sm_100 sm_110 sm_120, PTX for sm_120 --" -DCMAKE_CUDA_ARCHITECTURES=all-major
expect "code for sm_80, PTX for sm_90 --" -DCMAKE_CUDA_ARCHITECTURES=OFF \
  -DCMAKE_CUDA_FLAGS="-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90"
expect "13.2, code for sm_80 --" -DCMAKE_CUDA_ARCHITECTURES="61;70-real;80-real"
expect "needs a GPU with sm_75 or later" -DCMAKE_CUDA_ARCHITECTURES=70
