#!/usr/bin/env bash
# Installs the package as users do, in clean environments outside the checkout, and runs the README's
# sample in each. Needs the README's prerequisites. Usage: check_install.sh
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH CULLKIT_LIBRARY
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
sed -n '/^```python$/,/^```$/{/```/!p}' "$root/README.md" >sample.py

# Takes a name for the environment, and pip's arguments.
install_and_run() {
  python3 -m venv "$1"
  "$1/bin/pip" install numpy "${@:2}"
  "$1/bin/python" sample.py | grep -Fx '[0 2]'
  "$1/bin/python" -m cullkit | tee "$1.report"
}

python3 -m venv builder
builder/bin/pip install build
builder/bin/python -m build --sdist --outdir dist "$root" >/dev/null
# What `pip install` does with an sdist, but keeping the wheel. One architecture saves time.
CUDAARCHS=90 builder/bin/pip wheel --no-deps --wheel-dir dist dist/cullkit-*.tar.gz
install_and_run from-wheel dist/cullkit-*-py3-none-linux_*.whl
! grep 'without CUDA' from-wheel.report || exit 1

if builder/bin/pip install -C cmake.define.CMAKE_FIND_ROOT_PATH=/nowhere \
  -C cmake.define.CMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY dist/cullkit-*.tar.gz >refusal 2>&1; then
  exit 1
fi
grep 'Install libdlpack-dev' refusal

install_and_run from-git -C cmake.define.CULLKIT_CUDA=OFF "git+file://$root"
grep -q 'without CUDA' from-git.report
