"""detect of raw heads, and peaks, beside the same stages in PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import head_scenes as scenes
import torch
import torch.nn.functional as F
from cullkit.decode import Distances
from head_scenes import BINS, STRIDES
from table import Row
from timing import times_us
from torch import Tensor
from torchvision import ops

OPTIONS: dict[str, Any] = {"iou_threshold": 0.7, "max_candidates": 30_000}
SCALE = 0.125  # of int8 logits

# Images, and any change to the levels.
DISTANCES: dict[str, tuple[int, str]] = {
    "dfl-b1": (1, ""),
    "dfl-b32": (32, ""),
    "dfl-b1-scattered": (1, "scattered"),
    "dfl-b32-scattered": (32, "scattered"),
    "dfl-b32-cl": (32, "channels_last"),
    "dfl-b8-odd": (8, "odd"),
}
# Images, queries, classes and k.
QUERIES = {
    "detr-b1": (1, 300, 80, 300),
    "detr-b32": (32, 300, 80, 300),
    "detr-b4-900x91": (4, 900, 91, 100),
    "detr-b2-900x1203": (2, 900, 1203, 300),
}
# The map's shape, k and the kernel.
PEAKS = {
    "peaks-b1": ((1, 80, 128, 128), 100, 3),
    "peaks-b32": ((32, 80, 128, 128), 100, 3),
    "peaks-b4-10x180": ((4, 10, 180, 180), 500, 3),
    "peaks-b1-480x640": ((1, 1, 480, 640), 2048, 9),
}


def decoded(levels: list[Tensor], centres: Tensor, strides: Tensor) -> Tensor:
    """[B, 4 + C, N] corners and probabilities."""
    bins, logits = torch.cat([each.flatten(2) for each in levels], 2).tensor_split([4 * BINS], 1)
    numbers = torch.arange(BINS, device=bins.device, dtype=bins.dtype)[:, None]
    before, after = (bins.unflatten(1, (4, BINS)).softmax(2) * numbers).sum(2).chunk(2, 1)
    return torch.cat(
        [(centres - before) * strides, (centres + after) * strides, logits.sigmoid()], 1
    )


def decoder(levels: list[Tensor]) -> Callable[[], Tensor]:
    cells = [torch.cartesian_prod(*map(torch.arange, level.shape[2:])) for level in levels]
    strides = torch.cat([torch.full((len(c),), s) for c, s in zip(cells, STRIDES, strict=True)])
    centres = torch.cat(cells).flip(1).T.contiguous() + 0.5
    return partial(decoded, levels, centres.to(levels[0]), strides.to(levels[0]))


def measure_distances(images: int, change: str, device: str) -> Row:
    levels = scenes.distance_levels(images, (416, 608) if change == "odd" else (640, 640))
    if change == "scattered":
        levels = scenes.scattered(levels)
    form = torch.channels_last if change == "channels_last" else torch.contiguous_format
    levels = [level.to(device, memory_format=form) for level in levels]
    integers = [(level / SCALE).round().clamp(-128, 127).to(torch.int8) for level in levels]
    decode = decoder(levels)
    head = decode().mT.contiguous().mT if change == "channels_last" else decode()

    raw: Any = partial(cullkit.detect, decode=Distances(STRIDES, BINS), sigmoid=True, **OPTIONS)
    plain: Any = partial(cullkit.detect, box_format="xyxy", **OPTIONS)
    calls: dict[str, Callable[[], Any]] = {
        "raw": partial(raw, levels),
        "int8": partial(raw, integers, quantization=(SCALE, 0)),
        "decoded": partial(plain, head),
        "PyTorch, then detect": lambda: plain(decode()),
    }
    found, expected = calls["raw"](), calls["decoded"]()
    if not torch.equal(found.indices.sort().values, expected.indices.sort().values):
        raise SystemExit("dfl: the raw head's detections are not the decoded head's")
    if not torch.equal(calls["int8"]().boxes, raw([each * SCALE for each in integers]).boxes):
        raise SystemExit("dfl: the int8 head's detections are not the float head's")

    times = times_us(calls, device)
    return {
        "kept": str(int(found.counts.sum())),
        **{name: f"{time:.0f}" for name, time in times.items()},
        "raw / decoded": f"{times['raw'] / times['decoded']:.2f}",
        "int8 / decoded": f"{times['int8'] / times['decoded']:.2f}",
        "speed-up": f"{times['PyTorch, then detect'] / times['raw']:.1f}x",
    }


def beside_pytorch(ours: Callable[[], object], theirs: Callable[[], object], device: str) -> Row:
    calls = {"cullkit": ours, "PyTorch": theirs}
    if device == "cuda":
        torch.compiler.reset()
        calls["torch.compile"] = torch.compile(theirs, dynamic=False)
    times = times_us(calls, device)
    row = {name: f"{time:.0f}" for name, time in times.items()}
    own = times.pop("cullkit")
    return row | {"speed-up": f"{min(times.values()) / own:.1f}x"}


def measure_queries(images: int, queries: int, classes: int, k: int, device: str) -> Row:
    logits = scenes.normal(0, 0, 1, images, queries, classes).to(device)
    boxes = scenes.normal(1, 0, 1, images, queries, 4).sigmoid().to(device)

    def theirs() -> tuple[Tensor, Tensor, Tensor]:
        scores, pairs = logits.sigmoid().flatten(1).topk(k)
        own = boxes.gather(1, (pairs // classes)[..., None].expand(-1, -1, 4))
        return ops.box_convert(own, "cxcywh", "xyxy") * 640, scores, pairs % classes

    ours = partial(
        cullkit.detect,
        logits,
        boxes=boxes,
        layout="channels_last",
        sigmoid=True,
        multi_label=True,
        score_threshold=None,
        iou_threshold=None,
        max_detections=k,
        scale=torch.full((images,), 1 / 640, device=device),
    )
    if not torch.allclose(ours().scores, theirs()[1]):
        raise SystemExit("detr: cullkit's scores are not PyTorch's")
    return beside_pytorch(ours, theirs, device)


def measure_peaks(shape: tuple[int, ...], k: int, kernel: int, device: str) -> Row:
    heat = scenes.normal(0, 0, 1, *shape).to(device)

    def theirs() -> Any:
        return (heat * (F.max_pool2d(heat, kernel, 1, kernel // 2) == heat)).flatten(1).topk(k)

    ours = partial(cullkit.peaks, heat, k, kernel)
    if not torch.equal(ours()[0], theirs().values):
        raise SystemExit("peaks: cullkit's scores are not PyTorch's")
    return beside_pytorch(ours, theirs, device)


def raw_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name, work in DISTANCES.items():
        if name.startswith(prefixes):
            yield {"workload": name} | measure_distances(*work, device)


def top_k_rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    for name, queries in QUERIES.items():
        if name.startswith(prefixes):
            yield {"workload": name} | measure_queries(*queries, device)
    for name, peaks in PEAKS.items():
        if name.startswith(prefixes):
            yield {"workload": name} | measure_peaks(*peaks, device)


SUITES = (raw_rows, top_k_rows)
