#!/usr/bin/env bash
# Installs a build, moves the prefix, and builds the example against it with CMake and pkg-config.
# Usage: check.sh CMAKE BUILD_DIR
set -euo pipefail
cmake=$1
examples=$(dirname "$0")/../../examples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$cmake" --install "$2" --prefix "$work/installed"
mv "$work/installed" "$work/moved"
library=$(find "$work/moved" -name libcullkit.so.1)

"$cmake" -S "$examples" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/moved"
"$cmake" --build "$work/build"
"$work/build/draw_nms" "$work/nms.svg" | grep 'Kept 12 of 300'

read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs cullkit)
cc -std=c99 -pedantic -Wall -Werror "$examples/draw_nms.c" "${flags[@]}" -o "$work/draw_nms"
LD_LIBRARY_PATH=${library%/*} "$work/draw_nms" "$work/nms.svg" | grep 'Kept 12 of 300'

echo "Exports other than cull_ functions, and dependencies other than the C and C++ runtimes:"
! { nm -D --defined-only "$library" | grep -v -e ' cull_' -e ' CULLKIT_'
    readelf -d "$library" | grep NEEDED |
      grep -Ev '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)'
    true; } | grep .
