"""Checks cullkit's results, and prints its times beside its peers' as Markdown tables."""

import argparse
import os
import re
from pathlib import Path

import torch
import torchvision

import nms

# Each has COLUMNS and rows(device, prefixes).
SUITES = (nms,)


def describe(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    return f"{model[0]}, {len(os.sched_getaffinity(0))} cores"


def print_row(cells: tuple[str, ...]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cuda", "cpu"), default=best)
    parser.add_argument("prefixes", nargs="*", default=[""], help="starts of workload names")
    arguments = parser.parse_args()

    versions = f"PyTorch {torch.__version__}, torchvision {torchvision.__version__}"
    print(f"{describe(arguments.device)}; {versions}")
    for suite in SUITES:
        print()
        print_row(suite.COLUMNS)
        print_row(("---",) * len(suite.COLUMNS))
        for row in suite.rows(arguments.device, tuple(arguments.prefixes)):
            print_row(row)


if __name__ == "__main__":
    main()
