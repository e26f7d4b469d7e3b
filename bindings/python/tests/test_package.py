import os
import re
import subprocess
import sys

import cullkit
import pytest
import torch


def test_no_framework_is_imported():
    script = "import sys, cullkit; print({'numpy', 'torch', 'cupy', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def report_with(**variables):
    command = [sys.executable, "-m", "cullkit"]
    return subprocess.check_output(command, text=True, env=os.environ | variables).splitlines()


def test_the_report_names_each_back_end():
    report = report_with()
    assert report[0].startswith(f"cullkit {cullkit.__version__}, from ")
    assert report[1].startswith("CPU back end: CPU (")
    gpu = "GPU 0 is NVIDIA" if torch.cuda.is_available() else "no GPU, because "
    assert report[2].startswith(f"CUDA back end: {gpu}")
    if "without CUDA" not in report[2]:
        assert re.fullmatch(r"Built with CUDA 1\d\.\d+(, (code|PTX) for( sm_\d+)+)+", report[-1])


def test_the_report_says_when_ptx_would_be_compiled(cuda):
    report = report_with()
    assert ("compile PTX" in report[2]) == ("code for" not in report[-1])
    if "PTX for" not in report[-1]:
        pytest.skip("this build has no PTX")
    assert "compile PTX" in report_with(CUDA_FORCE_PTX_JIT="1")[2]


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_a_card_without_code_is_refused_with_a_remedy(cuda, loading):
    # Together, these leave the driver nothing that it may run.
    nothing = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    report = report_with(CUDA_MODULE_LOADING=loading, **nothing)
    architecture = "".join(map(str, torch.cuda.get_device_capability()))
    card = f"{torch.cuda.get_device_name()} (sm_{architecture})"
    assert f"GPU 0 is refused: {card} cannot run this cullkit" in report[2]
    assert report[-1].removeprefix("Built with ") in report[2]
    assert f"CUDAARCHS={architecture}" in report[2]


def test_an_old_pytorch_is_named():
    script = "import cullkit, torch; torch.__version__ = '2.2.1'; cullkit.sort(torch.ones(1))"
    done = subprocess.run(
        [sys.executable, "-c", script], text=True, capture_output=True, check=False
    )
    assert "expected PyTorch 2.3 or later, got 2.2.1" in done.stderr
