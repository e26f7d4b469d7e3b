#!/usr/bin/env bash
# Builds the library with FLAGS, and runs a default build's tests against it. Its results must equal
# that build's in every bit. LEAST is the lowest of baseline, avx2 and avx512 that FLAGS allow.
# Give it that build's Highway and toolchain file: the order of a sum depends on Highway's version.
# An Arm build runs under QEMU, once for each processor in QEMU_CPUS.
# Usage: tuned.sh DEFAULT_BUILD_DIR LEAST FLAGS [CMAKE_OPTION ...]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
default=$(realpath "$1") least=$2 flags=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo "Tuned with $flags ${*:4}"

# The flags come after Release's -O3, where they do the most harm.
cmake -S "$root" -B "$work" --log-level=WARNING -DCULLKIT_CUDA=OFF -DCULLKIT_TESTS=OFF \
  -DCMAKE_CXX_FLAGS_RELEASE="-O3 -DNDEBUG $flags" -DCMAKE_SHARED_LINKER_FLAGS="$flags" "${@:4}" >/dev/null
cmake --build "$work" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >/dev/null
library=$work/libcullkit.so.1 digest=$default/tests/install/digest

tuned() { LD_LIBRARY_PATH=$work "$@"; }

# Takes the target that the library must choose, and any emulator.
compare() {
  local expected got
  expected=$(CULLKIT_MAX_ISA=$1 "${@:2}" "$digest")
  got=$(tuned "${@:2}" "$digest") || got+=" (failed)"
  diff <(echo "$expected") <(echo "$got")
  echo "Equal on ${got%%$'\n'*}"
}

# The digest's random problems stand in for the slow tests, and are checked by the same oracles.
run_tests() {
  tuned ctest --test-dir "$default" --output-on-failure -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    -E '\.cuda$|installed_prefix|stress|_properties|_faces|_huge' >"$work/log" || { cat "$work/log" && exit 1; }
  grep 'tests passed' "$work/log"
}

# Takes objdump and a pattern. This also covers the targets that the processor lacks.
forbid_instructions() {
  "$1" -d --no-show-raw-insn "$library" >"$work/code"
  ! grep -E -m 5 "\s($2)" "$work/code" || { echo "Those are fused or approximate." && exit 1; }
}

if [[ $(readelf -h "$library") == *AArch64* ]]; then
  forbid_instructions aarch64-linux-gnu-objdump 'fn?m(add?|sub|sb|la|ls)\s|fcmla|frecpe|frsqrte'
  for cpu in ${QEMU_CPUS:?}; do
    echo "On $cpu"
    QEMU_CPU=$cpu compare baseline qemu-aarch64-static
    QEMU_CPU=$cpu run_tests
  done
  exit
fi

forbid_instructions objdump 'vfn?m(add|sub)|v?(rcp|rsqrt)(14)?[ps][sd]'
[[ $(tuned ldd "$digest") == *"$library"* ]]
isa=$least
for ceiling in baseline avx2 avx512; do
  [ $ceiling != "$least" ] || reached=1
  [ -z "${reached:-}" ] || isa=$ceiling
  CULLKIT_MAX_ISA=$ceiling compare $isa
done
run_tests
