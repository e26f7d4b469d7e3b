import subprocess
import sys

import cullkit
import torch


def test_no_framework_is_imported():
    script = "import sys, cullkit; print({'numpy', 'torch', 'cupy', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_report_names_each_back_end():
    report = subprocess.check_output([sys.executable, "-m", "cullkit"], text=True).splitlines()
    assert report[0].startswith(f"cullkit {cullkit.__version__}, from ")
    assert report[1].startswith("CPU back end: CPU (")
    gpu = "GPU 0 is NVIDIA" if torch.cuda.is_available() else "no GPU, because "
    assert report[2].startswith(f"CUDA back end: {gpu}")


def test_an_old_pytorch_is_named():
    script = "import cullkit, torch; torch.__version__ = '2.2.1'; cullkit.sort(torch.ones(1))"
    done = subprocess.run(
        [sys.executable, "-c", script], text=True, capture_output=True, check=False
    )
    assert "expected PyTorch 2.3 or later, got 2.2.1" in done.stderr
