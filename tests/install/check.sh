#!/usr/bin/env bash
# Installs a build, moves the prefix, and builds the examples against it with CMake and pkg-config,
# and then the samples of the C++ manual.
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

export PKG_CONFIG_PATH=${library%/*}/pkgconfig
read -ra cflags < <(pkg-config --cflags cullkit)
read -ra libs < <(pkg-config --libs cullkit)
compile() { cc -std=c99 -pedantic -Wall -Werror "${cflags[@]}" "$examples/$1.c" "${@:2}" -o "$work/$1"; }
compile draw_nms "${libs[@]}"
compile draw_masks "${libs[@]}"
compile detect "${libs[@]}"
compile load_at_run_time -ldl

export LD_LIBRARY_PATH=${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
for folder in "$work/build" "$work"; do
  "$folder/draw_nms" "$work/nms.svg" | grep 'Kept 12 of 300'
  "$folder/draw_masks" "$work/masks.svg" | grep '6 masks cover 90266 pixels'
  cmp "$work/masks.svg" "$examples/../docs/masks.svg"
  "$folder/detect" | tail -n +2 | diff - <(printf '%s\n' \
    'class 3, score 0.90, from (80, 70) to (120, 130)' \
    'class 17, score 0.60, from (380, 270) to (420, 330)')
  "$folder/load_at_run_time" | grep 'Kept 2 boxes: 0 and 2'
  ! readelf -d "$folder/load_at_run_time" | grep libcullkit || exit 1
done
"$work/build/detect_frames" | tail -n +2 | diff - <(printf '%s\n' \
  'frame 0: class 3, score 0.90, from (160, 260) to (240, 380)' \
  'frame 1: class 3, score 0.90, from (180, 260) to (260, 380)')
"$(dirname "$0")/cpp_samples.sh"

# Unloading leaves the code in place, for the deleters of tensors that are still alive.
readelf -d "$library" | grep NODELETE

echo "Exports other than cull_ functions, and dependencies other than the C and C++ runtimes:"
! { nm -D --defined-only "$library" | grep -v -e ' cull_' -e ' CULLKIT_'
    readelf -d "$library" | grep NEEDED |
      grep -Ev '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|ld-linux)'
    true; } | grep .
