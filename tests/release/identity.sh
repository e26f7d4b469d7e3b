#!/usr/bin/env bash
# Gives a copy of the project a licence and a URL, each in its one place, and looks for both in the
# sdist, the crates, a wheel and an installed library.
set -euo pipefail
trap 'echo "Failed: $BASH_COMMAND" >&2' ERR
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -C "$work" -x
cd "$work"

# Takes an archive, a file's name and some text.
holds() { [[ $(tar -xOf "$1" --wildcards "*/$2") == *"$3"* ]]; }

url=https://example.org/cullkit
echo "Terms for a test" >LICENSE
sed -i -E "s|^(# )?urls.Repository = .*|urls.Repository = \"$url\"|" pyproject.toml
python -c 'from tools.generate import __main__ as generate; generate.write_files()'

grep -q "cargo add cullkit --git $url" docs/rust.md
cargo package --quiet --manifest-path bindings/rust/Cargo.toml --workspace --no-verify --target-dir rust
for crate in rust/package/*.crate; do
  holds "$crate" Cargo.toml "$url"
  holds "$crate" LICENSE Terms
done

CULLKIT_CUDA=OFF python -m build --sdist --wheel --no-isolation -C build-dir=build >/dev/null
holds dist/*.tar.gz PKG-INFO "$url"
holds dist/*.tar.gz LICENSE Terms
[[ $(unzip -p dist/*.whl '*/METADATA') == *"$url"* && $(unzip -p dist/*.whl '*/LICENSE') == Terms* ]]
cmake --install build --prefix prefix >/dev/null
cmp LICENSE prefix/share/doc/cullkit/LICENSE
grep -rqx "URL: $url" prefix
echo "A licence and a URL reach every package."
