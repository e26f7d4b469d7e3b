#!/usr/bin/env bash
# Gathers the binaries that check.py runs into one folder, which can be taken to another machine.
# Usage: pack.sh BUILD_DIR FOLDER [WHEEL], from ./dev, which tells Cargo and Go where the library is
set -euo pipefail
build=$1
rm -rf "$2"
mkdir -p "$2"/{c,rust}
folder=$(realpath "$2")
cd "$(dirname "$0")/../.."

find "$build/tests" -name 'test_*' -type f -executable -exec cp {} "$folder/c" \;
cp -L "$build"/{libcullkit.so.1,tests/gpu/{libprobe.so,faults}} "$folder"
cp -L "$(ldd "$folder/c/test_context" | awk '/libcmocka/ { print $3 }')" "$folder"

(cd bindings/rust && cargo test --locked --all-features --test '*' --no-run --message-format=json) |
  sed -nE 's/.*"executable":"([^"]+)".*/\1/p' | xargs cp -t "$folder/rust"
go -C bindings/go test -c -race -o "$folder/go.test" .

find "$folder" -type f -exec strip {} +
[ -z "${3:-}" ] || unzip -qoj "$3" cullkit/libcullkit.so.1 -d "$folder"
echo "Packed $(du -sh "$folder" | cut -f1) in $2"
