"""Draws the sweep's table: `./dev bench sweep | plot_sweep.py picture.svg`."""

import sys

import matplotlib.pyplot as plt


def main() -> None:
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in sys.stdin]
    start = next(i for i, cells in enumerate(lines) if cells[:1] == ["length"])
    columns = dict(
        zip(lines[start], zip(*filter(None, lines[start + 2 :]), strict=True), strict=True)
    )
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    for name in ("cullkit", "CUB", "CUB, int32", "PyTorch", "Thrust twice"):
        axes.loglog(list(map(int, columns["length"])), list(map(float, columns[name])), label=name)
    axes.set(xlabel="row length, at 4M elements in all", ylabel="GPU time, µs")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
