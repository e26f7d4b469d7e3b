"""Rewrites every generated file. Usage, from the repository's root: python -m tools.generate"""

import subprocess

from . import c_tests, cpp, exports, go, identity, python, rust
from .header import HEADER, ROOT, read_header


def write_files() -> None:
    header = read_header(HEADER.read_text())
    for target in (exports, c_tests, cpp, python, go, rust, identity):
        for name, text in target.files(header).items():
            path = ROOT / name
            # An untouched file rebuilds nothing.
            if not path.exists() or path.read_text() != text:
                path.write_text(text)


def main() -> None:
    write_files()
    for raw_layer in ("bindings/go/generate.sh", "bindings/rust/generate.sh"):
        subprocess.run([ROOT / raw_layer], check=True)


if __name__ == "__main__":
    main()
