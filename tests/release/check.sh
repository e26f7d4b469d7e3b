#!/usr/bin/env bash
# Tests each file of a release as its user would, from a copy outside the checkout.
# Usage: check.sh DIST BUILD_DIR, from ./dev, whose build has the C tests
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../.. build=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$1" "$work/dist"
cd "$work"
(cd dist && sha256sum --check --strict SHA256SUMS)

for processor in x86_64 aarch64; do
  mkdir $processor
  tar -xf dist/*-linux-$processor.tar.gz -C $processor --strip-components 1
done
"$here/contents.sh" x86_64 manylinux_2_28 "75 80 90 100 120"
"$here/contents.sh" aarch64 manylinux_2_17 "87 90 100 110 120"
"$here/wheels.sh"
"$here/examples.sh"

echo "The C tests, on each archive's library"
quietly() { "$@" >log 2>&1 || { cat log && exit 1; }; }
quietly env LD_LIBRARY_PATH="$work/x86_64/lib" ctest --test-dir "$build" --output-on-failure \
  -j "$(nproc)" -E installed_prefix
grep 'tests passed' log
ARM_LIBRARY=$work/aarch64/lib "$root/tests/install/arm.sh" "$root/build/arm" "$build" quick neon

echo "Go and Rust, on the archive; the crates; the sdist"
export CMAKE_TOOLCHAIN_FILE=$root/.ci/unoptimised.cmake
"$root/bindings/go/check_install.sh" x86_64
"$root/bindings/rust/check_install.sh" x86_64 dist
SDIST=$(echo "$work"/dist/cullkit-*[0-9].[0-9].tar.gz) "$root/bindings/python/check_install.sh" cpu-wheel
"$here/identity.sh"
echo "The release has passed."
