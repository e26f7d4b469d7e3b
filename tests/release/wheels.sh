#!/usr/bin/env bash
# Runs the README's sample from each wheel: in a new environment with no compiler, and then on a
# system root with the oldest glibc that the wheel is for.
# Usage: wheels.sh, in the folder that check.sh prepares
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
sed -n '/^```python$/,/^```$/{/```/!p}' "$root/README.md" >sample.py

TIMEFORMAT='A new environment, NumPy, the wheel and a first NMS took %1R s'
time {
  python3 -m venv bare
  PATH=/nowhere bare/bin/pip install numpy dist/*x86_64.whl
  PATH=/nowhere bare/bin/python sample.py
} >printed
grep -Fx '[0 2]' printed

# Takes the processor, and the minor version of glibc.
run_on_old_root() {
  local system=root-$1 python=$root/.toolchain/root-$1 emulator=()
  cp -a "$python/$1-conda-linux-gnu/sysroot" "$system"
  mkdir "$system/python"
  cp -a "$python"/{bin,lib} "$system/python"
  cp sample.py "$system"
  if [ "$1" = aarch64 ]; then
    cp "$(command -v qemu-aarch64-static)" "$system/qemu"
    emulator=(/qemu)
  fi
  pip install --target "$system/packages" --only-binary :all: --platform "manylinux_2_$2_$1" --platform "manylinux2014_$1" \
    --python-version "$(sed -n 's/^python=//p' "$root/tools/requirements/root-$1.txt")" numpy dist/*"$1"*.whl
  inside() {
    PYTHONPATH=/packages LD_LIBRARY_PATH=/python/lib \
      unshare --map-root-user --root "$system" "${emulator[@]}" /python/bin/python "$@"
  }
  inside -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))' | grep -Fx "glibc 2.$2"
  inside /sample.py | grep -Fx '[0 2]'
  inside -m cullkit | tee printed
  grep -q '^Built with CUDA' printed
}
run_on_old_root x86_64 28
run_on_old_root aarch64 17
