#!/usr/bin/env bash
# Installs a build that found DLPack 0.6, and uses it beside newer DLPack headers, in both orders.
# Usage: dlpack.sh BUILD_DIR TORCH_DIR
set -euo pipefail
here=$(dirname "$0")
torch=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work" >/dev/null
grep 'define DLPACK_VERSION 60' "$work/include/cullkit/deps/dlpack/dlpack.h"
library=$(find "$work" -name libcullkit.so.1)
export PKG_CONFIG_PATH=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}:$torch/lib
read -ra cflags < <(pkg-config --cflags cullkit)
read -ra libs < <(pkg-config --libs cullkit)

# Takes the other header, and the flags that find it.
both_orders() {
  local first second
  for first in cullkit/cullkit.h "$1"; do
    [ "$first" = "$1" ] && second=cullkit/cullkit.h || second=$1
    for language in "c -std=c99" "c++ -std=c++17"; do
      printf '#include <%s>\n' "$first" "$second" |
        cat - <(echo 'DLManagedTensorVersioned tensor; int codes[] = {kDLBool, CULL_DL_BOOL};') |
        cc -x $language -pedantic -Wall -Werror -fsyntax-only "${cflags[@]}" "${@:2}" -
    done
  done
}

both_orders ATen/dlpack.h -isystem "$torch/include"

# A program's own copy, later on the include path than cullkit's.
install -D "$torch/include/ATen/dlpack.h" "$work/own/dlpack/dlpack.h"
both_orders dlpack/dlpack.h -I "$work/own"
both_orders dlpack/dlpack.h -isystem "$work/own"

# PyTorch's stable ABI forbids its DLPack header.
cc -fsyntax-only -DTORCH_STABLE_ONLY "${cflags[@]}" -isystem "$torch/include" "$here/../abi/1.0/program.c"

for first in cullkit/cullkit.h ATen/DLConvertor.h; do
  c++ -std=c++20 -include $first "${cflags[@]}" -isystem "$torch/include" "$here/aten.cpp" -o "$work/aten" \
    "${libs[@]}" -L "$torch/lib" -ltorch_cpu -lc10
  "$work/aten" | grep 'Kept 2 boxes: 0 and 2'
done
