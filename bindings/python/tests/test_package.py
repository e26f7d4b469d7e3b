import runpy
import subprocess
import sys
from pathlib import Path

import cullkit
import torch

BINDING = Path(__file__).parent.parent


def test_raw_layer_matches_the_header():
    generate = runpy.run_path(BINDING / "generate.py")["generate"]
    assert (BINDING / "cullkit" / "_raw.py").read_text() == generate()


def test_no_framework_is_imported():
    script = "import sys, cullkit; print({'numpy', 'torch', 'cupy', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_report_names_each_back_end():
    report = subprocess.check_output([sys.executable, "-m", "cullkit"], text=True).splitlines()
    assert report[0].startswith(f"cullkit {cullkit.__version__}, from ")
    assert report[1].startswith("CPU back end: CPU (")
    gpu = "GPU 0 is NVIDIA" if torch.cuda.is_available() else "no GPU, because "
    assert report[2].startswith(f"CUDA back end: {gpu}")
