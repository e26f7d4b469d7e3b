"""Checks cullkit's results, and prints its times beside its peers' as Markdown tables."""

import argparse
import importlib
import os
import re
from pathlib import Path

import torch
import torchvision
from table import print_table


def describe(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    return f"{model[0]}, {len(os.sched_getaffinity(0))} cores"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cuda", "cpu"), default=best)
    parser.add_argument("prefixes", nargs="*", default=[""], help="starts of workload names")
    arguments = parser.parse_args()

    versions = f"PyTorch {torch.__version__}, torchvision {torchvision.__version__}"
    print(f"{describe(arguments.device)}; {versions}; times in microseconds")
    for path in sorted(Path(__file__).parent.glob("*.py")):
        # Each of a module's SUITES takes the device and the prefixes, and yields one table's rows.
        for suite in getattr(importlib.import_module(path.stem), "SUITES", ()):
            print_table(list(suite(arguments.device, tuple(arguments.prefixes))))


if __name__ == "__main__":
    main()
