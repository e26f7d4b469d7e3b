#!/usr/bin/env bash
# Cross-compiles the C tests, and runs them under QEMU: on a default build with NEON, and on a build
# for Armv9 with SVE. Random problems must also give the bits that an x86-64 build gives.
# Needs g++-aarch64-linux-gnu, qemu-user-static, libcmocka-dev:arm64 and libstdc++6:arm64.
# Usage: arm.sh BUILD_DIR X86_BUILD_DIR quick|all [neon] [sve]
# ARM_LIBRARY may name the folder of another library for the run with NEON.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath -m "$1") x86=$2 jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
case $3 in
  quick) problems=300 tests=(-R 'abi|core|threads|context|everyday|logits|vectors|unpool|_arguments|_cases') ;;
  all) problems=2000 tests=() ;;
esac

# Takes a folder and CMake's options.
cross_build() {
  cmake -S "$root" -B "$1" --toolchain "$root/cmake/aarch64-linux-gnu.cmake" -DCULLKIT_CUDA=OFF "${@:2}" >/dev/null
  cmake --build "$1" -j "$jobs" >/dev/null
}

# Takes a processor and the library's folder.
run() {
  local -x QEMU_CPU=$1 QEMU_SET_ENV=LD_LIBRARY_PATH=$2
  echo "On $1, with $2"
  ctest --test-dir "$build" --output-on-failure -j "$jobs" -E '\.(cuda|avx.*)$' "${tests[@]}" \
    >"$build/log" || { cat "$build/log" && exit 1; }
  sed -n '/tests passed/,$p' "$build/log" | grep .
  diff <(echo "$expected") <(qemu-aarch64-static "$build/tests/install/digest" $problems)
  echo "$problems random problems equal x86-64's"
}

expected=$(CULLKIT_MAX_ISA=baseline "$x86/tests/install/digest" $problems)
cross_build "$build"
for vectors in "${@:4}"; do
  case $vectors in
    neon) run cortex-a72 "${ARM_LIBRARY:-$build}" ;;
    sve)
      cross_build "$build-sve" -DCULLKIT_TESTS=OFF -DCMAKE_CXX_FLAGS=-march=armv9-a
      aarch64-linux-gnu-objdump -d "$build-sve/libcullkit.so.1" | grep -c '\swhilelo\s' | sed 's/$/ loops use SVE/'
      run max,sve256=on,pauth-impdef=on "$build-sve"
      ;;
  esac
done
