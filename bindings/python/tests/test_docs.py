"""The documentation's samples."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def samples(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in pages
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
        )
    ]


@pytest.mark.parametrize("code", samples("python"))
def test_python_samples_run_and_print_what_they_say(request, capsys, code):
    if "cuda" in code:
        request.getfixturevalue("cuda")
    if "torch.onnx" in code:
        pytest.importorskip("onnxscript")
    exec(code, {})  # noqa: S102
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize("code", samples("c"))
def test_c_samples_are_from_examples_that_run(code):
    assert any(code in example.read_text() for example in (ROOT / "examples").glob("*.c"))
