#!/usr/bin/env bash
# Checks that a parent project stays as it was, and that it gets an optimised library.
# Usage: subproject.sh [CMAKE_OPTION ...]; with CUDA it builds nothing.
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "Failed: $BASH_COMMAND" >&2' ERR

options=("$@")
configure() {
  cmake -S "$here/parent" -B "$work/$1" -G "Unix Makefiles" -DMETHOD="$1" "${options[@]}" "${@:2}" >/dev/null
}
flags_of() { grep -h "^$3_FLAGS" "$(find "$work/$1" -path "*/$2.dir/flags.make")"; }

for method in add_subdirectory FetchContent; do
  configure $method -DLANGUAGES=CXX
  configure $method # the cache of the first run must not change the second
  [[ $(flags_of $method cullkit CXX) == *" -O3 "* ]]
  [[ $(flags_of $method app C) == "C_FLAGS = " ]]
  [[ $(ctest --test-dir "$work/$method" -N) == *"Total Tests: 1" ]]
  [ ! -e "$work/$method/compile_commands.json" ]
  cmake --install "$work/$method" --prefix "$work/prefix" >/dev/null
  [ "$(find "$work/prefix" -type f)" = "$work/prefix/share/CMakeLists.txt" ]
done

if grep -q CULLKIT_CUDA:BOOL=ON "$work/FetchContent/CMakeCache.txt"; then
  [[ $(flags_of FetchContent cullkit CUDA) == *sm_80*sm_90* ]]
  [[ $(flags_of FetchContent own_kernels CUDA) != *sm_80* ]]

  rm -r "$work/FetchContent"
  CUDAFLAGS="--use_fast_math" configure FetchContent -DCMAKE_CUDA_ARCHITECTURES=86
  flags=$(flags_of FetchContent cullkit CUDA)
  [[ $flags == *sm_86* && $flags != *sm_90* ]]
  [[ $flags == *--use_fast_math*"--fmad=false --ftz=false --prec-div=true --prec-sqrt=true"* ]]
  exit
fi

# A parent that knows only C. The build is not optimised, to save time.
rm -r "$work/add_subdirectory"
configure add_subdirectory -DCMAKE_CXX_FLAGS_RELEASE=-O0
cmake --build "$work/add_subdirectory" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >/dev/null
"$work/add_subdirectory/app" | grep 'class 17, score 0.60'
