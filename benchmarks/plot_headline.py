"""Draws the README's chart from the tables in docs/performance.md. Usage: plot_headline.py SVG"""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

TABLES = Path(__file__).resolve().parent.parent / "docs" / "performance.md"

# A bar's label, and the first row of that name, which is the GPU's.
BARS = {
    "YOLO head, 32 images (PyTorch, torchvision)": "yolo-b32",
    "NMS, 17,640 face boxes (torchvision)": "nms-faces-18k",
    "YOLO head, 1 image (PyTorch, torchvision)": "yolo-b1",
    "NMS, 1,000 boxes (torchvision)": "nms-1k",
    "Pooling, mean (PyTorch, cuDNN)": "geometric mean",
    "Sort of many rows, mean (PyTorch, CUB)": "geometric mean of many rows",
    "Top-k, mean (CUB's batched top-k)": "topk-cub-.*?geometric mean of all",
    "Sort of one long row (CUB)": "sort-1x32m",
}


def main() -> None:
    text = TABLES.read_text()
    ratios = [
        float(re.findall(rf"\| {row} \|.*? ([\d.]+)x", text, re.DOTALL)[0]) for row in BARS.values()
    ]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "cullkit"}
    figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    bars = axes.barh(list(BARS), [ratio - 1 for ratio in ratios], left=1, color="#0369a1")
    axes.bar_label(bars, [f"{ratio:.{0 if ratio >= 10 else 1}f}x" for ratio in ratios], padding=3)
    axes.set(
        xscale="log", xlim=(1, 2 * max(ratios)), xlabel="speed-up over the fastest peer, on an H200"
    )
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
