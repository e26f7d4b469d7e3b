#!/usr/bin/env bash
# Rewrites the raw layer from the header. A step of ./dev generate, which installs libclang and DLPack.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=0.73.2
tools=$PWD/.toolchain/bindgen-$version
[ -x "$tools/bin/bindgen" ] ||
  cargo install --quiet --locked --debug --root "$tools" --version "$version" bindgen-cli

# libclang comes without stddef.h, so the C compiler lends its own.
generate() {
  LIBCLANG_PATH=$PWD/.toolchain/generators/lib "$tools/bin/bindgen" include/cullkit/cullkit.h \
    --allowlist-item '(cull|CULL)_.*|DLDataTypeCode' --rust-target 1.85 --rust-edition 2024 \
    --default-enum-style consts --no-prepend-enum-name --with-derive-default --no-doc-comments \
    --with-attribute-custom-struct 'cull_.*_(options|tensors)=#[non_exhaustive]' \
    --merge-extern-blocks --formatter rustfmt \
    -- -isystem .toolchain/conda/include -isystem "$(cc -print-file-name=include)"
}

# Constants get the type of the fields that take them. Only the DLPack constants that cullkit
# accepts stay, all of which are in DLPack 0.6.
tidy() {
  sed -E -e '/^pub type _bindgen_ty_/d' -e 's/: _bindgen_ty_[0-9]+ =/: i32 =/' \
    -e '/^pub const kDL/{/ kDL(CPU|CUDA|CUDAHost|CUDAManaged|Int|UInt|Float|Bfloat):/!d}'
}

raw=$(generate | tidy)
echo "$raw" >bindings/rust/cullkit-sys/src/generated.rs
