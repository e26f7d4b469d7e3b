"""Prints the notices of all that is linked into a binary, from the packages that built it.

Usage: notices.py CONDA_PREFIX [WHEEL_FOLDER], the latter with the CUDA runtime of a cross build
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What is linked in, the start of its conda package's name, and any header with a notice of its own.
PARTS = [
    ("The CUDA runtime", "cuda-cudart-static_", None),
    ("CUB", "cuda-cccl_", "cub/device/device_radix_sort.cuh"),
    ("libcu++", "cuda-cccl_", "cuda/atomic"),
    ("Highway", "libhwy", "hwy/highway.h"),
    ("DLPack", "dlpack", "dlpack/dlpack.h"),
    ("GCC's libstdc++ and libgcc", "gcc_impl_", None),
]


def licences(prefix: Path, package: dict[str, str]) -> list[Path]:
    shipped = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
    installed = (prefix / name for name in package["files"] if name.startswith("share/licenses/"))
    return sorted(path for path in (*shipped, *installed) if path.is_file())


def opening_comment(header: Path) -> str:
    found = re.match(r"\s*(/\*.*?\*/|(//[^\n]*\n)+)", header.read_text(), re.DOTALL)
    if not found:
        sys.exit(f"Expected a notice at the top of {header}")
    return found[1]


def sections(prefix: Path, runtime: Path | None) -> Iterator[str]:
    printed: dict[str, str] = {}
    for title, name, header in PARTS:
        (record,) = prefix.glob(f"conda-meta/{name}*.json")
        package = json.loads(record.read_text())
        files = licences(prefix, package)
        if runtime and name == "cuda-cudart-static_":
            files = sorted(runtime.glob("nvidia_cuda_runtime-*.dist-info/licenses/*"))
        if not files:
            sys.exit(f"Expected a licence in the package of {title}")
        yield f"{'=' * 80}\n{title}, from {package['name']} {package['version']}\n{'=' * 80}"
        if header:
            paths = (prefix / path for path in package["files"] if path.endswith(f"/{header}"))
            yield opening_comment(next(paths))
        for file in files:
            text = file.read_text(errors="replace")
            first = printed.setdefault(text, title)
            yield text if first == title else f"The licence is the one above, under: {first}"


if __name__ == "__main__":
    print("This build of cullkit contains parts of the following works, under their own terms.\n")
    runtime = Path(sys.argv[2]) if sys.argv[2:] else None
    print("\n\n".join(sections(Path(sys.argv[1]), runtime)))
