#!/usr/bin/env bash
# Fuzzes the CPU back end under ASan and UBSan, and runs its threads under ThreadSanitizer.
# Needs clang-19, libclang-rt-19-dev and the README's C prerequisites.
# Usage: sanitize.sh BUILD_DIR [FUZZER_RUNS]
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=${1:?usage: sanitize.sh BUILD_DIR [FUZZER_RUNS]}

# Takes a target, the sanitizers' flags and more targets. A static library lets the sanitizers find
# their runtime.
build() {
  CC=clang-19 CXX=clang++-19 cmake -S "$root" -B "$folder/$1" --log-level=WARNING \
    -DCULLKIT_CUDA=OFF -DCULLKIT_STATIC=ON -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_{C,CXX}_FLAGS="-O1 -gline-tables-only $2"
  cmake --build "$folder/$1" --target "$1" "${@:3}" -j "$(nproc)" >/dev/null
}

build fuzz "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp,pc-table,stack-depth"
"$folder/fuzz/tests/stress/fuzz" -seed=1 -runs="${2:-20000}" -max_len=128 -len_control=0 -timeout=20 \
  -verbosity=0 -print_final_stats=1 -artifact_prefix="$folder/" 2>&1 | grep -v '# Uses: '

build test_stress -fsanitize=thread test_threads
# ThreadSanitizer's memory layout clashes with recent kernels' wide address randomisation.
setarch -R "$folder/test_stress/tests/stress/test_stress" cpu '*threads*'
setarch -R "$folder/test_stress/tests/test_threads"
