#!/usr/bin/env bash
# Installs the package as users do, in clean environments outside the checkout, and runs the README's
# sample in each. The builds see no system headers of Highway or DLPack, so they fetch their own.
# Usage: [SDIST=FILE] check_install.sh ROUTE..., of cuda-wheel, cpu-wheel and git
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH CULLKIT_LIBRARY
export CMAKE_ARGS="-DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1
sed -n '/^```python$/,/^```$/{/```/!p}' "$root/README.md" >sample.py

# Takes a name for the environment, and pip's arguments.
install_and_run() {
  python3 -m venv "$1"
  "$1/bin/pip" install numpy "${@:2}"
  "$1/bin/python" sample.py | grep -Fx '[0 2]'
  "$1/bin/python" -m cullkit | tee "$1.report"
}

# What `pip install` does with an sdist, but keeping the wheel. Takes the same arguments.
install_wheel_and_run() {
  builder/bin/pip wheel --log "$1.log" --no-deps --wheel-dir "dist/$1" "${@:2}" "$SDIST"
  grep -q 'Fetching the headers' "$1.log"
  install_and_run "$1" "dist/$1"/cullkit-*-py3-none-linux_*.whl
}

python3 -m venv builder
if [ -z "${SDIST:-}" ]; then
  builder/bin/pip install build
  builder/bin/python -m build --sdist --outdir dist "$root" >/dev/null
  SDIST=$(echo dist/cullkit-*.tar.gz)
fi

for route in "${@:?usage: check_install.sh ROUTE...}"; do
  case $route in
    cuda-wheel)
      CUDAARCHS=90 install_wheel_and_run "$route"  # one architecture tests the packaging as well
      grep -qi 'collecting nvidia' "$route.log"
      grep -Fx 'Built with CUDA 13.2, code for sm_90, PTX for sm_90' "$route.report"
      ;;
    cpu-wheel)
      install_wheel_and_run "$route" -C cmake.define.CULLKIT_CUDA=OFF
      grep -q 'without CUDA' "$route.report"
      ! grep -i 'collecting nvidia' "$route.log" || exit 1
      ;;
    git)
      CULLKIT_CUDA=OFF install_and_run "$route" "git+file://$root"
      grep -q 'without CUDA' "$route.report"
      ;;
    *) echo "check_install.sh: no such route: $route" >&2 && exit 2 ;;
  esac
done
