#!/usr/bin/env bash
# Builds the examples against each unpacked archive, with CMake and with pkg-config, and runs them
# on the CPU with the oldest glibc. Arm's must print and draw what x86-64's do.
# Usage: examples.sh, in the folder that check.sh prepares
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
cp -r "$root/examples" .
export CULLKIT_MAX_ISA=baseline CUDA_VISIBLE_DEVICES=

for processor in x86_64 aarch64; do
  tools=$root/.toolchain/release-$processor prefix=$PWD/$processor
  compiler=$tools/bin/$processor-conda-linux-gnu-gcc cxx=$tools/bin/$processor-conda-linux-gnu-g++
  cmake -S examples -B "$prefix-cmake" -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="$compiler" \
    -DCMAKE_CXX_COMPILER="$cxx" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  cmake --build "$prefix-cmake" >/dev/null

  mkdir "$prefix-pkg-config"
  read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs cullkit)
  for example in detect draw_masks draw_nms load_at_run_time; do
    "$compiler" -std=c99 examples/$example.c "${flags[@]}" -ldl -o "$prefix-pkg-config/$example"
  done
  "$cxx" -std=c++17 examples/detect_frames.cpp "${flags[@]}" -o "$prefix-pkg-config/detect_frames"

  system=$tools/$processor-conda-linux-gnu/sysroot
  libraries=$prefix/lib:$system/lib64:$(dirname "$("$compiler" -print-file-name=libgcc_s.so.1)")
  libraries+=:$(dirname "$("$cxx" -print-file-name=libstdc++.so.6)")
  run=("$system"/lib64/ld-linux-*.so.? --library-path "$libraries")
  [ $processor = x86_64 ] || run=(qemu-aarch64-static -cpu cortex-a76 "${run[@]}")
  for folder in "$prefix"-{cmake,pkg-config}; do
    # The reason for having no GPU names the version of CUDA, which differs.
    (cd "$folder" && "${run[@]}" ./detect && "${run[@]}" ./detect_frames && "${run[@]}" ./load_at_run_time &&
      "${run[@]}" ./draw_masks masks.svg && cksum masks.svg &&
      "${run[@]}" ./draw_nms nms.svg | grep -v '^No GPU' && cksum nms.svg) >"$folder.txt"
    diff x86_64-cmake.txt "$folder.txt"
  done
done
grep -q 'Kept 12 of 300' aarch64-cmake.txt
echo "Both archives' examples print:"
cat aarch64-cmake.txt
