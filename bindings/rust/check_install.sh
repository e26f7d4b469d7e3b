#!/usr/bin/env bash
# Uses the crate as a user would, from a new project: against the library installed in PREFIX, and
# then by the bundled build. It takes the .crate files in CRATES, or else the committed source.
set -euo pipefail
prefix=$(realpath "${1:?usage: check_install.sh PREFIX [CRATES]}")
crates=${2:+$(realpath "$2")}
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
libraries=$(dirname "$(find "$prefix" -name libcullkit.so.1 -print -quit)")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset CARGO_TARGET_DIR CULLKIT_LIB_DIR CULLKIT_CUDA CUDACXX LD_LIBRARY_PATH

cd "$work"
cargo init --quiet --name user --vcs none
if [ -n "$crates" ]; then
  for crate in "$crates"/*.crate; do tar -xf "$crate"; done
  printf '[patch.crates-io]\ncullkit-sys.path = "%s"\n' cullkit-sys-* >>Cargo.toml
  cargo add --quiet --path cullkit-[0-9]*
else
  cargo add --quiet cullkit --git "file://$repository"
fi
cat >src/main.rs <<'RUST'
use cullkit::{Context, Nms, NmsOptions, NmsTensors, Tensor, TensorMut};

fn main() -> cullkit::Result<()> {
    let boxes = [0f32, 0., 10., 10., 1., 1., 11., 11., 20., 20., 30., 30.];
    let (mut kept, mut count) = ([0i64; 3], [0i32]);
    Nms::new(&Context::cpu()?, &NmsOptions::new())?.run(
        NmsTensors::new()
            .boxes(Tensor::new(&boxes, &[3, 4])?)
            .scores(Tensor::new(&[0.9f32, 0.8, 0.7], &[3])?)
            .indices(TensorMut::new(&mut kept, &[3])?)
            .counts(TensorMut::new(&mut count, &[1])?),
    )?;
    println!("{:?}", &kept[..count[0] as usize]);
    Ok(())
}
RUST

expect() {
  local output
  output=$(cat)
  grep -F -- "$1" <<<"$output" || { printf 'Expected "%s" in:\n%s\n' "$1" "$output" >&2; exit 1; }
}

echo "Against the installed library"
PKG_CONFIG_PATH=$libraries/pkgconfig cargo build --quiet
LD_LIBRARY_PATH=$libraries ldd target/debug/user | expect "$libraries/libcullkit.so.1"
LD_LIBRARY_PATH=$libraries target/debug/user | expect '[0, 2]'

export CULLKIT_NO_PKG_CONFIG=1
if command -v nvcc >/dev/null || [ -x /usr/local/cuda/bin/nvcc ]; then
  echo "Skipped: the message without nvcc, since this machine has it"
else
  echo "The bundled build without nvcc"
  if cargo build --quiet 2>refusal; then
    echo "Expected the build to fail" >&2
    exit 1
  fi
  expect 'cullkit needs nvcc' <refusal
  expect 'set CULLKIT_CUDA=OFF' <refusal
fi

echo "The bundled build for the CPU"
CULLKIT_CUDA=OFF cargo build --quiet
target/debug/user | expect '[0, 2]'
