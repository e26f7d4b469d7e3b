"""The scenes that are hardest for NMS, whose answers are known by construction."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import numpy as np
import torch
from numpy.typing import NDArray
from table import Row
from timing import call_us
from torchvision import ops

IOU = 0.5
SIZES = {"100k": 100_000, "1m": 1_000_000}
PEER_MOST_BOXES = 200_000

# Boxes, best first, and which of them are kept.
Known = tuple[NDArray[Any], NDArray[Any]]


def _squares(count: int, side: float) -> NDArray[Any]:
    """In a grid, with a gap between neighbours."""
    corners = np.stack(np.divmod(np.arange(count), int(count**0.5)), 1) * 2 * side
    return np.hstack([corners, corners + side])


def _shuffled(boxes: NDArray[Any]) -> NDArray[Any]:
    return np.random.default_rng(0).permutation(boxes)


def identical(n: int) -> Known:
    return np.tile([0, 0, 8, 8], (n, 1)), np.arange(n) == 0


def disjoint(n: int) -> Known:
    return _shuffled(_squares(n, 8)), np.full(n, True)


def chain(n: int) -> Known:
    return np.arange(n)[:, None] * [2, 0, 2, 0] + [0, 0, 8, 8], np.arange(n) % 2 == 0


def crossing(n: int) -> Known:
    """Thin boxes, each of which crosses half of all."""
    across = np.arange(n // 2)[:, None] * [0, 2, 0, 2] + [0, 0, n, 1]
    return _shuffled(np.vstack([across, across[:, [1, 0, 3, 2]]])), np.full(n, True)


def six_decades(n: int) -> Known:
    """Grids of seven sizes over one corner, and then a slightly moved twin of each box."""
    grids = [_squares(n // 14 + 1, 10.0**power) for power in range(-2, 5)]
    boxes = _shuffled(np.vstack(grids))[: n // 2]
    return np.vstack([boxes, boxes + (boxes[:, 2:3] - boxes[:, :1]) / 16]), np.arange(n) < n // 2


SCENES = (identical, disjoint, chain, crossing, six_decades)


def measure(scene: Callable[[int], Known], n: int, device: str) -> Row:
    ranked, kept = scene(n)
    rank = np.random.default_rng(1).permutation(n)
    boxes, scores = (
        torch.as_tensor(a.astype("f"), device=device) for a in (ranked[rank], n - rank)
    )
    ours = partial(cullkit.nms, boxes, scores, IOU)
    if not np.array_equal(rank[ours().cpu().numpy()], np.flatnonzero(kept)):
        raise SystemExit(f"{scene.__name__}: cullkit's result is not the known one")
    workspace = cullkit.workspace_size(ours)
    if workspace > 128 * n + (1 << 20):
        raise SystemExit(f"{scene.__name__}: the workspace is past its bound")

    (own,) = call_us([ours], device)
    row = {"kept": str(kept.sum()), "cullkit": f"{own:.0f}"}
    if n > PEER_MOST_BOXES:
        return row
    theirs = partial(ops.nms, boxes, scores, IOU)
    start = time.perf_counter()
    theirs()
    first = (time.perf_counter() - start) * 1e6
    peer = first if first > 5e6 else call_us([theirs], device)[0]  # some take a minute
    return row | {"torchvision": f"{peer:.0f}", "speed-up": f"{peer / own:.1f}x"}


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for scene in SCENES:
        for size, n in SIZES.items():
            name = f"worst-{scene.__name__.replace('_', '-')}-{size}"
            if name.startswith(prefixes):
                yield {"workload": name} | measure(scene, n, device)


SUITES = (rows,)
