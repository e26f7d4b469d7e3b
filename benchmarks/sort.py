"""Sort and top-k beside PyTorch, CUB, Thrust and NumPy: float32, descending, int64 indices."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

import cullkit
import numpy as np
import sort_peers
import torch
from table import Row
from timing import gpu_us, times_us

# name: (shape, axis)
SORT = {
    "sort-1x1m": ((1, 1_000_000), 1),
    "sort-1x32m": ((1, 32_000_000), 1),
    "sort-500kx8": ((500_000, 8), 1),
    "sort-100kx100": ((100_000, 100), 1),
    "sort-2kx2k": ((2_000, 2_000), 1),
    "sort-2kx2k-axis0": ((2_000, 2_000), 0),
    "sort-640x8400": ((640, 8_400), 1),
    "sort-8x12kx8-axis1": ((8, 12_000, 8), 1),
    "sort-32x120k": ((32, 120_000), 1),
}
# name: (shape, k)
TOPK = {
    "topk-4kx1k-k5": ((4_096, 1_000), 5),
    "topk-32x672k-k300": ((32, 672_000), 300),
    "topk-2x200k-k2000": ((2, 200_000), 2_000),
    "topk-64x128k-k50": ((64, 128_000), 50),
    "topk-50kx32-k8": ((50_000, 32), 8),
}
# Normal keys and int32 indices, beside CUB. topk_peer.cu is compiled for these sizes.
BATCHED_TOPK = {
    "topk-cub-1x672k-k300": ((1, 672_000), 300),
    "topk-cub-32x672k-k300": ((32, 672_000), 300),
    "topk-cub-2x200k-k2000": ((2, 200_000), 2_000),
    "topk-cub-64x128k-k50": ((64, 128_000), 50),
    "topk-cub-4kx1k-k5": ((4_096, 1_000), 5),
    "topk-cub-32x24k-k300": ((32, 24_000), 300),
}
# name: (shape, axis, k or 0 for a sort)
NARROW = {
    "narrow-16x1400k": ((16, 1_400_000), 1, 0),
    "narrow-1x300k": ((1, 300_000), 1, 0),
    "narrow-500kx19-axis0": ((500_000, 19), 0, 0),
    "narrow-2kx2k": ((2_000, 2_000), 1, 0),
    "narrow-100kx100": ((100_000, 100), 1, 0),
    "narrow-32x672k-k300": ((32, 672_000), 1, 300),
    "narrow-672kx32-axis0-k300": ((672_000, 32), 0, 300),
}
SWEEP_ELEMENTS = 4_000_000
SWEEP_LENGTHS = sorted(
    {*(2**i for i in range(1, 19)), *(3 * 2**i for i in range(18)), 9_000, 500_000}
)

# What a speed-up is measured against. Other times are only shown.
RIVALS = ("PyTorch", "CUB")


def uniform(shape: tuple[int, ...], device: str) -> torch.Tensor:
    return torch.rand(shape, device=device, generator=torch.Generator(device).manual_seed(0))


def speed_up(times: dict[str, float]) -> float:
    return min(times[peer] for peer in RIVALS if peer in times) / times["cullkit"]


def cells(times: dict[str, float]) -> Row:
    return {"speed-up": f"{speed_up(times):.2f}x"} | {
        peer: f"{time:.0f}" for peer, time in times.items()
    }


def check(found: tuple[torch.Tensor, ...], expected: tuple[torch.Tensor, ...]) -> None:
    if not all(
        own.to(other.dtype).equal(other) for own, other in zip(found, expected, strict=True)
    ):
        raise SystemExit("cullkit's result is not that of a stable sort")


def time_sort(shape: tuple[int, ...], axis: int, device: str) -> dict[str, float]:
    x = uniform(shape, device)
    ours = partial(cullkit.sort, x, axis, descending=True)
    theirs = partial(torch.sort, x, dim=axis, descending=True, stable=True)
    expected = theirs()
    check(ours(), expected)
    calls: dict[str, Callable[[], object]] = {"cullkit": ours, "PyTorch": theirs}
    if device == "cpu":
        calls["NumPy argsort"] = partial(np.argsort, x.numpy(), axis, kind="stable")
    times = times_us(calls, device)
    if device == "cuda" and axis == len(shape) - 1:
        times |= sort_peers.times(x, expected.indices)
        times["cullkit, int32"] = gpu_us(partial(ours, index_dtype="int32"))
        times["CUB, int32"] = sort_peers.times(x, expected.indices.int())["CUB"]
    return times


def time_topk(x: torch.Tensor, k: int, device: str, index_dtype: str = "int64") -> dict[str, float]:
    ours = partial(cullkit.topk, x, k, index_dtype=index_dtype)
    check(ours(), tuple(part[:, :k] for part in x.sort(descending=True, stable=True)))
    return times_us({"cullkit": ours, "PyTorch": partial(torch.topk, x, k)}, device)


def mean_row(label: str, ratios: list[float]) -> Row:
    return {"workload": f"geometric mean of {label}", "speed-up": f"{geometric_mean(ratios):.2f}x"}


def sort_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    ratios = {}
    for name, (shape, axis) in SORT.items():
        if name.startswith(prefixes):
            times = time_sort(shape, axis, device)
            ratios[name] = speed_up(times)
            yield {"workload": name} | cells(times)
    if len(ratios) == len(SORT):
        yield mean_row("all", list(ratios.values()))
        yield mean_row("many rows", [r for name, r in ratios.items() if SORT[name][0][0] > 1])


def topk_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    ratios = []
    for name, (shape, k) in TOPK.items():
        if name.startswith(prefixes):
            x = uniform(shape, device)
            times = time_topk(x, k, device)
            ratios.append(speed_up(times))
            hard = {"crowded keys": 1 + x * 1e-5, "equal keys": torch.ones_like(x)}
            others = {kind: f"{speed_up(time_topk(y, k, device)):.2f}x" for kind, y in hard.items()}
            yield {"workload": name} | cells(times) | others
    if len(ratios) == len(TOPK):
        yield mean_row("all", ratios)


def batched_topk_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    """On the GPU only."""
    ratios = []
    for name, (shape, k) in BATCHED_TOPK.items():
        if device == "cuda" and name.startswith(prefixes):
            x = torch.randn(shape, device=device, generator=torch.Generator(device).manual_seed(0))
            times = time_topk(x, k, device, "int32") | sort_peers.topk_times(x, k)
            ratios.append(speed_up(times))
            hard = {"crowded": 1 + x * 1e-5, "equal": torch.ones_like(x), "rising": x.sort().values}
            others = {
                f"cullkit, {kind}": time_topk(y, k, device, "int32")["cullkit"]
                for kind, y in hard.items()
            }
            yield {"workload": name} | cells(times | others)
    if len(ratios) == len(BATCHED_TOPK):
        yield mean_row("all", ratios)


def time_any(x: torch.Tensor, axis: int, k: int, device: str) -> dict[str, float]:
    stable = partial(torch.sort, x, dim=axis, descending=True, stable=True)
    ours = partial(cullkit.topk, x, k or x.shape[axis], axis=axis)
    check(ours(), tuple(part.narrow(axis, 0, k or x.shape[axis]) for part in stable()))
    theirs: Callable[[], object] = partial(torch.topk, x, k, axis) if k else stable
    return times_us({"cullkit": ours, "PyTorch": theirs}, device)


def narrow_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    """On the GPU only."""
    for name, (shape, axis, k) in NARROW.items():
        if device == "cuda" and name.startswith(prefixes):
            x = uniform(shape, device) * 256
            row = {"workload": name}
            for dtype in "float32", "float16", "uint8":
                times = time_any(x.to(getattr(torch, dtype)), axis, k, device)
                row[dtype] = f"{times['cullkit']:.0f}"
                row[f"PyTorch, {dtype}"] = f"{times['PyTorch']:.0f}"
            yield row


def sweep_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    """On the GPU only."""
    if device == "cuda" and "sweep".startswith(prefixes):
        for length in SWEEP_LENGTHS:
            yield {"length": str(length)} | cells(
                time_sort((SWEEP_ELEMENTS // length, length), 1, device)
            )


SUITES = (sort_rows, topk_rows, batched_topk_rows, narrow_rows, sweep_rows)
