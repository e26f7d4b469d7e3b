"""Fails if the library exports a function that the header or a binding lacks.

Usage: check_bindings.py LIBRARY
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERBS = "options_init|create|destroy|output_shape|workspace_size|run"

# Each language's generated layer, its hand-written layer, and the functions that it can do without.
BINDINGS = {
    "Python": (
        "python/cullkit/_raw.py",
        ["python/cullkit/**/*.py"],
        # The frameworks have the streams and buffers, and a context lasts as long as the process.
        # PyTorch needs a head's sizes from symbolic shapes, which C cannot take.
        "status_name context_destroy stream_create stream_destroy buffer_destroy detect_head_sizes",
    ),
    "Rust": (
        "rust/cullkit-sys/src/generated.rs",
        ["rust/cullkit/src/**/*.rs"],
        "tensor_create xla_handler",
    ),
    "Go": ("go/internal/raw/raw_wrap.c", ["go/*.go", "go/**/*.i"], "tensor_create xla_handler"),
}


def names_in(text: str) -> set[str]:
    return set(re.findall(r"cull_\w+", text.lower()))


def opened_by_python(text: str, exports: set[str]) -> set[str]:
    """Python makes an operator's function names from the name that it is opened by."""
    forward = re.findall(r'\bopen(?:_padded)?\(\s*(?:plan,\s*)?"(\w+)"', text)
    backward = [f"{name}_backward" for name in re.findall(r'open_backward\(\s*"(\w+)"', text)]
    pattern = rf"cull_({'|'.join(forward + backward)})_({VERBS})"
    return {name for name in exports if re.fullmatch(pattern, name)}


def gaps(exports: set[str]) -> dict[str, set[str]]:
    header = (ROOT / "include/cullkit/cullkit.h").read_text()
    declared = set(re.findall(r"(cull_\w+)\(", header))
    found = {"the header": exports - declared, "the library": declared - exports}
    for language, (raw, patterns, unneeded) in BINDINGS.items():
        generated = ROOT / "bindings" / raw
        files = {file for pattern in patterns for file in (ROOT / "bindings").glob(pattern)}
        text = "".join(file.read_text() for file in files - {generated} if "_test" not in file.name)
        used = names_in(text)
        if language == "Python":
            used |= opened_by_python(text, exports) | {"cull_context_options_init"}
        needed = exports - {f"cull_{name}" for name in unneeded.split()}
        found[f"{language}'s raw layer"] = needed - names_in(generated.read_text())
        found[language] = needed - used
    return {place: names for place, names in found.items() if names}


if __name__ == "__main__":
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", sys.argv[1]], text=True)
    missing = gaps(set(re.findall(r" T (cull_\w+)", symbols)))
    for place, names in missing.items():
        print(f"{place} lacks {', '.join(sorted(names))}")
    sys.exit(bool(missing))
