"""Checks cullkit's results, and prints its times beside its peers' as Markdown tables."""

import argparse
import os
import re
from pathlib import Path

import detect
import graph_operators
import overhead
import shapes
import torch
import torchvision
import worst
from table import print_table

import nms
import pool
import sort

SUITES = (
    nms.rows,
    worst.rows,
    shapes.rows,
    detect.rows,
    graph_operators.rows,
    sort.sort_rows,
    sort.topk_rows,
    sort.sweep_rows,
    pool.forward_rows,
    pool.backward_rows,
    overhead.rows,
)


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
    for suite in SUITES:
        print_table(list(suite(arguments.device, tuple(arguments.prefixes))))


if __name__ == "__main__":
    main()
