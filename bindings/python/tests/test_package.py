import runpy
import subprocess
import sys
from pathlib import Path

BINDING = Path(__file__).parent.parent


def test_raw_layer_matches_the_header():
    generate = runpy.run_path(BINDING / "generate.py")["generate"]
    assert (BINDING / "cullkit" / "_raw.py").read_text() == generate()


def test_no_framework_is_imported():
    script = "import sys, cullkit; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
