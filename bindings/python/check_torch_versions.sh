#!/usr/bin/env bash
# Runs the PyTorch tests on the oldest and the newest PyTorch, each in an environment under FOLDER.
# Needs CULLKIT_LIBRARY, a C++ compiler, and a python3 with tools/requirements/build.txt's py-rattler.
# Usage: check_torch_versions.sh FOLDER ROUTE..., of plain, oldest and newest
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(realpath -m "${1:?usage: check_torch_versions.sh FOLDER ROUTE...}")
tests=$root/bindings/python/tests
: "${CULLKIT_LIBRARY:?must name a libcullkit.so.1}"
export PYTHONPATH=$root/bindings/python PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# Takes a version. conda-forge has builds without CUDA, which are a fraction of the size.
install_old() {
  [[ -x $python ]] || python3 "$root/tools/install_conda.py" \
    <(echo "python=3.11 pip pytorch-cpu=$1 torchvision numpy pytest") "$folder/$route"
  "$python" -m pip install expecttest onnx onnxruntime onnxscript
}

run_tests() {
  "$python" -c 'import torch; print("PyTorch", torch.__version__)'
  "$python" -m pytest -q -r fE "$@"
}

for route in "${@:2}"; do
  python=$folder/$route/bin/python
  export CONDA_PREFIX=$folder/$route  # conda-forge's Inductor finds headers there
  case $route in
    plain)  # the oldest for tensors in the plain package, which is too old for cullkit.torch
      install_old 2.3
      run_tests "$tests"/test_{nms,sort,pool}.py
      { "$python" -c 'import cullkit.torch' 2>&1 || true; } | grep 'cullkit.torch needs PyTorch'
      ;;
    oldest)
      install_old 2.6
      run_tests "$tests"/test_{torch*,compatibility,sort,pool}.py
      ;;
    newest)
      [[ -x $python ]] || python3 -m venv "$folder/$route"
      "$python" -m pip install --upgrade torch torchvision numpy pytest expecttest \
        onnx onnxruntime onnxscript
      run_tests "$tests"/test_{torch*,peers_torchvision,compatibility,sort,pool}.py
      ;;
    *) echo "check_torch_versions.sh: no such route: $route" >&2 && exit 2 ;;
  esac
done
